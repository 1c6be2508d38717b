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
func Simplify(f *ir.Func) (changed bool) {
	const mostWalks = 4
	for range mostWalks {
		s := &simplifier{Builder: ir.NewBuilder(f), with: substitution{}, exits: map[*ir.Op][]*ir.Op{}, continues: map[*ir.Op][]*ir.Op{}}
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
	changed          bool
	again            bool // a value was replaced after its uses were seen
}

func (s *simplifier) region(r *ir.Region) {
	ops := r.Ops
	r.Ops = make([]*ir.Op, 0, len(ops))
	s.In(r, func() {
		for _, op := range ops {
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
	move(s.Region, op)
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
	}
	if op.Code == ir.Block && s.flatten(op) {
		return
	}
	if !op.IsScope() {
		s.dropConstantResults(op)
	}
	move(s.Region, op)
}

func (s *simplifier) makeBlock(op *ir.Op, r *ir.Region) {
	op.Code, op.Args, op.Regions, s.changed = ir.Block, nil, []*ir.Region{r}, true
}

// flatten moves a Block's Ops out of it, unless it is left early.
func (s *simplifier) flatten(block *ir.Op) bool {
	r := block.Regions[0]
	switch exits := s.exits[block]; {
	case len(exits) == 0:
		move(s.Region, r.Ops...)
	case len(exits) == 1 && exits[0] == r.Last():
		move(s.Region, body(r)...)
		s.with.set(block.Results, r.Last().Args)
	default:
		return false
	}
	s.changed = true
	return true
}

// makeGuard splits an If with a branch that never falls through into a guard,
// which it appends, and a Block of the other branch, which op becomes.
func (s *simplifier) makeGuard(op *ir.Op) {
	var falls [2]bool
	for _, exit := range s.exits[op] {
		for exit.Owner() != op {
			exit = exit.Owner()
		}
		falls[slices.Index(op.Regions, exit.Parent)] = true
	}
	if falls[0] && falls[1] || guardSide(op) >= 0 {
		return
	}
	side := 0
	if falls[0] || !falls[1] && weight(op.Regions[0]) > weight(op.Regions[1]) {
		side = 1
	}
	guard := s.Op(ir.If, nil, op.Args)
	for i := range 2 {
		if i == side {
			guard.Regions, op.Regions[i].Owner = append(guard.Regions, op.Regions[i]), guard
		} else {
			s.In(guard.AddRegion(), func() { s.exit(guard) })
		}
	}
	s.makeBlock(op, op.Regions[1-side])
}

// weight says how much a branch deserves to be the main path.
func weight(r *ir.Region) int {
	if r.Last().Code == ir.Continue {
		return 1<<30 + len(r.Ops)
	}
	return len(r.Ops)
}

func (s *simplifier) exit(target *ir.Op) {
	s.Exit(target)
	s.exits[target] = append(s.exits[target], s.Region.Last())
}

// guardSide returns the branch of op that ends by jumping elsewhere, if op is an If
// without results whose other branch is empty; or else -1.
func guardSide(op *ir.Op) int {
	if op.Code != ir.If || len(op.Results) > 0 {
		return -1
	}
	for side, r := range op.Regions {
		if other := op.Regions[1-side]; len(other.Ops) == 1 && other.Last().Target == op && r.Last().Target != op {
			return side
		}
	}
	return -1
}

// mergeJumps turns "if c { A; jump x }; B; jump y" into "jump (if c { A; x } else { B; y })".
func (s *simplifier) mergeJumps(r *ir.Region) {
	last := r.Last()
	if last.Target == nil {
		return
	}
	jumps := s.exits
	if last.Code == ir.Continue {
		jumps = s.continues
	}
	merged := map[*ir.Op]bool{}
	for i := len(r.Ops) - 2; i >= 0; i-- {
		guard := r.Ops[i]
		side := guardSide(guard)
		if side < 0 || len(s.exits[guard]) > 1 {
			continue
		}
		early, other := guard.Regions[side].Last(), guard.Regions[1-side]
		if early.Code != last.Code || early.Target != last.Target {
			continue
		}
		late := other.Last()
		other.Ops = nil
		move(other, r.Ops[i+1:len(r.Ops)-1]...)
		move(other, late)
		r.Ops = append(r.Ops[:i+1], last)
		early.Code, early.Target, merged[early] = ir.Exit, guard, true
		s.exits[guard] = append(s.exits[guard], early)
		late.Args, last.Args = last.Args, nil
		for _, v := range late.Args {
			last.Args = append(last.Args, s.AddResult(guard, v.Type))
		}
		s.dropConstantResults(guard)
		s.with.apply(last)
		s.changed = true
	}
	if len(merged) > 0 {
		jumps[last.Target] = slices.DeleteFunc(jumps[last.Target], func(op *ir.Op) bool { return merged[op] })
	}
}

// sole returns the one value, other than ignored, that all jumps pass at place i, or nil.
func (s *simplifier) sole(jumps []*ir.Op, i int, ignored *ir.Value) (only *ir.Value) {
	for _, jump := range jumps {
		if v := s.with.resolve(jump.Args[i]); v != ignored && only != nil && v != only {
			return nil
		} else if v != ignored {
			only = v
		}
	}
	return only
}

func (s *simplifier) dropConstantResults(op *ir.Op) {
	needed := make([]bool, len(op.Results))
	for i, result := range op.Results {
		v := s.sole(s.exits[op], i, nil)
		if needed[i] = v == nil || definedInside(v, op); !needed[i] {
			s.with[result] = v
		}
	}
	s.changed = prune(&op.Results, needed, s.exits[op]) || s.changed
}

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
