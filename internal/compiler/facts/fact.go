package facts

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/internal/ir"
)

// Fact bounds an integer, Bool or Ptr, or all elements of a tile of those. It
// reads the value as an int64, so a U64 from 2⁶³ up counts as negative.
type Fact struct {
	Lo, Hi int64
	Bits   uint64 // those that may be set
}

var anything = Fact{math.MinInt64, math.MaxInt64, math.MaxUint64}

// Exactly returns the Fact that holds of n alone.
func Exactly(n int64) Fact { return Fact{n, n, uint64(n)} }

// truth returns the Fact of a Bool with the given value.
func truth(value bool) Fact {
	if value {
		return Exactly(1)
	}
	return Exactly(0)
}

func between(lo, hi int64) Fact { return Fact{lo, hi, math.MaxUint64}.tight() }

func multipleOf(n int64) Fact { return Fact{math.MinInt64, math.MaxInt64, -uint64(max(n, 1))} }

// Any returns the Fact that holds of every value of kind k.
func Any(k ir.Kind) Fact {
	switch {
	case k == ir.Bool:
		return Fact{0, 1, 1}
	case !k.IsInt() || k.Size() == 8:
		return anything
	}
	least, greatest := k.Limits()
	return between(least, int64(greatest))
}

// Exact reports whether only one value is possible.
func (f Fact) Exact() bool { return f.Lo == f.Hi }

// Natural reports whether the value is not negative.
func (f Fact) Natural() bool { return f.Lo >= 0 }

// Fits reports whether a Convert to the integer kind k keeps the value.
func (f Fact) Fits(k ir.Kind) bool { return f.inRange(Any(k)) }

// Multiple returns the largest power of two, up to 2⁶², that divides the value.
func (f Fact) Multiple() int64 { return 1 << min(f.zeros(), 62) }

func (f Fact) zeros() int { return bits.TrailingZeros64(f.Bits) }

func (f Fact) inRange(g Fact) bool { return g.Lo <= f.Lo && f.Hi <= g.Hi }

func (f Fact) implies(g Fact) bool { return f.inRange(g) && f.Bits&^g.Bits == 0 }

// tight lets the range and the bits inform each other.
func (f Fact) tight() Fact {
	t := f
	if int64(t.Bits) >= 0 {
		t.Lo, t.Hi = max(t.Lo, 0), min(t.Hi, int64(t.Bits))
	}
	if below := f.Multiple() - 1; t.Lo <= math.MaxInt64-below {
		t.Lo, t.Hi = (t.Lo+below)&^below, t.Hi&^below
	}
	switch {
	case t.Lo > t.Hi: // in code that never runs
		return f
	case t.Exact():
		t.Bits = uint64(t.Lo)
	case t.Natural():
		t.Bits &= 1<<bits.Len64(uint64(t.Hi)) - 1
	}
	return t
}

// or is what holds if either does.
func (f Fact) or(g Fact) Fact { return Fact{min(f.Lo, g.Lo), max(f.Hi, g.Hi), f.Bits | g.Bits} }

// and is what holds if both do. Where they conflict, which is in code that never runs, it is f.
func (f Fact) and(g Fact) Fact {
	if both := (Fact{max(f.Lo, g.Lo), min(f.Hi, g.Hi), f.Bits & g.Bits}); both.Lo <= both.Hi {
		return both.tight()
	}
	return f
}

// without is what holds if the value is not n.
func (f Fact) without(n int64) Fact {
	switch {
	case f.Exact():
	case n == f.Lo:
		f.Lo++
	case n == f.Hi:
		f.Hi--
	}
	return f
}

// wrap is what holds after the value is cut to kind k.
func (f Fact) wrap(k ir.Kind) Fact {
	if f.Fits(k) {
		return f.tight()
	}
	all, spare := Any(k), 64-k.Width()
	if k.IsSigned() {
		all.Bits = uint64(int64(f.Bits<<spare) >> spare)
	} else {
		all.Bits &= f.Bits
	}
	return all.tight()
}
