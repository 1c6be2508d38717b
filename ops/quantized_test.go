package ops_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// between draws integers, with both ends included. Sums of their products are exact in any order.
func (f fixture) between(lo, hi int) func(int) float64 {
	return func(int) float64 { return float64(lo + f.random.IntN(hi-lo+1)) }
}

// pairs returns a [rows, depth/2] of any pairs, and its elements.
func pairs[P tile.Pair](f fixture, how form, rows, depth int) (tile.Array[P], func(row, k int) float64) {
	a, bytes := filled[uint8](f, how, f.between(0, 255), rows, depth/2)
	return tile.Reinterpret[P](a), func(row, k int) float64 {
		low, high := any(tile.Bitcast[P](uint8(bytes[(row*depth+k)/2]))).(interface{ Values() (_, _ float32) }).Values()
		return float64([]float32{low, high}[k%2])
	}
}

// powers returns a [rows, blocks] of scales from a half to 2, and their values.
func powers[S tile.Scale](f fixture, how form, rows, blocks int) (tile.Array[S], func(row, block int) float64) {
	exponent, bias, unit := f.between(-1, 1), 127.0, 1.0
	if _, ok := any(*new(S)).(tile.E4M3); ok {
		bias, unit = 7, 8
	}
	a, bytes := filled[uint8](f, how, func(i int) float64 { return (bias + exponent(i)) * unit }, rows, blocks)
	return tile.Reinterpret[S](a), func(row, block int) float64 { return math.Exp2(bytes[row*blocks+block]/unit - bias) }
}

// wantSums wants each element of c to be a sum of so many terms, rounded once.
func wantSums[Out tile.Float](f fixture, c tile.Array[Out], depth int, term func(i, j, k int) float64) {
	f.Helper()
	want := make([]Out, c.Len())
	for at := range want {
		sum := 0.0
		for k := range depth {
			sum += term(at/c.Dim(1), at%c.Dim(1), k)
		}
		want[at] = tile.Convert[Out](sum)
	}
	gotiletest.Near(f, c, want, gotiletest.Tolerance{})
}

// A quantized is a product's extents, and how its arrays lie.
type quantized struct {
	m, n, k int
	how     form
}

// each runs the cases, and on a GPU also some of every tiling.
func each(f fixture, test func(fixture, quantized), cases ...quantized) {
	if f.dev.Handle() != 0 {
		for _, m := range []int{1, 9, 30, 50, 70, 100, 300} {
			cases = append(cases, quantized{m, 400, 1024, dense})
		}
	}
	for _, c := range cases {
		f.run(fmt.Sprint(c), func(f fixture) { test(f, c) })
	}
}

func testInt4[T tile.F16 | tile.BF16](group int, hasZeros bool) func(fixture, quantized) {
	return func(f fixture, q quantized) {
		groups := 1
		if group > 0 {
			groups = q.k / group
		}
		a, as := filled[T](f, q.how, f.between(-2, 2), q.m, q.k)
		b, element := pairs[tile.Uint4x2](f, q.how, q.n, q.k)
		scales, factors := filled[T](f, q.how, f.between(-3, 3), groups, q.n)
		zeros, points := tile.Array[int8]{}, slices.Repeat([]float64{8}, groups*q.n)
		if hasZeros {
			zeros, points = filled[int8](f, q.how, f.between(-128, 127), groups, q.n)
		}
		c := blank[T](f, q.how, q.m, q.n)
		f.finish(ops.Int4MatMul(f.dev, c, a, b.T(), scales, zeros))
		wantSums(f, c, q.k, func(i, j, k int) float64 {
			at := k/(q.k/groups)*q.n + j
			return as[i*q.k+k] * tile.Convert[float64](tile.Convert[T]((element(j, k)-points[at])*factors[at]))
		})
	}
}

func TestInt4MatMul(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		each(f, testInt4[tile.BF16](128, true), quantized{3, 144, 2048, dense}, quantized{130, 16, 128, dense})
		each(f, testInt4[tile.F16](32, false), quantized{17, 9, 160, unaligned})
		each(f, testInt4[tile.F16](512, true), quantized{2, 16, 1024, transposed})
		each(f, testInt4[tile.BF16](0, false), quantized{1, 5, 518, scattered}, quantized{2, 3, 0, dense})
	})
}

func TestMXFP4MatMul(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		each(f, func(f fixture, q quantized) {
			a, as := filled[tile.BF16](f, q.how, f.between(-2, 2), q.m, q.k)
			b, element := pairs[tile.E2M1x2](f, q.how, q.n, q.k)
			scales, scale := powers[tile.E8M0](f, q.how, q.n, q.k/32)
			c := blank[tile.BF16](f, q.how, q.m, q.n)
			f.finish(ops.MXFP4MatMul(f.dev, c, a, b.T(), scales.T()))
			wantSums(f, c, q.k, func(i, j, k int) float64 { return as[i*q.k+k] * element(j, k) * scale(j, k/32) })
		}, quantized{5, 136, 1536, dense}, quantized{20, 7, 96, unaligned})
	})
}

