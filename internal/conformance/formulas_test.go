package conformance

import (
	"iter"
	"math/bits"

	"github.com/gotile/gotile/tile"
)

// This file holds the formulas of the scalar suite.

type stepped[T int | int32 | int8] struct{}

func (stepped[T]) eval(in row) row {
	a, b, step := T(in[0]), T(in[1]), T(in[2])
	trips, s := 0, 0
	if step < 0 {
		for i := a; i > b; i += step {
			trips, s = trips+1, s+int(i)
		}
	} else if step > 0 {
		for i := a; i < b; i += step {
			trips, s = trips+1, s+int(i)
		}
	}
	return row{trips, s}
}

type rotation struct{}

func (rotation) eval(in row) row {
	a, b, c := 2, 5, -1
	for range in[0] {
		a, b, c = b, a+b, a
	}
	return row{a, b, c}
}

type labels struct{}

func (l labels) eval(in row) row { return row{l.sum(4, in[0]), l.sum(in[1], in[0])} }

func (labels) sum(n, stop int) (s int) {
outer:
	for i := range n {
		for j := range n {
			if j > i {
				continue outer
			}
			if j == 1 {
				continue
			}
			if 4*i+j >= stop {
				break outer
			}
			s += 10*i + j
		}
	}
	return s
}

type search struct{ n, last int }

func (s *search) see(v int) {
	if v%2 == 0 {
		s.last = v
	}
	s.n++
}

func firstAbove(x [5]int, k int) int {
	for i, v := range x {
		if v > k {
			return i
		}
	}
	return -1
}

func (search) eval(in row) row {
	x := [5]int{3, 8, 5, 12, 7 + in[1]}
	var s search
	for _, v := range x {
		s.see(v)
	}
	return row{firstAbove(x, in[0]), s.n, s.last}
}

type division[T tile.Integer] struct{}

func (division[T]) eval(in row) row {
	x, y := T(in[0]), T(in[1])
	return row{int(x / y), int(x % y), int(x >> 1)}
}

type constantDivisors[T tile.Integer] struct{}

func (constantDivisors[T]) eval(in row) row {
	x := T(in[0])
	//lint:ignore SA4028 the compiler must get it right too
	return row{int(x/2)*100 + int(x%2), int(x/8)*100 + int(x%8), int(x/7)*100 + int(x%7), int(x/1 - x%1 - x + x/100)}
}

type negativeDivisors[T int | int32] struct{}

func (negativeDivisors[T]) eval(in row) row {
	x := T(in[0])
	return row{int(x / -2), int(x % -2), int(x / -1), int(x / -10)}
}

// shiftsOf shifts by a count of another type, and by one that is known to be small but may pass the width.
type shiftsOf[T tile.Integer, Count uint8 | uint16 | uint32] struct{}

func (shiftsOf[T, Count]) eval(in row) row {
	x, n := T(in[0]), Count(in[1])
	return row{int(x << n), int(x >> n), int(x << (n % 70)), int(x >> (n % 70))}
}

// wrappingOf goes on with results that have wrapped, where a wider register would show.
type wrappingOf[T tile.Integer] struct{}

func (wrappingOf[T]) eval(in row) (out row) {
	x, y := T(in[0]), T(in[1])
	out = row{int((x + y) / 2), int(x * y >> 1), int((x - y) / 3)}
	if y+1 < y || -x == x {
		out[3] = 1
	}
	return out
}

type shifts struct{}

func (shifts) eval(in row) row {
	k := uint64(in[0])
	return row{int(int32(1) << k), int(int32(-8) >> k), int(uint32(0x80000000) >> k), in[1]<<k ^ in[2]>>k ^ int(int8(in[3])>>uint8(k))}
}

type wrapping struct{}

func (wrapping) eval(in row) (out row) {
	a, b, c := int32(in[0]), int8(in[1]), uint8(in[2])
	if a+1 > a {
		out[1] = 1
	}
	out[0], out[2], out[3] = int(a+1), int((b+b)/2), int((c+c)>>1)
	return out
}

type closures struct{}

func counter(n int) func(int) int { return func(by int) int { n += by; return n } }

func power(x, n int) int {
	if n == 0 {
		return 1
	}
	return x * power(x, n-1)
}

func (closures) eval(in row) (out row) {
	up, down := counter(in[0]), counter(in[1])
	for i := 0; i < in[2]; i++ {
		skip := func() { i++ }
		if up(i)%3 == 0 {
			skip()
		}
		down(-i)
	}
	out[0], out[1] = up(0), down(0)
	out[2] = power(in[3], 5)
	return out
}

type iterators struct{}

func multiples(step, below int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := 0; i*step < below; i++ {
			if !yield(i, i*step) {
				return
			}
		}
	}
}

func (iterators) eval(in row) (out row) {
outer:
	for i, x := range multiples(in[0]+1, 30) {
		for _, y := range multiples(3, x) {
			switch {
			case y == in[1]:
				continue outer
			case x+y == 4*in[2]:
				break outer
			case x*y == 6*in[3]+6:
				return row{-1, x, y}
			}
			out[i%4] += y
		}
	}
	return out
}

type pointers struct{}

func (pointers) eval(in row) (out row) {
	var cells [5]struct{ a, b int16 }
	for _, v := range in {
		p := &cells[v%5]
		p.a, p.b = p.b+int16(v), p.a-1
	}
	saved := cells
	cells[in[0]%5].b = 99
	for i := range out {
		out[i] = int(cells[i].b)*1000 + int(saved[i+1].a)
	}
	if saved == cells {
		out[0] = -1
	}
	return out
}

type switches struct{}

func (switches) eval(in row) (out row) {
	for i, v := range in {
		switch v {
		case 0, 1:
			out[i]++
			fallthrough
		default:
			out[i] += 10
			if v < 0 {
				break
			}
			out[i] += 100
		case in[0] + 1:
			continue
		}
		if v != 0 && 12/v > 3 || v == 5 {
			out[i] = -out[i]
		}
	}
	return out
}

type bitCounts struct{}

func (bitCounts) eval(in row) row {
	x, y := uint64(in[0]), uint64(in[1])
	hi, lo := bits.Mul64(x, y)
	sum, carry := bits.Add64(x, y, 1)
	return row{
		bits.OnesCount64(x) + 100*bits.LeadingZeros32(uint32(x)) + 10000*bits.TrailingZeros16(uint16(y<<8)) + 1000000*bits.Len8(uint8(y)),
		int(hi ^ lo), int(sum + carry<<7),
		int(bits.RotateLeft64(x, in[2]) ^ bits.Reverse64(y) ^ uint64(bits.ReverseBytes32(uint32(x)))),
	}
}

type philox struct{}

func (philox) eval(in row) row {
	v := tile.Random(uint64(in[0]), uint64(in[1]))
	return row{int(v[0]), int(v[1]), int(v[2]), int(v[3])}
}
