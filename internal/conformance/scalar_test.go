package conformance

import (
	"iter"
	"math"
	"math/bits"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestScalars(t *testing.T) { scalarSuite().test(t) }

// A formula is scalar code, to be tried in every place where scalar code can stand.
type formula interface{ eval(in row) row }

type row = [4]int

type scalars[F formula] struct {
	one
	Place   string `tile:"const"`
	Fixed   [8]row `tile:"const"`
	In, Out tile.Array[row]
	F       F
}

func (k scalars[F]) Run(b tile.Block) {
	switch k.Place {
	case "block":
		for i := range k.In.Len() {
			k.Out.Set(k.F.eval(k.In.At(i)), i)
		}
	case "threads":
		b.Threads(k.In.Len(), func(t tile.Thread) { k.Out.Set(k.F.eval(k.In.At(t.ID())), t.ID()) })
	case "tile":
		put1(k.Out, tile.Map(k.In.Tiled(64).Load(0), func(in row) row { return k.F.eval(in) }))
	case "constants":
		k.fold(0)
	}
}

func (k scalars[F]) fold(i int) {
	if i < len(k.Fixed) {
		k.Out.Set(k.F.eval(k.Fixed[i]), i)
		k.fold(i + 1)
	}
}

// addFormula tries F on the examples, given as input and result, and on inputs drawn by draw.
func addFormula[F formula](s *suite, name string, draw func(r *rig) row, examples ...[2]row) {
	for _, place := range []string{"block", "threads", "tile", "constants"} {
		s.add(name+"/"+place, func(r *rig) {
			in := make([]row, 64)
			for i := range in {
				if in[i] = draw(r); i < len(examples) {
					in[i] = examples[i][0]
				}
			}
			k := scalars[F]{Place: place, In: of(r, in...), Out: zeros[row](r, len(in))}
			if place == "constants" {
				k.Fixed = [8]row(in)
			}
			r.run(k)
			wantEach(r, k.Out.Slice(0, 0, len(examples)), func(i int) row { return examples[i][1] })
		})
	}
}

func between(lo, hi int) func(*rig) row {
	return func(r *rig) (in row) {
		for i := range in {
			in[i] = lo + r.rand.IntN(hi-lo+1)
		}
		return in
	}
}

// edges draws values next to powers of two, of either sign, whose low byte is not zero.
func edges(r *rig) (in row) {
	for i := range in {
		for uint8(in[i]) == 0 {
			in[i] = (1<<[]int{0, 1, 3, 5, 6, 7, 8, 15, 16, 31, 32, 63}[r.rand.IntN(12)] + r.rand.IntN(5) - 2) * (1 - 2*r.rand.IntN(2))
		}
	}
	return in
}

func scalarSuite() (s suite) {
	addFormula[stepped](&s, "F1", between(-30, 30),
		[2]row{{20, -1, -3}, {7, 77}}, [2]row{{20, 20, -3}, {}}, [2]row{{5, 9, -2}, {}}, [2]row{{3, 40, 7}, {6, 123}})
	addFormula[rotation](&s, "F2", between(0, 20),
		[2]row{{0}, {2, 5, -1}}, [2]row{{1}, {5, 7, 2}}, [2]row{{2}, {7, 12, 5}}, [2]row{{10}, {343, 555, 212}})
	addFormula[labels](&s, "F3", between(0, 17), [2]row{{0, 4}, {}}, [2]row{{11, 4}, {52, 52}}, [2]row{{99, 4}, {147, 147}})
	addFormula[search](&s, "F4", between(0, 14), [2]row{{4}, {1, 5, 12}}, [2]row{{8}, {3, 5, 12}}, [2]row{{12}, {-1, 5, 12}})
	addFormula[division[int32]](&s, "F7/int32", edges,
		[2]row{{-7, 2}, {-3, -1, -4}}, [2]row{{7, -2}, {-3, 1, 3}}, [2]row{{-7, -2}, {3, -1, -4}}, [2]row{{-1, 8}, {0, -1, -1}},
		[2]row{{math.MinInt32, -1}, {math.MinInt32, 0, -1 << 30}})
	addFormula[division[uint32]](&s, "F7/uint32", edges, [2]row{{4294967289, 2}, {2147483644, 1, 2147483644}})
	addFormula[division[int8]](&s, "F7/int8", edges, [2]row{{-128, -1}, {-128, 0, -64}})
	addFormula[division[uint16]](&s, "F7/uint16", edges)
	addFormula[division[int]](&s, "F7/int", edges, [2]row{{math.MinInt, -1}, {math.MinInt, 0, -1 << 62}})
	addFormula[division[uint64]](&s, "F7/uint64", edges)
	addFormula[constantDivisors[int32]](&s, "F7/constant_int32", edges, [2]row{{-7}, {-3*100 - 1, -7, -1 * 100, 0}})
	addFormula[constantDivisors[uint8]](&s, "F7/constant_uint8", edges)
	addFormula[constantDivisors[int]](&s, "F7/constant_int", edges)
	addFormula[shifts](&s, "F8", edges, [2]row{{31}, {math.MinInt32, -1, 1}},
		[2]row{{32}, {0, -1}}, [2]row{{33}, {0, -1}}, [2]row{{256}, {0, -1}}, [2]row{{1 << 32}, {0, -1}})
	addFormula[wrapping](&s, "F9", edges, [2]row{{math.MaxInt32, 100, 200}, {math.MinInt32, 0, -28, 72}})
	addFormula[stepped](&s, "F11", func(r *rig) row {
		lo := []int{1 << 31, 1 << 32, -1 << 31}[r.rand.IntN(3)] - r.rand.IntN(9)
		return row{lo, lo + r.rand.IntN(20), 1 + r.rand.IntN(3)}
	}, [2]row{{2147483646, 2147483651, 1}, {5, 10737418240}})
	addFormula[closures](&s, "closures", between(-9, 9))
	addFormula[iterators](&s, "iterators", between(0, 12))
	addFormula[pointers](&s, "pointers", between(0, 40))
	addFormula[switches](&s, "switches", between(-2, 6))
	addFormula[bitCounts](&s, "bits", edges)
	addFormula[philox](&s, "random", edges, [2]row{{}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}})
	addFormula[assembly](&s, "ptx", edges, [2]row{{1, 0xff}, {1 << 31, 8}})
	return s
}

type stepped struct{}

func (stepped) eval(in row) row {
	a, b, step := in[0], in[1], in[2]
	trips, s := 0, 0
	if step < 0 {
		for i := a; i > b; i += step {
			trips, s = trips+1, s+i
		}
	} else if step > 0 {
		for i := a; i < b; i += step {
			trips, s = trips+1, s+i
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

type assembly struct{}

//gotile:ptx "brev.b32 $0, $1;"
func reverse(x uint32) uint32 { return bits.Reverse32(x) }

//gotile:ptx "popc.b64 $0, $1;"
func population(x uint64) uint32 { return uint32(bits.OnesCount64(x)) }

func (assembly) eval(in row) row {
	return row{int(reverse(uint32(in[0]))), int(population(uint64(in[1])))}
}