func testScaled[T tile.Scaled, S tile.Scale](block int) func(fixture, quantized) {
	return func(f fixture, q quantized) {
		factor := func(rows int) (tile.Array[T], tile.Array[S], func(row, k int) float64) {
			scales, scale := powers[S](f, q.how, rows, q.k/block)
			if _, ok := any(*new(T)).(tile.E2M1x2); ok {
				x, element := pairs[tile.E2M1x2](f, q.how, rows, q.k)
				return tile.Reinterpret[T](x), scales, func(row, k int) float64 { return element(row, k) * scale(row, k/block) }
			}
			x, elements := filled[tile.E4M3](f, q.how, f.between(-4, 4), rows, q.k)
			return tile.Reinterpret[T](x), scales, func(row, k int) float64 { return elements[row*q.k+k] * scale(row, k/block) }
		}
		a, aScales, as := factor(q.m)
		b, bScales, bs := factor(q.n)
		c := blank[float32](f, q.how, q.m, q.n)
		f.finish(ops.ScaledMatMul(f.dev, c, a, aScales, b.T(), bScales.T(), 3))
		wantSums(f, c, q.k, func(i, j, k int) float64 { return 3 * as(i, k) * bs(j, k) })
	}
}

func TestScaledMatMul(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		each(f, testScaled[tile.E4M3, tile.E8M0](32), quantized{130, 24, 512, dense})
		each(f, testScaled[tile.E2M1x2, tile.E8M0](32), quantized{7, 9, 160, unaligned})
		each(f, testScaled[tile.E2M1x2, tile.E4M3](16), quantized{8, 136, 256, dense})
	})
}

// testBlockScaled is dense if there are no ends. Those are in hundredths of the rows.
func testBlockScaled(hundredths ...int) func(fixture, quantized) {
	return func(f fixture, q quantized) {
		groups, deep, wide, ends := max(len(hundredths), 1), tile.CeilDiv(q.k, 128), tile.CeilDiv(q.n, 128), []int32{}
		a, as := filled[tile.E4M3](f, q.how, f.between(-2, 2), q.m, q.k)
		b, bs := filled[tile.E4M3](f, q.how, f.between(-2, 2), groups, q.n, q.k)
		aScales, ofA := filled[float32](f, q.how, f.between(-3, 3), deep, q.m)
		bScales, ofB := filled[float32](f, q.how, f.between(-3, 3), groups, deep, wide)
		c := blank[tile.BF16](f, q.how, q.m, q.n)
		for _, end := range hundredths {
			ends = append(ends, int32(end*q.m/100))
		}
		if hundredths == nil {
			ends = append(ends, int32(q.m))
			f.finish(ops.BlockScaledMatMul(f.dev, c, a, aScales.T(), b.Index(0, 0).T(), bScales.Index(0, 0)))
		} else {
			f.finish(ops.GroupedBlockScaledMatMul(f.dev, c, a, aScales.T(), b.T(), bScales, gotiletest.FromSlice(f, f.dev, ends)))
		}
		wantSums(f, c, q.k, func(i, j, k int) float64 {
			g := slices.IndexFunc(ends, func(end int32) bool { return i < int(end) })
			if g < 0 {
				return math.NaN() // as it was
			}
			return as[i*q.k+k] * ofA[k/128*q.m+i] * bs[(g*q.n+j)*q.k+k] * ofB[(g*deep+k/128)*wide+j/128]
		})
	}
}

func TestBlockScaledMatMul(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		each(f, testBlockScaled(), quantized{200, 144, 272, dense}, quantized{4, 16, 2048, dense}, quantized{70, 130, 131, unaligned})
		each(f, testBlockScaled(0, 5, 5, 90), quantized{300, 16, 144, dense}, quantized{40, 136, 130, transposed})
	})
}

func TestEveryPlanOfBlockScalesAgrees(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		const m, n, k = 200, 272, 384
		a, _ := filled[tile.E4M3](f, dense, f.between(-2, 2), m, k)
		b, _ := filled[tile.E4M3](f, transposed, f.between(-2, 2), k, n)
		aScales, _ := filled[float32](f, transposed, f.between(-3, 3), m, 3)
		bScales, _ := filled[float32](f, dense, f.between(-3, 3), 3, 3)
		want := blank[tile.BF16](f, dense, m, n)
		f.finish(ops.BlockScaledMatMul(f.dev, want, a, aScales, b, bScales))
		for _, kernel := range ops.EachBlockScaled(f.dev, want, a, b, aScales, bScales) {
			sums := gotiletest.ToSlice(f, want)
			f.finish(gotile.Write(want, make([]tile.BF16, m*n)))
			f.finish(f.dev.Launch(kernel))
			gotiletest.Near(f, want, sums, gotiletest.Tolerance{})
		}
	})
}

