package partition

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// sinkLoads moves the loads that are sent, with the views of them, down to their first use, so that
// the consumer waits for a tile no sooner than it must. Small ones stay together, and those of one factor, to share a stage.
func (p *partition) sinkLoads(r *ir.Region) {
	var sinking []*ir.Op
	origin := func(op *ir.Op) *ir.Op { return plan.RootOf(op.Result()).Def }
	p.Rebuild(r, func(b *ir.Builder, op *ir.Op) {
		if slices.Contains(p.sent, op) && !slices.ContainsFunc(sinking, func(s *ir.Op) bool { return op.Uses(s.Result()) }) ||
			plan.IsView(op) && slices.Contains(sinking, origin(op)) {
			sinking = append(sinking, op)
			return
		}
		blocked, due, smallDue := len(sinking) > 0 && op.Effect() == ir.Writes, map[*ir.Op]bool{}, false
		for _, s := range sinking {
			if blocked || op.Uses(s.Result()) {
				due[origin(s)], smallDue = true, smallDue || p.isAside(origin(s))
			}
		}
		isDue := func(s *ir.Op) bool {
			for load := range due {
				if load == origin(s) || p.makeOneFactor(load, origin(s)) {
					return true
				}
			}
			return smallDue && p.isAside(origin(s))
		}
		for _, loads := range []bool{true, false} {
			for _, s := range sinking {
				if isDue(s) && plan.IsView(s) != loads {
					b.Keep(s)
				}
			}
		}
		sinking = slices.DeleteFunc(sinking, isDue)
		b.Keep(op)
	})
}

// isAside reports whether a load is small, and is no factor of a product.
func (p *partition) isAside(load *ir.Op) bool { return !p.factors[load] && isSmall(load) }

// usersOfLoads lists, for each of loads, the Ops of its region that use it or a view of it.
func usersOfLoads(code *ir.Region, loads []*ir.Op) map[*ir.Op][]*ir.Op {
	users := map[*ir.Op][]*ir.Op{}
	for op := range code.Code() {
		for _, v := range op.Args {
			if load := plan.RootOf(v).Def; v.Type.Tile && !plan.IsView(op) && slices.Contains(loads, load) {
				user := op
				for user.Parent != load.Parent {
					user = user.Owner()
				}
				users[load] = append(users[load], user)
			}
		}
	}
	return users
}

// consume puts a Consume in place of a batch's loads, or gives its Item the tile that was sent.
func (b *batch) consume(k plan.Kernel) {
	first := b.ops[0]
	var consume *ir.Op
	k.Before(first, func(at *ir.Builder) {
		consume = at.Op(ir.Consume, nil, []*ir.Value{b.channel.handle}, ir.Scalar(ir.Stage))
	})
	if first.Code == ir.Item {
		first.Args = []*ir.Value{k.AddResult(consume, b.channel.Tiles[0])}
		return
	}
	for i, load := range b.ops {
		tile := load.Result()
		tile.Type, tile.Def, tile.Index = b.channel.Tiles[i], consume, len(consume.Results)
		consume.Results = append(consume.Results, tile)
		load.Remove()
	}
}
