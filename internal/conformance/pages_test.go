package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile/tile"
)

// TestPages covers the Gathers that TMA makes, a page at a time.
func TestPages(t *testing.T) { pageSuite().test(t) }

func pageSuite() (s suite) {
	table := func(r *rig) tile.Array[int] {
		return generate(r, func(i int) int { return [...]int{3, 0, -1, 4, 2, 5, 1, 1 << 32, 2, math.MinInt, 0}[i%11] }, 40)
	}
	for _, c := range []struct{ pages, slots int }{{4, 16}, {1, 32}, {3, 16}, {16, 8}} {
		s.add(fmt.Sprintf("%+v", c), func(r *rig) {
			whole := random[f16](r, 5, c.slots, 136)
			k := pagedProduct{Pages: c.pages, Slots: c.slots, Table: table(r), X: whole, Q: random[f16](r, 128, 128)}
			for _, change := range []func(){
				func() {},
				func() { k.Slot, k.Column = -3, 16 }, // TMA pads at the argument's edges
				func() { k.Slot = 5 },
				func() { k.Inset = 1 }, // but not at a view's
				func() { k.Inset, k.Column = 0, 3 },
				func() { k.Column, k.Pad = 0, tile.Convert[f16](2) },
				func() { k.X, k.Pad = whole.Slice(0, 0, 0), f16{} },
			} {
				change()
				k.Out = random[float32](r, 128, c.pages*c.slots)
				r.run(k)
			}
			if k.X = whole; c.pages > 1 {
				r.takes(k, fmt.Sprintf("by TMA, as %d pages", c.pages))
			}
		})
	}
	s.add("multicast", func(r *rig) {
		r.takes(pagedProduct{Pages: 2, Slots: 16, Cluster: 2, Table: table(r), X: random[f16](r, 5, 16, 128), Q: random[f16](r, 192, 128), Out: random[float32](r, 192, 32)},
			"by multicast TMA, as 2 pages")
	})
	return s
}

// pagedProduct multiplies by tiles that are put together from pages.
type pagedProduct struct {
	Pages, Slots, Cluster int `tile:"const"`
	Table                 tile.Array[int]
	X, Q                  tile.Array[f16]
	Slot, Column, Inset   int
	Pad                   f16
	Out                   tile.Array[float32]
}

func (k pagedProduct) Grid() tile.Grid   { return tile.Blocks(k.Q.Dim(0) / 64) }
func (k pagedProduct) Hints() tile.Hints { return tile.Hints{Cluster: [3]int{k.Cluster}} }

func (k pagedProduct) Run(b tile.Block) {
	n, x := k.Pages*k.Slots, k.X.Slice(1, k.Inset, k.X.Dim(1)-k.Inset)
	q, sums := k.Q.Tiled(64, 128).Load(b.ID(0), 0), tile.Zeros[float32](64, n)
	slots, columns := tile.Iota(0, k.Slots, 1).Add(tile.Full(k.Slot)), tile.Iota(0, 128).Add(tile.Full(k.Column))
	for i := range k.Table.Len() / 8 {
		pages := k.Table.Tiled(k.Pages).Load(i).Reshape(k.Pages, 1, 1)
		sums = tile.MMA(q, x.Gather(k.Pad, pages, slots, columns).Reshape(n, 128).T(), sums)
	}
	k.Out.Tiled(64, n).Store(sums, b.ID(0), 0)
}
