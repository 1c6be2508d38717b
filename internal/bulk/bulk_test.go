package bulk

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// withEachSet runs a test with each set of routines that this processor has, on the same random numbers.
func withEachSet(t *testing.T, test func(*testing.T, *rand.Rand)) {
	defer func(best *routines) { host = best }(host)
	for _, host = range supported() {
		t.Run(host.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// grid is an operand with gaps, and with room around it that must stay as it is.
type grid struct {
	Factor
	shape  []int
	memory []uint64
}

// drawGrid lays out the axes in any order. If they may repeat, some have a stride of 0.
func drawGrid(r *rand.Rand, k Kind, repeats bool, draw func() uint64, shape ...int) grid {
	g, order, stride := grid{shape: shape}, r.Perm(len(shape)), 1+r.IntN(8)/7
	if g.Strides = make([]int, len(shape)); r.IntN(2) == 0 {
		slices.SortFunc(order, func(i, j int) int { return j - i })
	}
	for _, axis := range order {
		if !repeats || r.IntN(8) > 0 {
			g.Strides[axis], stride = stride, stride*shape[axis]+r.IntN(2)*r.IntN(40)
		}
	}
	return g.filled(k, stride, draw)
}

func (g grid) filled(k Kind, elements int, draw func() uint64) grid {
	g.memory = make([]uint64, 16+elements*k.size()/8)
	g.Kind, g.Size, g.Data = k, k.size(), unsafe.Pointer(&g.memory[7])
	g.each(func(index []int) { setBits(k, g.at(index), draw()) })
	return g
}

func (g grid) each(f func(index []int)) {
	for index, axis := make([]int, len(g.shape)), 0; axis < len(index); {
		f(index)
		for axis = 0; axis < len(index); axis++ {
			if index[axis] = (index[axis] + 1) % g.shape[axis]; index[axis] > 0 {
				break
			}
		}
	}
}

func (g grid) at(index []int) matrix {
	m := matrix{data: g.Data}
	for axis, i := range index {
		m.data = unsafe.Add(m.data, i*g.Strides[axis]*g.Size)
	}
	return m
}

func (g grid) bits(index ...int) uint64 { return bitsAt(g.Kind, g.at(index)) }

func (g grid) float(index ...int) float32 {
	return math.Float32frombits(uint32(ConvertBits(Float32, g.Kind, g.bits(index...))))
}

// mustHold compares bits, but for those of NaNs, and spoils g.
func (g grid) mustHold(t *testing.T, what string, want func(index []int) uint64) {
	t.Helper()
	isNaN := func(bits uint64) bool { return math.IsNaN(math.Float64frombits(ConvertBits(Float64, g.Kind, bits))) }
	g.each(func(index []int) {
		if got, want := g.bits(index...), want(index)&(1<<(8*g.Size)-1); got != want && !(isNaN(got) && isNaN(want)) {
			t.Fatalf("%s: element %v of %v, at strides %v, is %#x, want %#x", what, index, g.shape, g.Strides, got, want)
		}
		setBits(g.Kind, g.at(index), 0)
	})
	if slices.Max(g.memory) != 0 {
		t.Fatalf("%s: it wrote outside %v, at strides %v", what, g.shape, g.Strides)
	}
}

// hardBits draws numbers of a kind, many of them special, or halfway between two narrower ones.
func hardBits(r *rand.Rand, k Kind) func() uint64 {
	special := []float64{0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), 65520, 0x1p-25, 0x1p-140, math.MaxFloat32}
	return func() uint64 {
		switch r.IntN(3) {
		case 0:
			return ConvertBits(k, Float64, math.Float64bits(special[r.IntN(len(special))]))
		case 1:
			return ConvertBits(k, Float64, math.Float64bits(math.Ldexp(float64(r.IntN(1<<13)-1<<12), r.IntN(50)-40)))
		}
		return r.Uint64()
	}
}

func drawShape(r *rand.Rand) []int {
	return []int{1 + r.IntN(2), 1 + r.IntN(3), 1 + r.IntN(20), 1 + r.IntN(50)}[r.IntN(4):]
}

func TestConvert(t *testing.T) {
	withEachSet(t, func(t *testing.T, r *rand.Rand) {
		for toKind := range kinds {
			for fromKind := range kinds {
				rounds := 1
				if toKind == Float32 || fromKind == Float32 || toKind == fromKind {
					rounds = 20
				}
				for range rounds {
					shape := drawShape(r)
					to, from := drawGrid(r, toKind, false, r.Uint64, shape...), drawGrid(r, fromKind, true, hardBits(r, fromKind), shape...)
					Convert(toKind, fromKind, shape, &to.Operand, &from.Operand)
					to.mustHold(t, fmt.Sprint(fromKind, " to ", toKind), func(i []int) uint64 { return ConvertBits(toKind, fromKind, from.bits(i...)) })
				}
			}
		}
	})
}

func TestApply(t *testing.T) {
	withEachSet(t, func(t *testing.T, r *rand.Rand) {
		for range 600 {
			op, k, shape := Operation(r.IntN(int(operations))), Kind(r.IntN(int(F16))), drawShape(r)
			if op == Div || r.IntN(2) == 0 {
				k = Float32
			}
			out, x, y := drawGrid(r, k, false, r.Uint64, shape...), drawGrid(r, k, true, hardBits(r, k), shape...), drawGrid(r, k, true, hardBits(r, k), shape...)
			Apply(op, k, shape, &out.Operand, &x.Operand, &y.Operand)
			out.mustHold(t, fmt.Sprint("operation ", op, " on ", k), func(i []int) uint64 { return ApplyBits(op, k, x.bits(i...), y.bits(i...)) })
		}
	})
}

func TestFoldTakesEachElementOnce(t *testing.T) {
	withEachSet(t, func(t *testing.T, r *rand.Rand) {
		for n := 1; n < 70; n++ {
			outer, inner := 1+r.IntN(3), 1+r.IntN(2)*r.IntN(12)
			x, scratch, got, want := make([]float32, outer*n*inner), make([]float32, outer*((n+1)/2)*inner), make([]float32, outer*inner), make([]float32, outer*inner)
			for i := range x {
				x[i] = float32(r.IntN(1000))
				want[i/n/inner*inner+i%inner] += x[i]
			}
			if Fold(Add, Float32, unsafe.Pointer(&got[0]), unsafe.Pointer(&x[0]), unsafe.Pointer(&scratch[0]), outer, n, inner); !slices.Equal(got, want) {
				t.Fatalf("[%d %d %d]: got %v, want %v", outer, n, inner, got, want)
			}
		}
	})
}

// sumOf is the order of a product's terms, which every set of routines must keep to the bit.
func sumOf(acc float32, dots bool, k int, term func(s int) (x, y float32)) float32 {
	chain := func(first, end, step int) float32 {
		sum := noTerms().s0
		for s := first; s < end; s += step {
			x, y := term(s)
			sum = FMA(x, y, sum)
		}
		return sum
	}
	done := 0
	for dots && k-done >= lanes {
		end := done + min(k-done, dotDepth)&^(lanes-1)
		half := func(i int) float32 {
			return (chain(i, end, lanes) + chain(i+1, end, lanes)) + (chain(i+2, end, lanes) + chain(i+3, end, lanes))
		}
		acc, done = acc+(half(done)+half(done+4)), end
	}
	for ; done < k; done += outerDepth {
		acc += chain(done, min(k, done+outerDepth), 1)
	}
	return acc
}

func TestMultiply(t *testing.T) {
	scratch := new(Scratch)
	withEachSet(t, func(t *testing.T, r *rand.Rand) {
		shapes := [][3]int{{blockRows + 3, 19, 5}, {5, 6, dotDepth + 21}, {14, 70, 2*outerDepth + 1}, {7, 90, 200}}
		for range 150 {
			shapes = append(shapes, [3]int{1 + r.IntN(8+r.IntN(2)*24), 1 + r.IntN(150), 1 + r.IntN(40)})
		}
		for _, shape := range shapes {
			m, n, k := shape[0], shape[1], shape[2]
			normal := func(k Kind, shape ...int) grid {
				return drawGrid(r, k, true, func() uint64 { return ConvertBits(k, Float64, math.Float64bits(r.NormFloat64())) }, shape...)
			}
			formats := []Kind{Float32, F16, BF16}
			a, b, acc := normal(formats[r.IntN(3)], m, k), normal(formats[r.IntN(3)], k, n), normal(Float32, m, n)
			out := grid{shape: []int{m, n}}
			out.Strides = []int{n + 3, 1}
			out = out.filled(Float32, m*(n+3), r.Uint64)
			Multiply(&out.Operand, &acc.Operand, &a.Factor, &b.Factor, m, n, k, scratch)
			dots := m <= mostDotRows && n > 1 && b.Strides[0] == 1 && b.Strides[1] != 1
			out.mustHold(t, fmt.Sprint(shape), func(at []int) uint64 {
				i, j := at[0], at[1]
				return uint64(math.Float32bits(sumOf(acc.float(i, j), dots, k, func(s int) (x, y float32) { return a.float(i, s), b.float(s, j) })))
			})
		}
	})
}

func TestShortCutToBF16(t *testing.T) {
	for bits := range uint64(1 << 16) {
		for _, low := range []uint64{0, 0x7fff, 0x8000, 0x8001} {
			x := bits<<16 | low
			if got, want := ConvertBits(BF16, Float32, x), fromFloat(BF16, float64(math.Float32frombits(uint32(x)))); got != want {
				t.Fatalf("%#x gives %#x, want %#x", x, got, want)
			}
		}
	}
}
