package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// held is a tile that takes registers.
type held struct {
	registers int
	maker     *node // nil if it is there when the run begins
	uses      []edge
	stays     bool // it is needed after the run
}

// findTiles lists who makes and uses each tile.
func (g *graph) findTiles() {
	tiles := map[*ir.Value]*held{}
	find := func(v *ir.Value) (*held, int) {
		trips := 0
		for range 1 + len(g.fence.Args) {
			next, back := g.origin(plan.Holder(v))
			if next.Is(ir.Wait) && g.of[next.Def] != nil { // the sums stay where the product left them
				next = next.Def.Args[0]
			}
			if trips += back; next == v {
				break
			}
			v = next
		}
		if tiles[v] == nil {
			t := &held{registers: g.pressure.Registers(v), maker: g.of[v.Def]}
			if tiles[v], g.tiles = t, append(g.tiles, t); t.maker != nil {
				t.maker.tiles = append(t.maker.tiles, t)
			}
		}
		return tiles[v], trips
	}
	use := func(n *node, v *ir.Value) {
		if t, trips := find(v); t.registers > 0 {
			if t.uses = append(t.uses, edge{n, trips}); !slices.Contains(n.tiles, t) {
				n.tiles = append(n.tiles, t)
			}
		}
	}
	for _, n := range g.nodes {
		if n.Code == ir.Wait {
			use(n, g.product(n).Args[0]) // which is read until here
		} else if !n.light {
			for _, v := range n.Inputs() {
				use(n, v)
			}
		}
	}
	for v := range g.live[g.fence] {
		t, _ := find(v)
		t.stays = true
	}
	if g.loop == nil {
		for _, v := range g.fence.Args {
			t, _ := find(v)
			t.stays = true
		}
	}
}

// taken returns the registers that the instances of a tile take once some nodes of the scheduled trip are done.
func (t *held) taken(lag lags, done []bool) int {
	// The instances are this pass's through the scheduled code, the last one's, and so on.
	var live [3]bool
	live[0] = t.stays
	for _, use := range t.uses {
		back := lag[use.index] + use.trips
		if t.maker != nil {
			back -= lag[t.maker.index]
		}
		back = min(max(back, 0), len(live)-1)
		for age := range back {
			live[age] = true
		}
		live[back] = live[back] || !done[use.index]
	}
	live[0] = live[0] && (t.maker == nil || done[t.maker.index])
	registers := 0
	for _, isLive := range live {
		if isLive {
			registers += t.registers
		}
	}
	return registers
}
