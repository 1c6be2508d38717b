package lower

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// buffer is a tile in shared memory. What is asked for by an index lies at base + offsets(index ^ first ^ flip), less the gaps.
// Padding is not there.
type buffer struct {
	base    *ir.Value
	shape   linear.Shape
	offsets linear.Map
	gaps    linear.Gaps
	first   uint32
	flip    *ir.Value // or nil
	flips   uint32    // the bits that flip may have
	loop    *ir.Op    // if set, one that reads it so often that threads keep their offsets
}

func slabsAt(base *ir.Value, s linear.Slabs) buffer {
	return buffer{base: base, shape: s.Shape, offsets: s.Offsets(), gaps: s.Gaps()}
}

// route is how a warp moves its registers to or from a buffer.
type route struct {
	matrices, transposed bool          // by ldmatrix or stmatrix, not by ld and st
	run                  linear.Map    // the elements that one instruction moves
	rest                 linear.Map    // the first element of each instruction
	places               linear.Layout // each thread gives the address of its element in this
}

// routeOf finds the widest instruction that suits a layout, and moves either elements or padding.
func routeOf(layout linear.Layout, b buffer, size int, matrices bool) route {
	all, odd := slices.Concat(layout.Register, layout.Threads(), linear.Bits(b.flips)), b.shape.OddBits()
	// leads reports whether the given index bits, and no others, step through the first bytes of a row.
	leads := func(bits ...uint32) bool {
		others := all.Without(linear.Map(bits).Mask()).Then(b.offsets).Mask() | b.offsets.Apply(b.first)
		for i, bit := range bits {
			if b.offsets.Apply(bit) != uint32(size<<i) || bit&(odd|b.flips) != 0 {
				return false
			}
		}
		return others&uint32(size<<len(bits)-1) == 0
	}
	var vector linear.Map
	for size<<len(vector) < 16 {
		next := slices.IndexFunc(layout.Register, func(bit uint32) bool { return leads(append(slices.Clone(vector), bit)...) })
		if next < 0 {
			break
		}
		vector = append(vector, layout.Register[next])
	}
	// A matrix is 8 rows of 16 bytes. Up to 4 move at once, and each lane names a row.
	matrix := func(word, rows linear.Map, transposed bool) route {
		more := layout.Register.Without(word.Mask() | odd)
		more = more[:min(2, len(more))]
		places := linear.Layout{Lane: make(linear.Map, linear.LaneBits), Warp: layout.Warp}
		copy(places.Lane, slices.Concat(rows, more))
		return route{true, transposed, slices.Concat(word, more), layout.Register.Without(word.Mask() | more.Mask()), places}
	}
	lanes := layout.Lane
	switch matrices = matrices && lanes.Mask()&odd == 0; {
	case matrices && size<<len(vector) == 4 && leads(slices.Concat(vector, lanes[:2])...):
		return matrix(vector, lanes[2:], false)
	case matrices && size == 2 && len(layout.Register) > 0 && layout.Register[0]&odd == 0 && leads(lanes[2:]...):
		return matrix(layout.Register[:1], slices.Concat(layout.Register[:1], lanes[:2]), true)
	case matrices && size == 1 && len(vector) == 1 && len(layout.Register.Without(vector[0]|odd)) > 0 && leads(slices.Concat(vector, lanes[2:])...):
		row := layout.Register.Without(vector[0] | odd)[:1] // pairs of bytes are transposed as one
		return matrix(slices.Concat(vector, row), slices.Concat(row, lanes[:2]), true)
	}
	return route{false, false, vector, layout.Register.Without(vector.Mask()), layout}
}

// addresses returns the address for each instruction of a route.
func (l *lowerer) addresses(r route, b buffer) values {
	own, mask := l.threadPart(r.places, b.offsets), slices.Concat(r.places.Threads(), linear.Bits(b.flips)).Then(b.offsets).Mask()
	if b.loop != nil {
		own = l.keptPart(r.places.Threads().Then(b.offsets), b.loop)
	}
	if b.flip != nil {
		own = l.Xor(own, l.apply(linear.Identity(b.offsets.Size()).Keep(b.flips).Then(b.offsets), b.flip))
	}
	firsts := images(r.rest)
	return each(len(firsts), func(i int) *ir.Value { return l.displaced(b, own, mask, b.offsets.Apply(firsts[i]^b.first)) })
}

