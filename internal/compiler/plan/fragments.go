package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// bitsOf returns the bits of an axis from lo up to hi. Those past a short axis
// are zero: the instruction then computes copies.
func bitsOf(shape linear.Shape, axis, lo, hi int) linear.Map {
	m := make(linear.Map, hi)
	copy(m, shape.Axis(axis))
	return m[lo:]
}

// sumsFragment is the 16×8 piece of sums that tensor cores give a warp.
func sumsFragment(shape linear.Shape, warps linear.Map) linear.Layout {
	return linear.Layout{
		Register: slices.Concat(bitsOf(shape, 1, 0, 1), bitsOf(shape, 0, 3, 4)).Without(0),
		Lane:     slices.Concat(bitsOf(shape, 1, 1, 3), bitsOf(shape, 0, 0, 3)),
		Warp:     warps,
	}.Filled(uint32(shape.Indices() - 1))
}

// ThreeGroups is the warps of three warpgroups: the one size of a role that is no power of two.
const ThreeGroups = 12

// InThirds reports whether three warpgroups can share the rows of some sums evenly.
func InThirds(shape linear.Shape) bool { return shape[0]%(3*64) == 0 && len(shape.Odd(0)) == 2 }

// WarpgroupSums gives each warpgroup 64 rows while there are rows, and then columns. None of them is padding.
func WarpgroupSums(shape linear.Shape, warps int) linear.Layout {
	return sumsInRows(shape, shape.Even(0)[4:], warps)
}

// sumsInRows deals the given bits of the rows to warps in their order, and then those of the columns.
func sumsInRows(shape linear.Shape, rows linear.Map, warps int) linear.Layout {
	columns := shape.Even(1)[min(4, len(shape.Even(1))):]
	if warps == ThreeGroups && InThirds(shape) {
		return sumsFragment(shape, slices.Concat(rows[:2], shape.Odd(0)))
	}
	slices.Reverse(columns)
	return sumsFragment(shape, linear.ToWarps(slices.Concat(rows, columns), warps))
}

// WarpSums gives each warp a box of sums: as square as can be, which needs the
// fewest factors, or of whole rows.
func WarpSums(shape linear.Shape, warps int, wholeRows bool) linear.Layout {
	// spare lists the bits past those of one instruction, as warps take them: the top first, unless that would deal padding unevenly.
	spare := func(axis, taken int) linear.Map {
		bits := shape.Axis(axis)[min(taken, len(shape.Axis(axis))):]
		if len(shape.Odd(axis)) == 0 {
			slices.Reverse(bits)
		}
		return bits
	}
	rows, columns := spare(0, 4), spare(1, 3)
	bits := make(linear.Map, linear.Log2(linear.Floor(warps)))
	for i := range bits {
		switch {
		case len(rows) > 0 && (wholeRows || len(rows)+1 >= len(columns)):
			bits[i], rows = rows[0], rows[1:]
		case len(columns) > 0:
			bits[i], columns = columns[0], columns[1:]
		}
	}
	slices.Sort(bits)
	return sumsFragment(shape, linear.ToWarps(bits, warps))
}

// Fragments is the layout in which tensor cores take a factor from registers:
// A if outer is 0, B if it is 1. The first registers are those of one instruction.
func Fragments(shape linear.Shape, size, outer int, sums linear.Layout) linear.Layout {
	k, word := shape.Axis(1-outer), WordBits(size)
	l := linear.Layout{
		Register: slices.Clone(k[:word]),
		Lane:     slices.Concat(k[word:word+2], bitsOf(shape, outer, 0, 3)),
	}
	if outer == 0 {
		l.Register = append(l.Register, bitsOf(shape, 0, 3, 4).Without(0)...)
	}
	l.Register = append(l.Register, k[word+2])
	l.Warp = sums.Warp.Then(SumsToFactor(sums, shape, outer))
	return l.Filled(uint32(shape.Indices() - 1))
}

// scaleFragments is the layout in which mma.sync takes the block scales of A, if outer is 0, or of B.
// Of each four lanes, the first two give those of two rows of A, and the first those of a column of B.
func scaleFragments(shape linear.Shape, outer int, sums linear.Layout) linear.Layout {
	lanes := slices.Concat(linear.Map{0, 0}, bitsOf(shape, outer, 0, 3))
	if outer == 0 {
		lanes[0] = shape.Axis(0).Apply(8)
	}
	l := linear.Layout{Register: shape.Axis(1 - outer), Lane: lanes, Warp: sums.Warp.Then(SumsToFactor(sums, shape, outer))}
	return l.Filled(uint32(shape.Indices() - 1))
}

// SumsToFactor maps the index of a sum to that of the first element of its row of A, or column of B.
func SumsToFactor(sums linear.Layout, factor linear.Shape, outer int) linear.Map {
	all := int(sums.Register.Mask()|sums.Threads().Mask()) + 1
	other := all / linear.Ceil(factor[outer])
	shape := linear.Shape{other, other}
	shape[outer] = factor[outer]
	return shape.Coordinate(outer).Then(factor.Axis(outer))
}

// WordBits is the logarithm of the elements of a factor that share a register.
func WordBits(size int) int { return linear.Log2(max(1, 4/size)) }

// Squares gives each thread a box of a matrix, of up to so many elements, that is as square as can be.
func Squares(shape linear.Shape, inner, elements, warps int) linear.Layout {
	first, second := shape.Axis(inner), shape.Axis(1-inner)
	var order linear.Map
	for i := range max(len(first), len(second)) {
		order = append(order, first.Apply(1<<i), second.Apply(1<<i))
	}
	return linear.Blocked(order.Without(0), min(elements, shape.Indices()/(warps*linear.Lanes)), warps)
}

// FactorLayout is the layout in which the threads of a planned product need its i-th operand: a factor, or its scales.
func FactorLayout(mma *ir.Op, i int) linear.Layout {
	t := mma.Args[i].Type
	if i > 2 && InTensorMemory(mma) {
		return PacketLayout(t.Shape(), i-3, mma.Result().Type.Layout().Warp.Size())
	} else if i > 2 {
		return scaleFragments(t.Shape(), i-3, mma.Result().Type.Layout())
	}
	return Fragments(t.Shape(), t.Kind.Size(), i, mma.Result().Type.Layout())
}

// IsWarpwise reports whether op is a product by mma.sync.
func IsWarpwise(op *ir.Op) bool { return ir.Attr[ir.MMAAttr](op).Unit == ir.Warpwise }

// IsAsync reports whether op is a product that goes on while its warps do other things.
func IsAsync(op *ir.Op) bool {
	return ir.Attr[ir.MMAAttr](op).Unit == ir.Warpgroupwise || InTensorMemory(op)
}
