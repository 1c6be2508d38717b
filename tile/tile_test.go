package tile

import (
	"fmt"
	"math"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/view"
)

// These tests pin the native meaning to values worked out independently.
// Package conformance then holds the other devices to the native meaning.

func tileOf[T any](elements ...T) Tile[T] { return Tile[T]{rowMajor([]int{len(elements)}), elements} }

func arrayOver[T any](data []T, shape ...int) Array[T] {
	return arrayOf[T](view.View{Buffer: blockMemory, Host: unsafe.Pointer(&data[0])}.RowMajor(shape))
}

func prints(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

var nan, inf, minusZero = math.NaN(), math.Inf(1), math.Copysign(0, -1)

func TestShapes(t *testing.T) {
	x := Iota(0, 8).Reshape(2, 4)
	prints(t, Iota(1, 2, 2, 2), "[[[0 0] [1 1]] [[0 0] [1 1]]]")
	prints(t, x.T(), "[[0 4] [1 5] [2 6] [3 7]]")
	prints(t, x.Reshape(2, 2, 2).Permute(2, 0, 1), "[[[0 2] [4 6]] [[1 3] [5 7]]]")
	prints(t, x.Extract(1, 1, 2), "[[2 3] [6 7]]")
	prints(t, x.Extract(1, 3, 1).Concat(1, x.Extract(1, 0, 1)), "[[3 0] [7 4]]")
	prints(t, Iota(0, 2, 1).Scale(10).Add(Iota(0, 2)), "[[0 1] [10 11]]")
	prints(t, Full(7).Permute().Broadcast(2), "[7 7]")
	prints(t, Where(tileOf(true, false), Full(1), Iota(0, 2, 1)), "[[1 0] [1 1]]")
	prints(t, MapIndex(x, func(v int, at Coord) int { return 10*at[0] + at[1] }), "[[0 1 2 3] [10 11 12 13]]")
	prints(t, fmt.Sprintf("%4.1f %s", As[F16](tileOf(1.5, -2)), Convert[E4M3](2.375)), "[ 1.5 -2.0] 2.5")
}

func TestArithmetic(t *testing.T) {
	type level int8
	prints(t, tileOf[level](100, -128).Add(tileOf[level](100, 0)).Div(tileOf[level](2, -1)), "[-28 -128]")
	prints(t, tileOf[uint64](math.MaxUint64).Minimum(tileOf[uint64](3)), "[3]")
	prints(t, tileOf[uintptr](1, 2).Sum(0), "[3]")
	prints(t, tileOf(minusZero, 1).Maximum(tileOf(0, nan)), "[0 NaN]")
	prints(t, As[BF16](tileOf(256, 258)).Add(Full(Convert[BF16](1))), "[256 260]")
	prints(t, As[BF16](tileOf(256, 1, 1, 0)).Sum(0), "[258]")
	prints(t, [...]int{CeilDiv(7, 2), CeilDiv(-7, 2), CeilDiv(-7, -2), CeilDiv(math.MaxInt, 1<<62)}, "[4 -3 4 2]")
}

func TestConversions(t *testing.T) {
	x := tileOf(-2.9, 300.5, -300.5, 3e9, -inf, nan, 0, 0)
	prints(t, As[int32](x), "[-2 300 -300 2147483647 -2147483648 0 0 0]")
	prints(t, As[uint8](x), "[0 255 0 255 0 0 0 0]")
	prints(t, As[uint16](tileOf[int8](-1, 5)), "[65535 5]")
	prints(t, As[E4M3](tileOf(2.125, 460, 1000, -inf)), "[2 448 448 -448]")
	prints(t, Convert[BF16](Bitcast[float32](uint32(0x3f808001))).Bits(), "16257")
	prints(t, Convert[float32](uint64(1<<63+1<<39+1)) == 1<<63+1<<40, "true")
}

func TestReductions(t *testing.T) {
	x := tileOf(2, 9, 9, 1, inf, 4, nan, nan).Reshape(2, 4)
	prints(t, []any{x.Max(1), x.ArgMax(1), x.ArgMin(1), x.Min(0), x.Sum(0)}, "[[[9] [NaN]] [[1] [2]] [[3] [2]] [[2 4 NaN NaN]] [[+Inf 13 NaN NaN]]]")
	type affine struct{ a, b int }
	steps := tileOf(affine{2, 1}, affine{3, 4}, affine{1, 5}, affine{2, 3})
	then := func(f, g affine) affine { return affine{f.a * g.a, f.b*g.a + g.b} }
	prints(t, steps.Scan(0, then), "[{2 1} {6 7} {6 12} {12 27}]")
	prints(t, steps.Reduce(0, then).Item(), "{12 27}")
	prints(t, steps.Sort(0, func(f, g affine) bool { return f.a < g.a }), "[{1 5} {2 1} {2 3} {3 4}]")
}

func TestMMA(t *testing.T) {
	a := MapIndex(Zeros[int](16, 16), func(_ int, at Coord) int { return (at[0]+2*at[1])%5 - 2 })
	b := MapIndex(Zeros[int](16, 8), func(_ int, at Coord) int { return (3*at[0]+at[1])%7 - 3 })
	for _, c := range []Tile[int]{
		As[int](MMA(As[int8](a), As[int8](b), Zeros[int32](16, 8))),
		As[int](MMA(As[E4M3](a), As[E5M2](b), Zeros[F16](16, 8))),
		MMA(a.Extract(1, 0, 8), b.Extract(0, 0, 8), MMA(a.Extract(1, 1, 8), b.Extract(0, 1, 8), Zeros[int](16, 8))),
	} {
		prints(t, []int{c.flat()[0], c.flat()[127], c.Mul(c).Sum(0).Sum(1).Item()}, "[10 10 30238]")
	}
	prints(t, MMA(Full(2.0, 1, 2), Full(3.0, 2, 1), Full(1.0, 1, 1)), "[[13]]")
}

func TestTilesStayInsideTheView(t *testing.T) {
	data := Iota(0, 16).elements
	inner := arrayOver(data, 4, 4).Slice(0, 1, 3).Slice(1, 1, 4)
	tiles := inner.Tiled(2, 2).Pad(-1)
	prints(t, tiles.Load(0, 1), "[[7 -1] [11 -1]]")
	prints(t, tiles.LoadAt(-1, -1), "[[-1 -1] [-1 5]]")
	prints(t, []any{tiles.Load(math.MinInt, 0).Max(0), tiles.LoadAt(0, math.MaxInt).Max(0)}, "[[[-1 -1]] [[-1 -1]]]")
	prints(t, inner.T().Step(0, -1).Tiled(2, 2).Load(0, 0), "[[7 11] [6 10]]")
	prints(t, inner.Gather(-1, tileOf(1, 2).Reshape(2, 1), tileOf(-1, 2)), "[[-1 11] [-1 -1]]")
	tiles.Store(Zeros[int](2, 2), 0, 1)
	tiles.AtomicAdd(Full(100, 2, 2), 0, 0)
	inner.Index(0, 0).ScatterAdd(Full(1000), tileOf(0, 3, 0, -1))
	prints(t, data, "[0 1 2 3 4 2105 106 0 8 109 110 0 12 13 14 15]")
}

func TestAtomics(t *testing.T) {
	x, h, n := -1.0, Convert[F16](1), uint32(6)
	prints(t, []float64{AtomicMin(&x, minusZero), AtomicMax(&x, minusZero), AtomicMax(&x, nan), AtomicSwap(&x, 2), AtomicLoad(&x)}, "[-1 -1 -0 NaN 2]")
	prints(t, []F16{AtomicAdd(&h, h), AtomicAdd(&h, F16{})}, "[1 2]")
	prints(t, []uint32{AtomicCAS(&n, 5, 0), AtomicCAS(&n, 6, 3), AtomicOr(&n, 4), AtomicAnd(&n, 5), AtomicXor(&n, 1), AtomicLoad(&n)}, "[6 6 3 7 5 4]")
}

// The value is the known answer that Philox's authors publish.
func TestRandom(t *testing.T) {
	prints(t, fmt.Sprintf("%x", Random(0, 0)), "[6627e8d5 e169c58d bc57ac4c 9b00dbd8]")
}

func TestHostCannotTouchElements(t *testing.T) {
	defer func() {
		prints(t, recover(), "gotile: only kernels touch an array's elements: on the host use gotile.ToSlice, gotile.Read or gotile.Write")
	}()
	arrayOf[int](view.View{Buffer: blockMemory}.RowMajor([]int{1})).At(0)
}

func TestProductsOfBytesAreExact(t *testing.T) {
	prints(t, MMA(Full[uint8](255, 1, 1001), Full[uint8](255, 1001, 1), Full[int64](1<<40, 1, 1)).Item()-1<<40, fmt.Sprint(255*255*1001))
	prints(t, MMA(Full[int8](-127, 1, 1001), Full[uint8](255, 1001, 1), Full[int32](1, 1, 1)).Item(), fmt.Sprint(1-127*255*1001))
}

func TestMapIndexCountsThroughLongRows(t *testing.T) {
	x := Iota(0, 2*3*37).Reshape(2, 3, 37)
	wrong := MapIndex(x, func(v int, at Coord) int { return (at[0]*3+at[1])*37 + at[2] + at[3] - v })
	prints(t, []any{wrong.Mul(wrong).Reshape(2 * 3 * 37).Sum(0), MapIndex(Full(1), func(_ int, at Coord) Coord { return at }).Item()}, "[[0] [0 0 0 0 0 0 0 0]]")
}
