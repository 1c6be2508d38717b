package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Simplify folds each Op again and puts control flow in its normal form:
//
//   - no If has a constant condition, no Loop runs just once, and no Block has just one way out;
//   - an If with a branch that never falls through is a guard: its other branch is empty;
//   - an early jump to where its region ends up anyway, such as a continue, is an If with two branches;
//   - no result or loop parameter always has a value that is known outside.
//
// Code that is nested very deeply, or would come to be, keeps its branches as they are.
func Simplify(f *ir.Func) (changed bool) {
	const mostWalks = 4
	for range mostWalks {
		s := &simplifier{Builder: ir.NewBuilder(f), with: substitution{}, exits: map[*ir.Op][]*ir.Op{}, continues: map[*ir.Op][]*ir.Op{}, open: map[*ir.Region]bool{}}
		s.region(f.Body)
		changed = changed || s.changed
		if !s.again {
			return changed
		}
		f.Replace(s.with)
	}
	return changed
}

type simplifier struct {
	*ir.Builder
	with             substitution
	exits, continues map[*ir.Op][]*ir.Op // by target, those kept so far
	open             map[*ir.Region]bool // those around the current Op
	changed          bool
	again            bool // a value was replaced after its uses were seen
}

func (s *simplifier) region(r *ir.Region) {
	s.open[r] = true
	defer delete(s.open, r)
	s.In(r, func() {
		for _, op := range r.Drain() {
			if s.Done() {
				s.changed = true
				break
			}
			s.with.apply(op)
			s.Pos = op.Pos
			s.op(op)
		}
	})
	s.mergeJumps(r)
}

func (s *simplifier) op(op *ir.Op) {
	switch {
	case op.Code == ir.Exit:
		s.exits[op.Target] = append(s.exits[op.Target], op)
	case op.Code == ir.Continue:
		s.continues[op.Target] = append(s.continues[op.Target], op)
	case op.Code == ir.Check && op.Args[0].IsInt(1):
		s.changed = true
		return
	case len(op.Regions) > 0:
		s.compound(op)
		return
	case len(op.Results) == 1:
		if op.Code.Commutes() && op.Args[0].IsConst() {
			slices.Reverse(op.Args)
		}
		v := s.Fold(op.Code, op.Attr, op.Result().Type, op.Args...)
		if v == nil {
			v = s.foldTile(op)
		}
		if v != nil {
			s.with[op.Result()], s.changed = v, true
			return
		}
	}
	s.Region.Append(op)
}

func (s *simplifier) compound(op *ir.Op) {
	if op.Code == ir.If && op.Args[0].IsConst() {
		s.makeBlock(op, op.Regions[1-op.Args[0].Bits])
	}
	if op.Code == ir.If && op.Args[0].Is(ir.Not) {
		op.Args[0], s.changed = op.Args[0].Def.Args[0], true
		slices.Reverse(op.Regions)
	}
	if op.Code == ir.Map {
		s.captureSplats(op)
	}
	for _, r := range op.Regions {
		s.region(r)
	}
	s.Pos = op.Pos
	switch op.Code {
	case ir.If:
		s.makeGuard(op)
	case ir.Loop:
		s.dropConstantParams(op)
		if len(s.continues[op]) == 0 {
			s.makeBlock(op, op.Regions[0])
		}
	case ir.Map:
		s.dropPlainMapResults(op)
	case ir.Reduce, ir.Scan:
		s.dropOrder(op)
	}
	if op.Code == ir.Block && s.flatten(op) {
		return
	}
	if !op.IsScope() {
		s.dropConstantResults(op)
	}
	s.Region.Append(op)
}

func (s *simplifier) makeBlock(op *ir.Op, r *ir.Region) {
	op.Code, op.Args, op.Regions, s.changed = ir.Block, nil, []*ir.Region{r}, true
}

// flatten moves a Block's Ops out of it, unless it is left early.
func (s *simplifier) flatten(block *ir.Op) bool {
	r := block.Regions[0]
	switch exits := s.exits[block]; {
	case len(exits) == 0:
		s.Region.Append(r.Ops...)
	case len(exits) == 1 && exits[0] == r.Last():
		s.Region.Append(body(r)...)
		s.with.set(block.Results, r.Last().Args)
	default:
		return false
	}
	s.changed = true
	return true
}

// sole returns the one value, other than ignored, that all jumps pass at place i, or nil.
func (s *simplifier) sole(jumps []*ir.Op, i int, ignored *ir.Value) (only *ir.Value) {
	for _, jump := range jumps {
		switch v := s.with.resolve(jump.Args[i]); {
		case v == ignored:
		case only == nil:
			only = v
		case v != only:
			return nil
		}
	}
	return only
}

// dropConstantResults replaces each result that every Exit gives the same value from outside.
func (s *simplifier) dropConstantResults(op *ir.Op) {
	needed := make([]bool, len(op.Results))
	for i, result := range op.Results {
		v := s.sole(s.exits[op], i, nil)
		if needed[i] = v == nil || !v.IsConst() && !s.open[v.Home()]; !needed[i] {
			s.with[result] = v
		}
	}
	s.changed = prune(&op.Results, needed, s.exits[op]) || s.changed
}

// dropConstantParams replaces each parameter that keeps its initial value.
func (s *simplifier) dropConstantParams(loop *ir.Op) {
	r, feeders := loop.Regions[0], append([]*ir.Op{loop}, s.continues[loop]...)
	needed := make([]bool, len(r.Params))
	for i, p := range r.Params {
		if needed[i] = s.sole(feeders, i, p) == nil; !needed[i] {
			s.with[p] = loop.Args[i]
		}
	}
	if prune(&r.Params, needed, feeders) {
		s.changed, s.again = true, true
	}
}
