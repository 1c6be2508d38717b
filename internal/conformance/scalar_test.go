package conformance

import (
	"math"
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

// fold goes through Fixed by recursion, so that each input is a constant.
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
				in[i] = draw(r)
				if i < len(examples) {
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
	loops := [][2]row{{{20, -1, -3}, {7, 77}}, {{20, 20, -3}, {}}, {{5, 9, -2}, {}}, {{3, 40, 7}, {6, 123}}}
	addFormula[stepped[int]](&s, "F1/int", between(-30, 30), loops...)
	addFormula[stepped[int32]](&s, "F1/int32", between(-30, 30), loops...)
	addFormula[stepped[int8]](&s, "F1/int8", between(-30, 30), loops...)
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
	addFormula[negativeDivisors[int32]](&s, "F7/negative_int32", edges,
		[2]row{{7}, {-3, 1, -7, 0}}, [2]row{{-7}, {3, -1, 7, 0}}, [2]row{{math.MinInt32}, {1 << 30, 0, math.MinInt32, 214748364}})
	addFormula[negativeDivisors[int]](&s, "F7/negative_int", edges)
	addFormula[shifts](&s, "F8/int32", edges, [2]row{{31}, {math.MinInt32, -1, 1}},
		[2]row{{32}, {0, -1}}, [2]row{{33}, {0, -1}}, [2]row{{256}, {0, -1}}, [2]row{{1 << 32}, {0, -1}})
	addFormula[shiftsOf[int8, uint8]](&s, "F8/int8", edges, [2]row{{-8, 8}, {0, -1, 0, -1}})
	addFormula[shiftsOf[uint16, uint32]](&s, "F8/uint16", edges, [2]row{{0x8001, 15}, {0x8000, 1, 0x8000, 1}})
	addFormula[shiftsOf[int, uint16]](&s, "F8/int", edges, [2]row{{-8, 64}, {0, -1, 0, -1}})
	addFormula[wrappingOf[int8]](&s, "F9/int8", edges, [2]row{{-128, 127}, {0, -64, 0, 1}})
	addFormula[wrappingOf[int16]](&s, "F9/int16", edges)
	addFormula[wrappingOf[uint16]](&s, "F9/uint16", edges)
	addFormula[wrappingOf[uint32]](&s, "F9/uint32", edges)
	addFormula[wrappingOf[int]](&s, "F9/int", edges)
	addFormula[wrapping](&s, "F9/mixed", edges, [2]row{{math.MaxInt32, 100, 200}, {math.MinInt32, 0, -28, 72}})
	addFormula[stepped[int]](&s, "F11", func(r *rig) row {
		lo := []int{1 << 31, 1 << 32, -1 << 31}[r.rand.IntN(3)] - r.rand.IntN(9)
		return row{lo, lo + r.rand.IntN(20), 1 + r.rand.IntN(3)}
	}, [2]row{{2147483646, 2147483651, 1}, {5, 10737418240}})
	addFormula[closures](&s, "closures", between(-9, 9))
	addFormula[iterators](&s, "iterators", between(0, 12))
	addFormula[pointers](&s, "pointers", between(0, 40))
	addFormula[switches](&s, "switches", between(-2, 6))
	addFormula[bitCounts](&s, "bits", edges)
	addFormula[philox](&s, "random", edges, [2]row{{}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}})
	addAssembly(&s)
	for _, place := range []string{"block", "threads"} {
		s.add("local_or_array/"+place, func(r *rig) {
			k := eitherPointer{Place: place, X: counting[int32](r, 0, 40), Out: zeros[[2]int32](r, 40)}
			r.run(k)
			want(r, k.X.Slice(0, 0, 4), 0, 6, 2, 8)
			want(r, k.Out.Slice(0, 0, 2), [2]int32{105, 105}, [2]int32{100, 6})
		})
	}
	return s
}

// eitherPointer writes through a pointer that is to a local or into an array, as the data decide.
type eitherPointer struct {
	one
	Place string `tile:"const"`
	X     tile.Array[int32]
	Out   tile.Array[[2]int32]
}

func (k eitherPointer) Run(b tile.Block) {
	step := func(i int) {
		var local [64]int32 // too many for registers
		local[i] = 100
		p := &local[i]
		if k.X.At(i)%2 != 0 {
			p = k.X.Ptr(i)
		}
		*p += 5
		k.Out.Set([2]int32{local[i], *p}, i)
	}
	if k.Place == "threads" {
		b.Threads(k.X.Len(), func(t tile.Thread) { step(t.ID()) })
		return
	}
	for i := range k.X.Len() {
		step(i)
	}
}
