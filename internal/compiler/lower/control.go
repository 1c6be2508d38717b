package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// scope is the code that a fault leaves.
type scope struct {
	op       *ir.Op    // nil for block code
	block    *ir.Op    // what it became
	threadID *ir.Value // inside Threads
	meetings *meetings
	trips    *ir.Value // a bank that counts for its Polls
}

func (l *lowerer) inBlockCode() bool { return l.scope.op == nil }

// inScope builds the body of a scope for the given parameters, and returns its results.
func (l *lowerer) inScope(s *scope, body *ir.Region, args ...*ir.Value) values {
	outer := l.scope
	defer func() { l.scope = outer }()
	l.scope = s
	l.defineScalars(body.Params, args...)
	last := body.Last()
	if isStraight(body) {
		l.ops(body.Ops[:len(body.Ops)-1])
		return l.scalars(last.Args)
	}
	if s.trips == nil && len(body.Collect(ir.Poll)) > 0 {
		s.trips = l.bank(l.u32(0))
	}
	s.block = l.Op(ir.Block, nil, nil, s.op.ExitTypes()...)
	l.In(s.block.AddRegion(), func() { l.ops(body.Ops) })
	return s.block.Results
}

// call runs the body of a Map, Reduce, Scan or Sort once.
func (l *lowerer) call(op *ir.Op, args ...values) values {
	return l.inScope(&scope{op: op}, op.Regions[0], slices.Concat(args...)...)
}

// isStraight reports whether the only way out of a scope is at its end.
func isStraight(body *ir.Region) bool {
	for op := range body.All() {
		leaves := op.Code == ir.Exit && op.Target == body.Owner
		if leaves != (op == body.Last()) || op.Code == ir.Abort || op.Code == ir.Check || op.Code == ir.Loop || op.Code.Meets() {
			return false
		}
	}
	return true
}

// abort leaves the scope with zero results.
func (l *lowerer) abort() {
	results := l.scope.block.Results
	l.Exit(l.scope.block, each(len(results), func(i int) *ir.Value { return l.Const(results[i].Kind(), 0) })...)
}

// control lowers a Block, If or Loop, with a scalar for each register of a tile.
func (l *lowerer) control(op *ir.Op) {
	var args values
	switch op.Code {
	case ir.If:
		args = l.scalars(op.Args)
	case ir.Loop:
		args = l.carry(op.Args, op.Regions[0].Params)
	}
	usesScratch := l.inBlockCode() && l.mayUseScratch(op)
	if l.endsWithMeeting(op) {
		l.freeScratch()
	}
	lowered, busy, multiplied := l.Op(op.Code, nil, args), l.busy, l.multiplied
	l.targets[op] = lowered
	for _, r := range op.Regions {
		if usesScratch {
			l.busy, l.multiplied = busy, multiplied || op.Code == ir.Loop
			if op.Code == ir.Loop && !l.endsWithMeeting(op) {
				l.forgetScratch()
			}
		}
		l.In(lowered.AddRegion(), func() {
			l.declare(r.Params, func(t ir.Type) *ir.Value { return l.AddParam(l.Region, t) })
			l.ops(r.Ops)
		})
	}
	if usesScratch {
		l.forgetScratch()
		l.multiplied = multiplied || op.Holds(ir.MMA, ir.Wait)
	}
	l.declare(op.Results, func(t ir.Type) *ir.Value { return l.AddResult(lowered, t) })
}

// declare makes the scalars that carry each of vs across control flow.
func (l *lowerer) declare(vs []*ir.Value, add func(ir.Type) *ir.Value) {
	for _, v := range vs {
		switch k := l.kind(v); v.Type.Storage {
		case ir.InFlight: // it stays in its banks
		case ir.InShared:
			l.values[v] = values{add(ir.Scalar(ir.U32))}
		default:
			if inWords(v.Type) {
				parts, order := l.unpack(k, each(v.Type.PerThread()*k.Size()/4, func(int) *ir.Value { return add(ir.Scalar(ir.U32)) })), byIndex(v.Type)
				elements := make(values, len(parts))
				for i, r := range order {
					elements[r] = parts[i]
				}
				l.values[v] = l.withPadding(v.Type, elements)
			} else {
				l.values[v] = l.withPadding(v.Type, each(v.Type.PerThread(), func(int) *ir.Value { return add(ir.Scalar(k)) }))
			}
		}
	}
}

// inWords reports whether a tile crosses control flow packed in words, as products take it.
func inWords(t ir.Type) bool {
	return t.HasLayout() && (t.Kind.Size() == 1 && t.Kind != ir.Bool || t.Kind.Size() == 2 && t.Kind.IsNarrow()) && t.PerThread()*t.Kind.Size()%4 == 0
}

// byIndex sorts a thread's elements, so that those which share a word are neighbours, as products and memory take them.
// Halves are paired as their layout lists them, which suits a transposed factor too.
func byIndex(t ir.Type) []int {
	held := t.Shape().Held(t.Layout().Register)
	order := each(len(held), func(r int) int { return r })
	if t.Kind.Size() == 1 {
		slices.SortFunc(order, func(a, b int) int { return int(held[a]) - int(held[b]) })
	}
	return order
}

// carry returns the scalars by which from become to.
func (l *lowerer) carry(from, to []*ir.Value) (scalars values) {
	for i, v := range from {
		if v.Kind() == ir.Ptr {
			scalars = append(scalars, l.pointer(v, l.kind(to[i])))
		} else if inWords(to[i].Type) {
			elements, order := withoutPadding(v.Type, l.get(v)), byIndex(to[i].Type)
			scalars = append(scalars, l.pack(each(len(order), func(i int) *ir.Value { return elements[order[i]] }))...)
		} else if to[i].Type.Storage != ir.InFlight {
			scalars = append(scalars, withoutPadding(v.Type, l.get(v))...)
		}
	}
	return scalars
}

// partsLanes reports whether the lanes of a warp may take different branches to carry out an Op of block code.
func partsLanes(op *ir.Op) bool {
	switch op.Code {
	case ir.Block, ir.If, ir.Loop, ir.Exit, ir.Continue, ir.Check, ir.Load, ir.Element, ir.Arg:
		return false
	}
	return op.IsScope() || op.OwnEffect() != ir.Pure
}

func (l *lowerer) jump(op *ir.Op) {
	// Where such a branch joins at the same place as the control flow around it, and
	// that has a way out, ptxas may forget to bring the lanes together. A barrier then hangs.
	// After a return there is none, unless the CTA stays for another block.
	if l.inBlockCode() && (op.Target != nil || l.source.Blocks().Persistent) && slices.ContainsFunc(op.Parent.Ops, partsLanes) {
		l.SyncWarp()
	}
	switch {
	case op.Target == l.scope.op:
		l.Exit(l.scope.block, l.scalars(op.Args)...)
	case op.Code == ir.Exit:
		l.Exit(l.targets[op.Target], l.carry(op.Args, op.Target.Results)...)
	default:
		if l.endsWithMeeting(op.Target) {
			busy, multiplied := l.busy, l.multiplied
			l.freeScratch()
			l.busy, l.multiplied = busy, multiplied // the code that is lowered next has not passed that barrier
		}
		l.Continue(l.targets[op.Target], l.carry(op.Args, op.Target.Regions[0].Params)...)
	}
}