// keptPart is m(thread), worked out before a loop. A shuffle hides how, or ptxas would save
// a register by doing so again in each trip, while the tensor cores wait for their factors.
func (l *lowerer) keptPart(m linear.Map, loop *ir.Op) *ir.Value {
	key := keptKey{loop, fmt.Sprint(m)}
	if l.kept[key] == nil {
		here := l.Builder.Builder
		l.Before(l.targets[loop], func(b *ir.Builder) {
			l.Builder.Builder = b
			l.kept[key] = l.shuffle(nvptx.AtLane, l.apply(m, l.thread), l.lane, l.u32(nvptx.AllLanes))
		})
		l.Builder.Builder = here
	}
	return l.kept[key]
}

type keptKey struct {
	loop *ir.Op
	m    string
}

// displaced returns the address of the offset own ^ offset, where own has no bits outside mask.
// The other bits of offset are added last, so that they become a displacement.
func (l *lowerer) displaced(b buffer, own *ir.Value, mask, offset uint32) *ir.Value {
	own = l.Xor(own, l.u32(int(offset&mask)))
	if b.gaps.Close(mask) != int(mask) {
		own = l.Sub(own, l.times(l.Shr(own, linear.Log2(b.gaps.Period)), b.gaps.Bytes))
	}
	return l.plus(l.Add(b.base, own), b.gaps.Close(offset&^mask))
}

// movesElements reports whether the i-th instruction of a route moves no padding for this thread.
func (l *lowerer) movesElements(r route, b buffer, i int) *ir.Value {
	first := r.rest.Apply(uint32(i)) ^ b.first
	if b.flips&b.shape.OddBits() == 0 {
		return l.holds(b.shape, r.places, first)
	}
	return l.inside(b.shape, l.Xor(l.apply(r.places.Threads(), l.thread), b.flip), r.places.Threads().Mask()|b.flips, first)
}

// readShared loads a tile. With wholeWarps, all lanes of a warp get here together.
func (l *lowerer) readShared(layout linear.Layout, k ir.Kind, b buffer, wholeWarps bool) fragment {
	f, r := fragment{layout, l.zeros(k, layout.Register.Size())}, routeOf(layout, b, k.Size(), wholeWarps)
	for i, address := range l.addresses(r, b) {
		wanted := l.movesElements(r, b, i)
		if wanted.IsInt(0) {
			continue
		}
		address = l.Select(wanted, address, b.base) // the first elements stand in for padding
		var words values
		if word, n := wordsOf(k, r.run.Size()); r.matrices {
			words = l.LoadMatrices(word, n, r.transposed, address)
		} else {
			words = l.ld(nvptx.Shared, k, r.run.Size(), address, l.Bool(true), nil)
		}
		f.put(r.run, r.rest.Apply(uint32(i)), l.unpack(k, words))
	}
	return f
}

// writeShared stores a tile from the threads in which cond holds. That must be
// all lanes of a warp or none, unless some lanes hold copies.
func (l *lowerer) writeShared(f fragment, b buffer, cond *ir.Value) {
	r := routeOf(f.layout, b, f.registers[0].Kind().Size(), l.Target.Has(target.StoreMatrix) && l.span == 1 && f.layout.Lane.Kernel() == 0)
	l.when(cond, func() {
		for i, address := range l.addresses(r, b) {
			elements := f.along(r.run, r.rest.Apply(uint32(i)))
			l.when(l.movesElements(r, b, i), func() {
				if r.matrices {
					l.StoreMatrices(r.transposed, address, l.pack(elements))
				} else {
					l.stShared(address, elements...)
				}
			})
		}
	})
}
