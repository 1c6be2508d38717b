package verify

import (
	"cmp"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// step applies an Op that is not control flow.
func (w *walker) step(op *ir.Op, s *state) error {
	for _, apply := range []func(*ir.Op, *state) error{w.products, readShared, fillShared, w.turns} {
		if err := apply(op, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) products(op *ir.Op, s *state) error {
	async := plan.IsAsync(op)
	if op.Code == ir.Prime && op.Result().Type.Tile {
		return w.start(op, s)
	}
	for i, v := range op.Args {
		if v.Type.Storage != ir.InFlight {
			continue
		} else if op.Code != ir.Wait && !(async && i == 2) {
			return broken(op, "it reads %v, which is in flight", v)
		}
		t, known := s.tokens[v]
		if !known || t.taken && (async || len(w.users[op.Result()]) > 0) {
			return broken(op, "another product may have the registers of %v", v)
		}
	}
	for _, v := range op.Results {
		if async != (v.Type.Storage == ir.InFlight) {
			return broken(op, "only the sums of an asynchronous product are in flight, and those always are")
		} else if s.overwrites(v) {
			return broken(op, "it writes the factor of a product that is still running")
		}
	}
	if op.Code == ir.Wait {
		return wait(op, s)
	} else if async {
		return w.start(op, s)
	}
	return nil
}

func (w *walker) start(mma *ir.Op, s *state) error {
	if err := w.sparesFactors(mma, s); err != nil {
		return err
	}
	for v, t := range s.tokens {
		if w.banks.Of(v) != w.banks.Of(mma.Result()) && !w.takesColumnsOf(mma, v) {
			continue
		} else if v != mma.Args[min(2, len(mma.Args)-1)] && t.age != ended && !t.taken {
			return broken(mma, "it takes the registers of %v, which is still running", v)
		}
		s.tokens[v] = token{t.age, true}
	}
	if mma.Code == ir.Prime {
		s.tokens[mma.Result()] = token{age: ended}
		return nil
	}
	s.setAges(func(a age) age { return a + 1 })
	s.tokens[mma.Result()] = token{}
	if a := mma.Args[0]; !plan.IsShared(a) && plan.InTensorMemory(mma) { // it reads a copy, in its columns
		s.readers[mma.Result()] = 0
	} else if !plan.IsShared(a) { // the MMA itself may pack it into other registers
		s.readers[plan.Holder(a)], s.readers[mma.Result()] = 0, 0
	}
	return nil
}

func wait(op *ir.Op, s *state) error {
	pending := age(ir.Attr[int](op))
	if a := s.tokens[op.Args[0]].age; a < pending {
		return broken(op, "its product may still run: only %d are sure to have started since", a)
	}
	s.setAges(func(a age) age {
		if a >= pending {
			return ended
		}
		return a
	})
	return nil
}

// readShared checks the operands of op that lie in shared memory.
func readShared(op *ir.Op, s *state) error {
	for _, v := range op.Args {
		if !plan.IsShared(v) || op.Code == ir.SharedView {
			continue
		}
		p, async := s.tiles[plan.RootOf(v)], plan.IsAsync(op)
		if p == nil {
			return broken(op, "%v may be gone: its stage is released, or its buffer used again", v)
		} else if async {
			s.readers[p] = 0
		}
		if channel := s.held[p]; channel != nil {
			if c, inPlace := ir.Attr[ir.ChannelAttr](channel), plan.ReadsInPlace(op); inPlace && !c.ReadByProducts || !inPlace && c.TMA && !c.ReadByThreads {
				return broken(op, "the channel of %v does not expect such a reader", v)
			}
		}
	}
	return nil
}

// fillShared follows what gives tiles a place in shared memory, and what takes it away.
func fillShared(op *ir.Op, s *state) error {
	var p place
	switch {
	case op.Code == ir.Consume:
		channel, held := op.Args[0].Def, 0
		for _, c := range s.held {
			if c == channel {
				held++
			}
		}
		if _, again := s.held[op.Result()]; again || held >= ir.ChannelOf(op).Stages {
			return broken(op, "it waits for a stage that the consumer has not released")
		}
		p, s.held[op.Result()] = op.Result(), channel
	case op.Code == ir.Prime && !op.Result().Type.Tile:
		p, s.held[op.Result()] = op.Result(), op.Args[0].Def
	case op.Code == ir.Release:
		if p = op.Args[1]; s.held[p] != op.Args[0].Def {
			return broken(op, "%v is released already, or is of another channel", p)
		}
		delete(s.held, p)
	case op.Code == ir.Stash:
		p = cmp.Or(plan.BufferOf(op), scratch)
	case plan.UsesScratch(op):
		p = scratch
	default:
		return nil
	}
	if !s.vacate(p) {
		return broken(op, "a product may still be reading that shared memory")
	}
	for _, v := range op.Results {
		if plan.IsShared(v) {
			s.tiles[v] = p
		}
	}
	return nil
}

func (w *walker) turns(op *ir.Op, s *state) error {
	switch {
	case op.Code == ir.TakeTurn || op.Code == ir.PassTurn:
		if role := ir.Attr[ir.RoleAttr](w.Consumer()); !role.PingPong || role.Warps < 8 {
			return broken(op, "the role is not warpgroups that take turns")
		} else if s.turn = !s.turn; s.turn != (op.Code == ir.TakeTurn) {
			return broken(op, "turns are taken and passed in pairs")
		}
	case s.turn && (op.Code == ir.Barrier || op.Code == ir.Poll || op.Code == ir.Stash || plan.UsesScratch(op)):
		return broken(op, "it waits for warpgroups that are waiting for their turn")
	}
	return nil
}
