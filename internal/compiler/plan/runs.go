package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// GatheredRun returns an axis, and its low bits up to 16 bytes, along which a Gather
// or Scatter is known to touch neighbours, as when it picks whole rows.
func GatheredRun(op *ir.Op) (axis int, run linear.Map) {
	offsets, size := op.Args[2], op.Args[0].Kind().Size()
	for axis := range slices.Backward(offsets.Type.Shape()) {
		run := offsets.Type.Shape().Even(axis)
		run = run[:min(len(run), linear.Log2(16/size))]
		budget := slopeBudget
		if step, known := (slopes{&budget, run}).ofTile(offsets); known && step == int64(size) {
			return axis, run
		}
	}
	return LastAxis(offsets.Type), nil
}

// GathersRows reports whether a Gather takes runs of 16 bytes from rows that are aligned to that.
func GathersRows(op *ir.Op) bool {
	_, run := GatheredRun(op)
	return run.Size()*op.Result().Kind().Size() == 16 && Alignment(op) == 16
}

// slopeBudget bounds the values that slopes looks at.
const slopeBudget = 256

// slopes finds by how much an int grows from each element of a run to the next.
type slopes struct {
	budget *int
	run    linear.Map
}

func (s slopes) ofTile(v *ir.Value) (step int64, known bool) {
	root, view := Trace(v)
	switch s.run = s.run.Then(view); {
	case s.run.Mask() == 0 || root.Is(ir.Splat):
		return 0, true
	case root.Is(ir.Iota):
		along := s.run.Then(root.Type.Shape().Coordinate(root.Def.Attr.(int)))
		if along.Mask() == 0 {
			return 0, true
		}
		return 1, slices.Equal(along, linear.Identity(along.Size()))
	case root.Is(ir.Map) && root.Def.Regions[0].IsStraight() && root.Def.Effect() == ir.Pure:
		body := root.Def.Regions[0]
		return s.ofElement(body.Last().Args[root.Index], body)
	}
	return 0, false
}

func (s slopes) ofElement(v *ir.Value, body *ir.Region) (step int64, known bool) {
	switch *s.budget--; {
	case v.Home() != body:
		return 0, true
	case *s.budget < 0:
		return 0, false
	case v.Region == body:
		return s.ofTile(body.Owner.Args[v.Index])
	}
	var steps []int64
	for _, arg := range v.Def.Args {
		step, known := s.ofElement(arg, body)
		if !known {
			return 0, false
		}
		steps = append(steps, step)
	}
	switch {
	case !slices.ContainsFunc(steps, func(step int64) bool { return step != 0 }):
		return 0, v.Def.Code.IsArithmetic()
	case v.Is(ir.Add):
		return steps[0] + steps[1], true
	case v.Is(ir.Sub):
		return steps[0] - steps[1], true
	case v.Is(ir.Mul) && v.Def.Args[1].IsConst():
		return steps[0] * v.Def.Args[1].Int(), true
	}
	return 0, false
}
