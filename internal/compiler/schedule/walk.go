package schedule

import (
	"iter"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// blockOps yields the Ops of block code in program order. It does not enter scopes.
func blockOps(r *ir.Region) iter.Seq[*ir.Op] {
	return func(yield func(*ir.Op) bool) { walkBlock(r, yield) }
}

func walkBlock(r *ir.Region, yield func(*ir.Op) bool) bool {
	for _, op := range r.Ops {
		if !yield(op) {
			return false
		}
		for _, inner := range controlled(op) {
			if !walkBlock(inner, yield) {
				return false
			}
		}
	}
	return true
}

// controlled returns the regions of a Block, If or Loop.
func controlled(op *ir.Op) []*ir.Region {
	if op.IsScope() {
		return nil
	}
	return op.Regions
}

// blockRegions returns r and the regions of block code inside it, outermost first.
func blockRegions(r *ir.Region) []*ir.Region {
	regions := []*ir.Region{r}
	for op := range blockOps(r) {
		regions = append(regions, controlled(op)...)
	}
	return regions
}

// collect returns the Ops of block code that have one of the given codes.
func (p *Plan) collect(codes ...ir.Code) []*ir.Op {
	var ops []*ir.Op
	for op := range blockOps(p.Body) {
		if slices.Contains(codes, op.Code) {
			ops = append(ops, op)
		}
	}
	return ops
}

// inner yields op and the block code inside it.
func inner(op *ir.Op) iter.Seq[*ir.Op] { return blockOps(&ir.Region{Ops: []*ir.Op{op}}) }

// holds reports whether op, or block code inside it, has the given code.
func holds(op *ir.Op, code ir.Code) bool {
	for o := range inner(op) {
		if o.Code == code {
			return true
		}
	}
	return false
}

// uses reports whether op, or an Op inside it, has one of values as an operand.
func uses(op *ir.Op, values ...*ir.Value) bool {
	for o := range op.All() {
		if slices.ContainsFunc(o.Args, func(v *ir.Value) bool { return slices.Contains(values, v) }) {
			return true
		}
	}
	return false
}

// escapes returns the jumps and Checks by which control can leave one of ops other than to the next Op.
func escapes(ops ...*ir.Op) (jumps []*ir.Op) {
	for _, op := range ops {
		for o := range inner(op) {
			stays := o.Target != nil && (o.Target == op || o.Target.Inside(op))
			if (o.Code.Terminates() || o.Code == ir.Check && !o.Args[0].IsInt(1)) && !stays {
				jumps = append(jumps, o)
			}
		}
	}
	return jumps
}

// repeats reports whether jump starts loop's next trip.
func repeats(jump, loop *ir.Op) bool { return jump.Code == ir.Continue && jump.Target == loop }

// trip returns the Ops of a loop's body, less the Continue at its end. It is nil if the body ends otherwise.
func trip(loop *ir.Op) []*ir.Op {
	if body := loop.Regions[0]; repeats(body.Last(), loop) {
		return body.Ops[:len(body.Ops)-1]
	}
	return nil
}

// outermostLoop returns the outermost Loop around op, or nil.
func outermostLoop(op *ir.Op) (loop *ir.Op) {
	for o := op.Owner(); o != nil; o = o.Owner() {
		if o.Code == ir.Loop {
			loop = o
		}
	}
	return loop
}

// flows calls edge for each way that a value reaches a parameter or a result of control flow through op.
func flows(op *ir.Op, edge func(from, to *ir.Value)) {
	for i, to := range destinations(op) {
		edge(op.Args[i], to)
	}
}

// destinations returns what op's operands become, if it is a Loop or a jump in control flow.
func destinations(op *ir.Op) []*ir.Value {
	switch {
	case op.Code == ir.Loop:
		return op.Regions[0].Params
	case op.Code == ir.Continue:
		return op.Target.Regions[0].Params
	case op.Code == ir.Exit && op.Target != nil && !op.Target.IsScope():
		return op.Target.Results
	}
	return nil
}

func isPlainBranch(r *ir.Region) bool {
	return !slices.ContainsFunc(r.Ops, func(op *ir.Op) bool { return len(controlled(op)) > 0 })
}

// following returns the Ops after op in its region.
func following(op *ir.Op) []*ir.Op {
	return slices.Clone(op.Parent.Ops[slices.Index(op.Parent.Ops, op)+1:])
}

// opCount counts the Ops in r, at any depth.
func opCount(r *ir.Region) (n int) {
	for range r.All() {
		n++
	}
	return n
}

// inputs returns op's operands, and the values from outside that its regions use.
func inputs(op *ir.Op) (values []*ir.Value) {
	own := map[*ir.Region]bool{}
	for o := range op.All() {
		for _, r := range o.Regions {
			own[r] = true
		}
		for _, v := range o.Args {
			if !own[v.Home()] {
				values = append(values, v)
			}
		}
	}
	return values
}
