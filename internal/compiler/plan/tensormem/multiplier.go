// Package tensormem plans the products whose sums lie in tensor memory. Any one thread can start such a product.
//
// By default one of the consumer's does, and the product is scheduled as a wgmma would be: its sums are in flight in
// some columns (columns.go), and come to registers where threads need them. A product that needs nothing from the
// consumer runs ahead of it instead, in a role of its own (multiplier.go), and then perhaps on two CTAs (pairs.go):
//
//	producer ── channels, in shared memory ──► multiplier ── accumulators, in tensor memory ──► consumer
package tensormem

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/compiler/plan/partition"
	"github.com/gotile/gotile/internal/ir"
)

// Multiplier gives a role of their own to the products whose factors lie in channels, and whose sums start as zeros and
// are read only at their end. The consumer is then free to work on one set of sums while the next is made: a block's
// epilogue overlaps the next block's products, and in attention a softmax overlaps the next trip's scores.
func Multiplier(k plan.Kernel) bool {
	if len(k.Producers()) == 0 || len(k.TensorProducts()) == 0 {
		return false
	}
	users := ir.Uses(k.Func)
	webs := websOf(k, users)
	for before := -1; before != len(webs); { // one that stays may keep another with it
		before = len(webs)
		for i, w := range slices.Backward(webs) {
			if why := obstacle(k, w, webs, users); why != "" {
				k.Note(w.products[0], "does not run ahead of the threads that read its sums: %s", why)
				webs = slices.Delete(webs, i, i+1)
			}
		}
	}
	if len(webs) == 0 {
		return false
	}
	var moved []*ir.Op
	for _, w := range webs {
		moved = append(moved, w.detach(k)...)
	}
	for _, op := range k.Code().Collect(ir.Consume, ir.SharedView) {
		if consume := plan.RootOf(op.Result()).Def; consume.Code == ir.Consume && ir.ChannelOf(consume).Multiplied {
			moved = append(moved, op)
		}
	}
	// The producers stay one warpgroup, since registers change hands by those.
	first := k.Producers()[0]
	ir.Edit(first, func(r *ir.RoleAttr) { r.Warps /= 2 })
	role := first.Attr.(ir.RoleAttr)
	role.Multiplier = true
	partition.Follow(k, moved, k.AddRole(role, k.Blocks()))
	for _, op := range moved {
		op.Remove()
	}
	opt.DCE(k.Func)
	return true
}

// obstacle says why the multiplier cannot make the sums of w along with those of the other webs, or returns "".
func obstacle(k plan.Kernel, w *web, webs []*web, users map[*ir.Value][]*ir.Op) string {
	if w.flaw != "" {
		return w.flaw
	}
	isTaken := func(op *ir.Op) bool {
		return slices.ContainsFunc(webs, func(w *web) bool { return slices.Contains(w.products, op) })
	}
	const computedFactor = "threads make or move a factor; multiply tiles as they are loaded"
	places := w.places()
	for _, op := range w.products {
		if !plan.IsShared(op.Args[0]) {
			return computedFactor
		}
	}
	for _, factor := range w.factors() {
		consume := plan.RootOf(factor).Def
		if consume == nil || consume.Code != ir.Consume || inPlace(factor) == (ir.Type{}) {
			return computedFactor
		} else if ir.ChannelOf(consume).Overwritten {
			return "the kernel may change a factor; write to an array that does not overlap it"
		}
		for _, consume := range k.Code().Collect(ir.Consume) {
			if consume.Args[0] != plan.RootOf(factor).Def.Args[0] {
				continue
			}
			for _, reader := range readers(consume.Results, users) {
				if !isTaken(reader) {
					return fmt.Sprintf("%s reads the same loads", plan.Line(reader))
				}
			}
			places = append(places, consume)
		}
	}
	if op := partition.ObstacleToFollowing(k, places); op != nil {
		return fmt.Sprintf("whether it runs depends on %s; decide that from scalars alone", plan.Line(op))
	}
	left, scales := slices.DeleteFunc(k.TensorProducts(), isTaken), k.ScaleColumns().Count
	if i := slices.IndexFunc(left, plan.IsScaled); i >= 0 && plan.IsScaled(w.products[0]) {
		return fmt.Sprintf("it shares the columns for block scales with %s", plan.Line(left[i]))
	}
	columns := scales + widest(left)
	for _, other := range webs {
		columns += other.stages() * plan.ColumnsOf(other.products[0].Result().Type)
	}
	if room := roomFor(k, scales+widest(k.TensorProducts())); columns > room {
		return fmt.Sprintf("that takes %d columns of tensor memory, and a CTA has %d; use smaller tiles", columns, room)
	}
	return ""
}

// inPlace returns the type of a view of a tile in shared memory, where that lies. It is zero if no matrix lies so.
func inPlace(v *ir.Value) ir.Type {
	if plan.IsShared(v) {
		return v.Type
	}
	root, view := plan.Trace(v)
	for inner := range 2 {
		if t := v.Type.InShared(inner); t.Slabs().IsViewOf(root.Type.Slabs(), view) {
			return t
		}
	}
	return ir.Type{}
}

// readers returns the Ops that use some tiles, or views of them.
func readers(tiles []*ir.Value, users map[*ir.Value][]*ir.Op) (ops []*ir.Op) {
	for _, v := range tiles {
		for _, op := range users[v] {
			if plan.IsView(op) || op.Code == ir.SharedView {
				ops = append(ops, readers(op.Results, users)...)
			} else {
				ops = append(ops, op)
			}
		}
	}
	return ops
}

// detach rewrites w's products to add to an Accumulator, from which the consumer receives the sums. It returns the Ops that the multiplier is to run.
func (w *web) detach(k plan.Kernel) []*ir.Op {
	t, end := w.products[0].Result().Type, w.end()
	handle := k.Declare(ir.Accumulator, ir.AccumulatorAttr{Sums: t.Unplaced(), Stages: w.stages()})
	for _, factor := range w.factors() {
		ir.Edit(plan.RootOf(factor).Def.Args[0].Def, func(c *ir.ChannelAttr) { c.Multiplied = true })
	}
	begun := map[*ir.Value]*ir.Value{}
	for _, v := range w.values {
		if begun[v] = k.Bool(true); !v.Is(ir.MMA) {
			begun[v] = k.Twin(v, ir.Scalar(ir.Bool))
		}
	}
	for _, use := range w.uses {
		if v := use.Args[use.operand]; begun[v] != nil {
			use.Args[use.operand] = begun[v]
		} else {
			use.Args[use.operand] = k.Bool(false)
		}
	}
	for _, v := range w.values {
		switch op := v.Def; {
		case op == nil:
			v.Region.Params[v.Index] = begun[v]
		case op.Code == ir.MMA:
			for i, scales := range plan.ScalesOf(op) {
				k.Before(op, func(b *ir.Builder) {
					op.Args[3+i] = b.Op(ir.SharedView, nil, []*ir.Value{plan.RootOf(scales)}, inPlace(scales)).Result()
				})
			}
			op.Code, op.Args, op.Results = ir.Issue, append(op.Args, handle), nil
		default:
			op.Results[v.Index] = begun[v]
		}
	}
	var send *ir.Op
	k.Before(end, func(b *ir.Builder) {
		b.Pos = w.products[0].Pos
		send = b.Op(ir.Send, nil, []*ir.Value{handle, begun[w.sums]})
		receive := b.Op(ir.Receive, nil, send.Args)
		w.sums.Def, w.sums.Index, w.sums.Type, receive.Results = receive, 0, t, []*ir.Value{w.sums}
	})
	return append(w.products, send)
}
