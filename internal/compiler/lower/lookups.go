package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// A Map that looks its elements up in arrays has checks, and a branch for each would make every load wait
// for the one before. So its body runs with no branch: loads are predicated, and faults are reported after the last element.

// looksUp reports whether the body of a Map has checks, and can run so.
func looksUp(op *ir.Op) bool {
	const mostOps = 128 // both ways of each If run
	body := op.Regions[0]
	return body.Collect(ir.Check) != nil && body.Size() <= mostOps && isPredicable(body)
}

func isPredicable(r *ir.Region) bool {
	for _, op := range r.Ops {
		ok := len(op.Regions) == 0 && !op.Code.Terminates() && op.OwnEffect() == ir.Pure
		switch op.Code {
		case ir.Check, ir.Load, ir.Element:
			ok = true
		case ir.Div, ir.Rem:
			ok = !op.Args[1].Kind().IsInt() || op.Args[1].IsConst()
		case ir.Exit:
			ok = op.Target == r.Owner && !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Kind() == ir.Ptr })
		case ir.If:
			ok = isPredicable(op.Regions[0]) && isPredicable(op.Regions[1])
		}
		if !ok {
			return false
		}
	}
	return true
}

// lookups runs such a body for each of a thread's elements.
type lookups struct {
	*lowerer
	ok       *ir.Value           // the element in hand has passed its checks so far
	failures map[*ir.Op]values   // of each Check: whether it has failed, and on which numbers
	made     map[lookup]lookedUp // elements of one row or column share much
}

type lookup struct {
	op       *ir.Op
	active   *ir.Value
	operands [4]*ir.Value
}

type lookedUp struct {
	results values
	ok      *ir.Value // unless it holds, the results mean nothing
}

func (l *lowerer) lookUp(op *ir.Op, tiles []values) []values {
	s, body := &lookups{lowerer: l, failures: map[*ir.Op]values{}, made: map[lookup]lookedUp{}}, op.Regions[0]
	results := tabulate(len(tiles[0]), func(r int) values {
		isElement := l.isElement(op.Args[0].Type, r)
		s.ok = l.Bool(true)
		l.defineScalars(body.Params, element(tiles, r)...)
		results := s.region(body, isElement)
		for i, x := range results {
			if k := x.Kind(); k.IsInt() || k == ir.Bool { // what is proved of these must hold after a fault too
				results[i] = l.Select(l.And(isElement, s.ok), x, l.Const(k, 0))
			}
		}
		return results
	})
	for _, check := range body.Collect(ir.Check) {
		failure := s.failures[check]
		l.when(failure[0], func() { l.reportAfterLastLaunch(l.siteOf(check), failure[1:]) })
	}
	return results
}

// region runs r, whose loads and checks count only where active holds, and returns its results.
func (s *lookups) region(r *ir.Region, active *ir.Value) values {
	for _, op := range r.Ops[:len(r.Ops)-1] {
		if op.Code == ir.If {
			cond := s.scalar(op.Args[0])
			then := s.region(op.Regions[0], s.And(active, cond))
			s.defineScalars(op.Results, s.selectAll(cond, then, s.region(op.Regions[1], s.And(active, s.Not(cond))))...)
			continue
		}
		key, operands := lookup{op: op, active: active}, s.scalars(op.Args)
		made, known := lookedUp{}, false
		if copy(key.operands[:], operands) == len(operands) {
			made, known = s.made[key]
		}
		if !known {
			made = s.run(op, operands, active)
			s.made[key] = made
		}
		s.ok = s.And(s.ok, made.ok)
		s.defineScalars(op.Results, made.results...)
	}
	return s.scalars(r.Last().Args)
}

func (s *lookups) run(op *ir.Op, operands values, active *ir.Value) lookedUp {
	switch op.Code {
	case ir.Check:
		fails, failure := s.And(active, s.Not(operands[0])), s.failures[op]
		first := s.And(s.ok, fails)
		if failure == nil {
			failure = append(values{s.Bool(false)}, operands[1:]...)
		}
		s.failures[op] = append(values{s.Or(failure[0], first)}, s.selectAll(first, operands[1:], failure[1:])...)
		return lookedUp{nil, s.Not(fails)}
	case ir.Load, ir.Element:
		s.loadIf(op, s.And(active, s.ok))
		return lookedUp{s.scalars(op.Results), s.ok}
	case ir.Assume: // it may rest on a check or a branch
		return lookedUp{operands, s.Bool(true)}
	}
	s.ops([]*ir.Op{op})
	return lookedUp{s.scalars(op.Results), s.Bool(true)}
}
