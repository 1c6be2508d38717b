package arrays

import "github.com/gotile/gotile/tile"

// Order is the direction of a sort. Equal elements keep their order in both.
type Order bool

const (
	// Ascending is the order of slices.Sort, which starts with any NaN.
	Ascending Order = false
	// Descending ends with any NaN.
	Descending Order = true
)

// word is the bits of a number. Numbers of one size are sorted by the same kernels.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// A ranking maps the bits of numbers to unsigned keys that rise in the order that is wanted.
type ranking[W word] struct {
	sign     W `tile:"const"` // the sign bit, if there is one
	infinity W `tile:"const"` // the greatest magnitude of a float that is no NaN; 0 for integers
	ignored  W `tile:"const"` // the bits that do not count in the value
	flip     W // all ones, to descend
}

func rankingOf[W word, T tile.Number](order Order) (r ranking[W]) {
	if isSigned[T]() {
		r.sign = ^(^W(0) >> 1)
	}
	if isFloat[T]() {
		r.infinity = tile.Bitcast[W](restoring[float64, T]{}.Apply(infinity()))
	}
	if _, isTF32 := any((*T)(nil)).(*tile.TF32); isTF32 {
		r.ignored = tile.Convert[W](1<<13 - 1)
	}
	if order == Descending {
		r.flip = ^W(0)
	}
	return r
}

// Apply gives 0 and -0 one key, and all NaNs the least.
func (r ranking[W]) Apply(bits W) W {
	bits &^= r.ignored
	key, magnitude := bits^r.sign, bits&^r.sign
	if r.infinity != 0 {
		if bits >= r.sign {
			key = r.sign - magnitude
		}
		if magnitude > r.infinity {
			key = 0
		}
	}
	return key ^ r.flip
}
