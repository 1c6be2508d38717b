package verify

import (
	"maps"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Paths checks what must pair up on every path through the consumer, those that a fault ends included:
//
//   - a product in flight is waited for or taken over, and until it has ended its sums
//     are not read, nor the registers of its factor written;
//   - a stage is released once, after its readers have ended, and its tiles are not read later;
//   - the same goes for the tiles of a Stash, until their buffer's next use;
//   - a turn that is taken is passed.
//
// It walks the code with a state (state.go), and again if some loop's end promises less than its start did.
// The multiplier's stages are checked likewise.
func Paths(k plan.Kernel) error {
	if role := k.Multiplier(); role != nil {
		if err := pathsThrough(k, plan.CodeOf(role)); err != nil {
			return err
		}
	}
	return pathsThrough(k, k.Code())
}

func pathsThrough(k plan.Kernel, code *ir.Region) error {
	w := &walker{Kernel: k, users: ir.Uses(k.Func), banks: plan.BanksOf(code), lastUser: lastUsers(code), starts: map[*ir.Op]*state{}}
	w.owners = w.banks.Products(code)
	for w.again = true; w.again; {
		w.again, w.exits = false, map[*ir.Op]*state{}
		if err := w.region(code, newState()); err != nil {
			return err
		}
	}
	return nil
}

type walker struct {
	plan.Kernel
	users    map[*ir.Value][]*ir.Op
	banks    plan.Banks
	owners   map[*ir.Value]*ir.Op // a product of each bank
	lastUser map[*ir.Value]*ir.Op
	starts   map[*ir.Op]*state // of a trip of each loop
	exits    map[*ir.Op]*state // after each Block, If and Loop
	again    bool
}

// lastUsers finds, for each token, the last Op of its own region that makes it or has a use of it.
func lastUsers(code *ir.Region) map[*ir.Value]*ir.Op {
	last := map[*ir.Value]*ir.Op{}
	note := func(op *ir.Op, values []*ir.Value) {
		for _, v := range values {
			if user := op; v.Type.Storage == ir.InFlight {
				for user.Parent != v.Home() {
					user = user.Owner()
				}
				last[v] = user
			}
		}
	}
	for op := range code.Code() {
		note(op, op.Args)
		note(op, op.Results)
		for _, r := range op.Controlled() {
			note(r.Ops[0], r.Params)
		}
	}
	return last
}

// region follows r from the state s, which it takes for its own.
func (w *walker) region(r *ir.Region, s *state) (err error) {
	for _, op := range r.Ops {
		switch {
		case op.Code.Terminates() && op.Target != nil:
			return w.jump(op, s)
		case op.Code.Terminates() || op.AlwaysFaults():
			return leave(op, s)
		case op.Code == ir.Check && !op.Args[0].IsInt(1):
			err = leave(op, s)
		case len(op.Controlled()) > 0:
			s, err = w.control(op, s)
		default:
			err = w.step(op, s)
		}
		if err != nil || s == nil {
			return err
		}
		if !s.forget(func(v *ir.Value) bool { return w.lastUser[v] == op || w.lastUser[v].Inside(op) }) {
			return broken(op, "a product is still running, and nothing can wait for it")
		}
	}
	return nil
}

// control returns the state after a Block, If or Loop, or nil if no path gets there.
func (w *walker) control(op *ir.Op, s *state) (*state, error) {
	if op.Code == ir.Loop {
		if _, err := arrive(op, s, w.starts, op); err != nil {
			return nil, err
		}
		s = w.starts[op]
	}
	for _, r := range op.Regions {
		if err := w.region(r, s.clone()); err != nil {
			return nil, err
		}
	}
	return w.exits[op], nil
}

func (w *walker) jump(op *ir.Op, s *state) error {
	if op.Code == ir.Exit {
		_, err := arrive(op, s, w.exits, op.Target)
		return err
	}
	weakened, err := arrive(op, s, w.starts, op.Target)
	w.again = w.again || weakened
	return err
}

// arrive merges the state at a Loop or a jump into that of the place where it leads, and reports whether that changed.
func arrive(op *ir.Op, from *state, states map[*ir.Op]*state, target *ir.Op) (changed bool, err error) {
	for v, to := range op.Flows {
		if v != to && from.overwrites(to) {
			return false, broken(op, "it writes the factor of a product that is still running")
		}
	}
	// A token that is replaced shares its registers with the new one, and so was settled when that started.
	from.forget(func(v *ir.Value) bool { return slices.Contains(op.Destinations(), v) && !slices.Contains(op.Args, v) })
	s, known := from.passedOn(op), states[target]
	switch {
	case len(s.held) < len(from.held):
		return false, broken(op, "it replaces a stage that is not released")
	case known == nil:
		states[target] = s
		return false, nil
	case !maps.Equal(s.held, known.held):
		return false, broken(op, "other stages are held than on another path to the same place")
	case s.turn != known.turn:
		return false, broken(op, "the turn is held on only some paths to the same place")
	}
	before := known.clone()
	for _, pair := range [][2]*state{{s, known}, {known, s}} {
		if !pair[0].forget(func(v *ir.Value) bool { _, both := pair[1].tokens[v]; return !both }) {
			return false, broken(op, "a product is running on only some paths to the same place")
		}
	}
	known.merge(s)
	return !known.equal(before), nil
}

// leave checks that nothing is under way where the block ends.
func leave(op *ir.Op, s *state) error {
	for _, t := range s.tokens {
		if t.age != ended {
			return broken(op, "the block ends while a product is running")
		}
	}
	if len(s.held) > 0 {
		return broken(op, "the block ends before a stage is released")
	} else if s.turn {
		return broken(op, "the block ends before the turn is passed")
	}
	return nil
}