func TestBadEndsAreAFault(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		bytes := func(shape ...int) tile.Array[tile.E4M3] { return gotiletest.New[tile.E4M3](f, f.dev, shape...) }
		floats := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](f, f.dev, shape...) }
		for _, ends := range [][]int32{{3, 2}, {-1, 4}, {2, 9}, {math.MaxInt32, math.MinInt32}} {
			err := cmp.Or(ops.GroupedBlockScaledMatMul(f.dev, floats(8, 16), bytes(8, 16), floats(8, 1), bytes(2, 16, 16).T(), floats(2, 1, 1),
				gotiletest.FromSlice(f, f.dev, ends)), f.dev.Sync())
			if fault := new(*gotile.Fault); !errors.As(err, fault) || !strings.Contains(err.Error(), "the ends of the groups fall") {
				f.Errorf("ends %v gave %v", ends, err)
			}
		}
	})
}

func TestErrorsOfQuantizedProducts(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](t, dev, shape...) }
	floats := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	b, c, none := gotiletest.New[tile.E4M3](t, dev, 96, 4), of(2, 4), tile.Array[int8]{}
	integers, fp4, scales := tile.Reinterpret[tile.Uint4x2](b), tile.Reinterpret[tile.E2M1x2](b), tile.Reinterpret[tile.E8M0](b)
	a := b.T().Slice(0, 0, 2)
	for want, err := range map[string]error{
		"a is [2 96], b is [96 4]":               ops.Int4MatMul(dev, c, of(2, 96), integers, of(1, 4), none),
		"K is 192 and scales is [2 4]":           ops.Int4MatMul(dev, c, of(2, 192), integers, of(2, 4), none),
		"K is 192 and scales is [0 4]":           ops.Int4MatMul(dev, c, of(2, 192), integers, of(0, 4), none),
		"c overlaps scales":                      ops.Int4MatMul(dev, c, of(2, 192), integers, c.Slice(0, 0, 1), none),
		"scales is [96 4]":                       ops.MXFP4MatMul(dev, c, of(2, 192), fp4, scales),
		"[M,32B] and [32B,N]":                    ops.ScaledMatMul(dev, c, a, scales.T(), b, scales, 1),
		"the scales need shapes [2 1] and [1 1]": ops.BlockScaledMatMul(dev, c, a, floats(2, 2), b, floats(1, 1)),
		"ends needs the shape [G]":               ops.GroupedBlockScaledMatMul(dev, c, a, floats(2, 1), b, floats(1, 1), tile.Array[int32]{}),
		"with any groups first in b":             ops.GroupedBlockScaledMatMul(dev, c, a, floats(2, 1), b, floats(1, 1), gotiletest.New[int32](t, dev, 1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// quantizedCalls has each product at a usual batch.
func quantizedCalls() (calls []call) {
	const n = 1024
	add := func(name string, m int, run func(t testing.TB, q gotile.Queue, c tile.Array[tile.BF16]) error) {
		calls = append(calls, call{fmt.Sprint(name, "/", m), func(t testing.TB, q gotile.Queue) error { return run(t, q, stored[tile.BF16](t, q, byRows, m, n)) }})
	}
	for _, m := range []int{1, 16, 32} {
		add("Int4MatMul", m, func(t testing.TB, q gotile.Queue, c tile.Array[tile.BF16]) error {
			return ops.Int4MatMul(q, c, stored[tile.BF16](t, q, byRows, c.Dim(0), n), stored[tile.Uint4x2](t, q, byColumns, n/2, n),
				stored[tile.BF16](t, q, byRows, n/128, n), stored[int8](t, q, byRows, n/128, n))
		})
		add("MXFP4MatMul", m, func(t testing.TB, q gotile.Queue, c tile.Array[tile.BF16]) error {
			return ops.MXFP4MatMul(q, c, stored[tile.BF16](t, q, byRows, c.Dim(0), n), stored[tile.E2M1x2](t, q, byColumns, n/2, n), stored[tile.E8M0](t, q, byColumns, n/32, n))
		})
	}
	add("BlockScaledMatMul", 384, func(t testing.TB, q gotile.Queue, c tile.Array[tile.BF16]) error {
		a, aScales := stored[tile.E4M3](t, q, byRows, c.Dim(0), n), stored[float32](t, q, byColumns, c.Dim(0), n/128)
		b, bScales := stored[tile.E4M3](t, q, byColumns, 2, n, n), stored[float32](t, q, byColumns, 2, n/128, n/128)
		return errors.Join(ops.BlockScaledMatMul(q, c, a, aScales, b.Index(0, 0), bScales.Index(0, 0)),
			ops.GroupedBlockScaledMatMul(q, c, a, aScales, b, bScales, stored[int32](t, q, byRows, 2)))
	})
	add("MXFP8", n, callScaled[tile.E4M3, tile.E8M0](n, n/32))
	add("NVFP4", n, callScaled[tile.E2M1x2, tile.E4M3](n/2, n/16))
	return calls
}

func callScaled[T tile.Scaled, S tile.Scale](bytes, blocks int) func(testing.TB, gotile.Queue, tile.Array[tile.BF16]) error {
	return func(t testing.TB, q gotile.Queue, c tile.Array[tile.BF16]) error {
		x, scales := stored[T](t, q, byRows, c.Dim(0), bytes), stored[S](t, q, byRows, c.Dim(0), blocks)
		return ops.ScaledMatMul(q, c, x, scales, x.T(), scales.T(), 1)
	}
}
