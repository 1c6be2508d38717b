package sync

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Tokens ends all that is asynchronous as soon as it can be: it waits for each product at once, and
// releases each stage after its last use, and on every way out before that. Package pipeline then moves them.
func Tokens(k plan.Kernel) {
	with := map[*ir.Value]*ir.Value{}
	k.RebuildCode(func(b *ir.Builder, op *ir.Op) {
		if b.Keep(op); plan.IsAsync(op) {
			sums := op.Result()
			op.Results[0] = k.Twin(sums, sums.Type.Flying())
			with[sums] = b.Op(ir.Wait, 0, op.Results, sums.Type).Result()
		}
	})
	k.Replace(with)
	for _, consume := range k.Body.Collect(ir.Consume) {
		rest := consume.Following()
		end := pastLastRead(consume, rest)
		release := func(b *ir.Builder) {
			b.Pos = consume.Pos
			b.Op(ir.Release, nil, []*ir.Value{consume.Args[0], consume.Result()})
		}
		k.Before(rest[end], release)
		for _, op := range rest[:end] {
			// A way out that has no use for the tiles gives them back first, however many jumps it has.
			ways := slices.DeleteFunc(ir.WaysOut(op), func(r *ir.Region) bool { return pastLastRead(consume, r.Ops) > 0 })
			for _, jump := range ir.Escapes(op) {
				if !slices.ContainsFunc(ways, jump.LiesIn) {
					k.OnEscape(jump, release)
				}
			}
			for _, way := range ways {
				k.Before(way.Ops[0], release)
			}
		}
	}
}

// pastLastRead returns how many of ops must run before the tiles of a Consume are no longer read. It tells the channel who reads them.
func pastLastRead(consume *ir.Op, ops []*ir.Op) (end int) {
	for i, op := range ops {
		for o := range op.Nested() {
			if o.Code == ir.SharedView || !slices.ContainsFunc(o.Args, func(v *ir.Value) bool { return plan.IsShared(v) && plan.RootOf(v).Def == consume }) {
				continue
			}
			if end = i + 1; plan.IsAsync(op) {
				end++ // past its Wait
			}
			ir.Edit(consume.Args[0].Def, func(c *ir.ChannelAttr) {
				c.ReadByProducts, c.ReadByThreads = c.ReadByProducts || plan.ReadsInPlace(o), c.ReadByThreads || !plan.ReadsInPlace(o) || o.Code == ir.Issue && plan.ScalesOf(o) != nil
			})
		}
	}
	return end
}
