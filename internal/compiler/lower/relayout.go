package lower

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

func (l *lowerer) relayout(op *ir.Op) {
	from, to := op.Args[0], op.Result().Type.Layout()
	if plan.IsShared(from) {
		b := slabsAt(l.scalar(from), from.Type.Slabs())
		f, dealt := l.readDealtBytes(to, from.Kind(), b)
		if !dealt {
			f = l.readShared(to, from.Kind(), b, true)
		}
		l.define(op, f.registers)
	} else if f := l.fragment(from); f.layout.SameThreads(to) {
		l.define(op, f.along(to.Register, 0))
	} else if plan.HandsOut(op) {
		l.define(op, l.fromLanes(from.Type.Shape(), f, to))
	} else if plan.Shuffles(op) {
		l.define(op, l.trade(f, to))
	} else {
		l.define(op, l.exchange(from.Type.Shape(), f, to, 0))
	}
}

// trade makes a move for which plan.Shuffles holds. A lane has words for two others, which the index bit that leaves
// its registers tells apart, and needs words from two, by the bit that comes. In turn t, those two bits differ by t.
func (l *lowerer) trade(from fragment, to linear.Layout) values {
	k := from.registers[0].Kind()
	leaves, comes := to.Lane.Without(from.layout.Lane.Mask())[0], from.layout.Lane.Without(to.Lane.Mask())[0]
	isSet := func(lanes linear.Map, bit uint32) *ir.Value {
		return l.Not(l.is(l.masked(l.lane, int(lanes.Preimage(bit))), 0))
	}
	sendsHigh, getsHigh := isSet(from.layout.Lane, comes), isSet(to.Lane, leaves)
	source := l.apply(each(linear.LaneBits, func(i int) uint32 {
		if to.Lane[i] == leaves {
			return from.layout.Lane.Preimage(comes)
		}
		return from.layout.Lane.Preimage(to.Lane[i])
	}), l.lane)

	stay := to.Register.Without(comes)
	word, result := stay[:plan.WordBits(k.Size())], emptyFragment(to)
	pair := to.Register.Without(^(word.Mask() | comes)) // the elements of two words, as they end up
	for _, first := range images(stay[len(word):]) {
		var own, got [2]*ir.Value
		for high := range own {
			own[high] = l.Bitcast(ir.U32, l.pack(from.along(word, first|leaves*uint32(high)))[0])
		}
		for t := range got {
			lane := l.Xor(source, l.u32(t*int(from.layout.Lane.Preimage(comes))))
			got[t] = l.shuffle(nvptx.AtLane, l.Select(sendsHigh, own[1-t], own[t]), lane, l.u32(nvptx.AllLanes))
		}
		result.put(pair, first, l.unpack(k, each(2, func(i int) *ir.Value {
			selector, kind := 0, ir.U32
			for b := range 4 {
				element := slices.Concat(word, linear.Map{comes}).Preimage(pair.Apply(uint32((4*i + b) / k.Size())))
				selector |= (int(element)*k.Size() + b%k.Size()) << (4 * b)
			}
			if k.Size() == 4 {
				kind = k
			}
			return l.Bitcast(kind, l.PickBytesBy(got[0], got[1], l.Select(getsHigh, l.u32(selector^0x4444), l.u32(selector))))
		})))
	}
	return result.registers
}

// fromLanes fetches each element from the lane of the warp that has it. Where threads
// want different registers of that lane, all fetch each of those, and keep one.
func (l *lowerer) fromLanes(shape linear.Shape, from fragment, to linear.Layout) values {
	bits := shape.Identity()
	laneOf := linear.Map(each(len(bits), func(i int) uint32 { return from.layout.Lane.Preimage(bits[i]) }))
	return each(to.Register.Size(), func(r int) *ir.Value {
		index := to.Register.Apply(uint32(r))
		lane := l.Xor(l.threadPart(to, laneOf), l.u32(int(laneOf.Apply(index))))
		var fetch func(index uint32, open linear.Map) *ir.Value
		fetch = func(index uint32, open linear.Map) *ir.Value {
			if len(open) == 0 {
				return l.shuffle(nvptx.AtLane, from.at(index), lane, l.u32(nvptx.AllLanes))
			}
			return l.Select(l.hasBit(to, r, open[0]), fetch(index|open[0], open[1:]), fetch(index, open[1:]))
		}
		return fetch(index, from.layout.Register.Without(to.Register.Mask()))
	})
}

// exchange passes a tile through scratch, in as many rounds as it takes. Each
// register of the result gets the element whose index differs from its own by flip.
func (l *lowerer) exchange(shape linear.Shape, from fragment, to linear.Layout, flip uint32) values {
	return l.exchangeAcross(shape, from, to, flip, l.u32(int(flip)))
}

// exchangeAcross is exchange with a flip that is known only to lie within the mask flips.
func (l *lowerer) exchangeAcross(shape linear.Shape, from fragment, to linear.Layout, flips uint32, flip *ir.Value) values {
	k, all := from.registers[0].Kind(), to.Register.Mask()|to.Threads().Mask()
	// Rounds are best told apart by registers, so that every thread works in each.
	common := from.layout.Register.Mask() & to.Register.Mask()
	either := (from.layout.Register.Mask() | to.Register.Mask()) &^ common
	candidates := slices.Concat(linear.Bits(all&^common&^either), linear.Bits(either), linear.Bits(common)).Without(flips)
	extra := max(0, bits.OnesCount32(all)-(bits.Len(uint(l.scratch.Bytes/k.Size()))-1))
	rounds := candidates[len(candidates)-extra:]
	mask := rounds.Mask()

	written, read := from.layout.Without(mask), to.Without(mask)
	offsets := linear.Exchange(written, read, 1<<bits.Len32(all), k.Size())
	result := fragment{to, l.zeros(k, to.Register.Size())}
	for _, round := range shape.Held(rounds) {
		inRound := func(layout linear.Layout) *ir.Value {
			threads := layout.Threads()
			return l.is(l.masked(l.thread, int(threads.Preimage(mask))), int(threads.Preimage(round)))
		}
		b := buffer{base: l.takeScratch(k.Size() << (bits.OnesCount32(all) - extra)), shape: shape, offsets: offsets, first: round}
		l.writeShared(fragment{written, from.along(written.Register, round)}, b, l.And(l.owns(from.layout), inRound(from.layout)))
		l.publishScratch()
		b.flip, b.flips = l.masked(flip, int(flips)), flips
		result.put(read.Register, round, l.either(inRound(to),
			func() values { return l.readShared(read, k, b, to.Lane.Mask()&mask == 0).registers },
			func() values { return result.along(read.Register, round) }))
	}
	return result.registers
}
