package ir

import (
	"iter"
	"slices"
)

// This file answers questions about the code of one scope, such as block code: its control flow, and what flows along that.

// Code yields the Ops of r in program order. Unlike All, it does not enter scopes.
func (r *Region) Code() iter.Seq[*Op] {
	return func(yield func(*Op) bool) { walkCode(r.Ops, yield) }
}

// Nested yields op and the Ops of its scope that lie inside it.
func (op *Op) Nested() iter.Seq[*Op] {
	return func(yield func(*Op) bool) { walkCode([]*Op{op}, yield) }
}

func walkCode(ops []*Op, yield func(*Op) bool) bool {
	for _, op := range ops {
		if !yield(op) {
			return false
		}
		for _, inner := range op.Controlled() {
			if !walkCode(inner.Ops, yield) {
				return false
			}
		}
	}
	return true
}

// Controlled returns op's regions, unless it is a scope.
func (op *Op) Controlled() []*Region {
	if op.IsScope() {
		return nil
	}
	return op.Regions
}

// Regions returns r and the regions of its scope inside it, outermost first.
func (r *Region) Regions() []*Region {
	regions := []*Region{r}
	for op := range r.Code() {
		regions = append(regions, op.Controlled()...)
	}
	return regions
}

// Collect returns the Ops of r's Code that have one of the given codes.
func (r *Region) Collect(codes ...Code) (ops []*Op) {
	for op := range r.Code() {
		if slices.Contains(codes, op.Code) {
			ops = append(ops, op)
		}
	}
	return ops
}

// IsStraight reports whether r has no control flow of its own.
func (r *Region) IsStraight() bool {
	return !slices.ContainsFunc(r.Ops, func(op *Op) bool { return len(op.Controlled()) > 0 })
}

// Size counts the Ops in r, at any depth.
func (r *Region) Size() (n int) {
	for range r.All() {
		n++
	}
	return n
}

// Holds reports whether op, or an Op nested in it, has one of the given codes.
func (op *Op) Holds(codes ...Code) bool {
	for o := range op.Nested() {
		if slices.Contains(codes, o.Code) {
			return true
		}
	}
	return false
}

// Uses reports whether op, or any Op inside it, has one of values as an operand.
func (op *Op) Uses(values ...*Value) bool {
	for o := range op.All() {
		if slices.ContainsFunc(o.Args, func(v *Value) bool { return slices.Contains(values, v) }) {
			return true
		}
	}
	return false
}

// Inputs returns op's operands, and the values from outside that its regions use.
func (op *Op) Inputs() (values []*Value) {
	if len(op.Regions) == 0 {
		return op.Args
	}
	own := map[*Region]bool{}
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

// Following returns the Ops after op in its region.
func (op *Op) Following() []*Op {
	return slices.Clone(op.Parent.Ops[slices.Index(op.Parent.Ops, op)+1:])
}

// Escapes returns the jumps and Checks by which control can leave one of ops other than to the next Op.
func Escapes(ops ...*Op) (jumps []*Op) {
	for _, op := range ops {
		for o := range op.Nested() {
			stays := o.Target != nil && (o.Target == op || o.Target.Inside(op))
			if (o.Code.Terminates() || o.Code == Check && !o.Args[0].IsInt(1)) && !stays {
				jumps = append(jumps, o)
			}
		}
	}
	return jumps
}

// Operator returns the one operation that the function of a Reduce or Scan is, if it is no more than that.
func (op *Op) Operator() (_ Code, ok bool) {
	body := op.Regions[0]
	if len(body.Ops) != 2 || len(op.Args) != 1 || body.Last().Code != Exit || body.Last().Args[0].Def != body.Ops[0] {
		return 0, false
	}
	f := body.Ops[0]
	return f.Code, slices.Contains(f.Args, body.Params[0]) && slices.Contains(f.Args, body.Params[1])
}

// AlwaysFaults reports whether op is a Check that fails, so that nothing after it runs.
func (op *Op) AlwaysFaults() bool { return op.Code == Check && op.Args[0].IsInt(0) }

// Repeats reports whether op starts loop's next trip.
func (op *Op) Repeats(loop *Op) bool { return op.Code == Continue && op.Target == loop }

// Trip returns the Ops of a loop's body, less the Continue at its end. It is nil if the body ends otherwise.
func Trip(loop *Op) []*Op {
	if body := loop.Regions[0]; body.Last().Repeats(loop) {
		return body.Ops[:len(body.Ops)-1]
	}
	return nil
}

// OutermostLoop returns the outermost Loop around op, or nil.
func (op *Op) OutermostLoop() (loop *Op) {
	for o := op.Owner(); o != nil; o = o.Owner() {
		if o.Code == Loop {
			loop = o
		}
	}
	return loop
}

// Flows yields each operand of a Loop or a jump in control flow, with the parameter or result that it becomes.
func (op *Op) Flows(yield func(from, to *Value) bool) {
	for i, to := range op.Destinations() {
		if !yield(op.Args[i], to) {
			return
		}
	}
}

// Destinations returns what op's operands become, if it is a Loop or a jump in control flow.
func (op *Op) Destinations() []*Value {
	switch {
	case op.Code == Loop:
		return op.Regions[0].Params
	case op.Code == Continue:
		return op.Target.Regions[0].Params
	case op.Code == Exit && op.Target != nil && !op.Target.IsScope():
		return op.Target.Results
	}
	return nil
}

// WaysOut returns the outermost regions in op from which control never comes back to the Op after it.
func WaysOut(op *Op) (regions []*Region) {
	jumps := Escapes(op)
	var visit func(o *Op)
	visit = func(o *Op) {
		for _, r := range o.Controlled() {
			if neverReturns(r, jumps) {
				regions = append(regions, r)
				continue
			}
			for _, inner := range r.Ops {
				visit(inner)
			}
		}
	}
	visit(op)
	return regions
}

// neverReturns reports whether all that leaves r is among jumps.
func neverReturns(r *Region, jumps []*Op) bool {
	for _, op := range r.Ops {
		if slices.ContainsFunc(Escapes(op), func(jump *Op) bool { return !slices.Contains(jumps, jump) }) {
			return false
		}
		if op.AlwaysFaults() {
			break
		}
	}
	return true
}
