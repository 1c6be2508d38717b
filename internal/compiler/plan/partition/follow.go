package partition

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// This file lets a later role follow the consumer's control flow, as a producer does, but on scalars alone.

// ObstacleToFollowing returns the Op that keeps such a role from knowing when the consumer comes to some places, or nil.
func ObstacleToFollowing(k plan.Kernel, places []*ir.Op) *ir.Op {
	_, obstacle := follow(k, places)
	return obstacle
}

// Follow fills the code of a role with a copy of some of the consumer's Ops, each of which runs when its original would.
func Follow(k plan.Kernel, ops []*ir.Op, code *ir.Region) {
	s, obstacle := follow(k, ops)
	for _, op := range ops {
		scalars := slices.DeleteFunc(slices.Clone(op.Args), func(v *ir.Value) bool { return v.Type.Tile || v.Kind() == ir.Handle })
		if s.ops[op] = true; obstacle != nil || !s.needValues(scalars) {
			panic("partition: a role cannot follow the consumer")
		}
	}
	producer{Builder: &ir.Builder{Func: k.Func, Region: code}, slice: s, mapping: ir.NewMapping()}.copyRegion(s.code)
}

func follow(k plan.Kernel, places []*ir.Op) (_ *slice, obstacle *ir.Op) {
	s := newSlice(k.Code(), memory.Of(k.Code()))
	isJoint := func(op *ir.Op) bool { return ir.Attr[ir.PollAttr](op).Joint }
	joint := slices.DeleteFunc(s.code.Collect(ir.Poll), func(op *ir.Op) bool { return !isJoint(op) }) // every role attends those
	for _, op := range slices.Concat(places, joint) {
		if !s.needOp(op.Owner()) || !s.needWaysOut(op) {
			return nil, s.obstacle
		}
	}
	for _, op := range s.has(ir.Item, ir.Poll) {
		if !isJoint(op) {
			return nil, op
		}
	}
	return s, nil
}
