package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

func TestNumbers(t *testing.T) { numberSuite().test(t) }

var (
	nan, inf  = math.NaN(), math.Inf(1)
	minusZero = math.Copysign(0, -1)
)

func numberSuite() (s suite) {
	addExtremes[float32](&s, "float32")
	addExtremes[float64](&s, "float64")
	addExtremes[tile.F16](&s, "f16")
	addExtremes[tile.BF16](&s, "bf16")
	s.add("F28", func(r *rig) {
		f := math.Float32frombits
		bf16 := func(bits uint16) tile.BF16 { return tile.Bitcast[tile.BF16](bits) }
		want(r, converted[tile.BF16](r, of(r, f(0x3F808000), f(0x3F808001), f(0x3F818000), f(0x7F800001))),
			bf16(0x3F80), bf16(0x3F81), bf16(0x3F82), bf16(0x7FC0))
		e4m3 := converted[tile.E4M3](r, of(r, 2.125, math.Nextafter32(2.125, 3), 2.375, 0x1p-10, 0x3p-10, 460, 1000))
		want(r, converted[float32](r, e4m3), 2, 2.25, 2.5, 0, 0x1p-8, 448, 448)
	})
	s.add("F29", func(r *rig) {
		x := of(r, -2.9, 300.5, -300.5, 3e9, float32(-inf), float32(nan))
		want(r, converted[int32](r, x), -2, 300, -300, math.MaxInt32, math.MinInt32, 0)
		want(r, converted[int8](r, x), -2, 127, -128, 127, -128, 0)
		want(r, converted[uint8](r, x), 0, 255, 0, 255, 0, 0)
	})
	s.add("F28_F29/constants", func(r *rig) {
		f := math.Float32frombits
		x := [...]float32{f(0x3F808000), f(0x3F808001), f(0x3F818000), f(0x7F800001), 2.125, math.Nextafter32(2.125, 3), 2.375,
			0x1p-10, 0x3p-10, 460, 1000, -2.9, 300.5, -300.5, 3e9, float32(-inf)}
		r.run(convertConstants{X: x, Out: zeros[everyType](r, len(x))})
	})
	addNarrow[tile.F16, uint16](&s, "f16", 1<<16)
	addNarrow[tile.BF16, uint16](&s, "bf16", 1<<16)
	addNarrow[tile.E4M3, uint8](&s, "e4m3", 1<<8)
	addNarrow[tile.E5M2, uint8](&s, "e5m2", 1<<8)
	addConversions[float32](&s, "float32")
	addConversions[float64](&s, "float64")
	addConversions[tile.F16](&s, "f16")
	addConversions[tile.BF16](&s, "bf16")
	addConversions[tile.TF32](&s, "tf32")
	addConversions[tile.E4M3](&s, "e4m3")
	addConversions[int8](&s, "int8")
	addConversions[uint16](&s, "uint16")
	addConversions[int32](&s, "int32")
	addConversions[uint32](&s, "uint32")
	addConversions[int64](&s, "int64")
	addConversions[uint64](&s, "uint64")
	s.add("unfused", func(r *rig) {
		k := unfused{X: of[float32](r, 1+0x1p-12, -1-0x1p-11), Out: zeros[float32](r, 2)}
		r.run(k)
		want(r, k.Out, 0, 0x1p-24)
	})
	s.add("math", func(r *rig) {
		x := generate(r, func(i int) float32 { return float32(i+1) / 13 }, 64)
		r.run(elementary{X: x, Out: approximate[float32](r, 1e-5, 64, 12), Wide: approximate[float64](r, 1e-13, 64, 6)})
	})
	return s
}

type extremes[T tile.Float] struct {
	one
	N      int `tile:"const"`
	X, Out tile.Array[T]
	Arg    tile.Array[int]
}

func (k extremes[T]) Run(tile.Block) {
	low, high := k.X.Tiled(k.N).Pad(tile.Convert[T](math.Inf(-1))), k.X.Tiled(k.N).Pad(tile.Convert[T](math.Inf(1)))
	k.Out.Set(low.Load(0).Max(0).Item(), 0)
	k.Out.Set(high.Load(0).Min(0).Item(), 1)
	k.Arg.Set(low.Load(0).ArgMax(0).Item(), 0)
	k.Arg.Set(high.Load(0).ArgMin(0).Item(), 1)
	top, bottom := tile.Full(k.X.At(0), 1), tile.Full(k.X.At(0), 1)
	wideTop, wideBottom := math.Inf(-1), math.Inf(1)
	for i := range k.X.Len() {
		x := k.X.Tiled(1).Load(i)
		top, bottom = top.Maximum(x), bottom.Minimum(x)
		wide := tile.Convert[float64](k.X.At(i))
		wideTop, wideBottom = max(wideTop, wide), min(wideBottom, wide)
	}
	put1(k.Out.Slice(0, 2, 4), top.Concat(0, bottom))
	k.Out.Set(tile.Convert[T](wideTop), 4)
	k.Out.Set(tile.Convert[T](wideBottom), 5)
}

// manyExtremes takes the extremes of whole tiles, of which narrow floats go in pairs, and along either axis.
type manyExtremes[T tile.Float] struct {
	one
	X, Y, Out tile.Array[T]
	Arg       tile.Array[int]
}

func (k manyExtremes[T]) Run(tile.Block) {
	x, y := k.X.Tiled(16, 32).Load(0, 0), k.Y.Tiled(16, 32).Load(0, 0)
	for i, v := range [...]tile.Tile[T]{x.Maximum(y), x.Minimum(y), x.Max(0), x.Min(1)} {
		put2(k.Out.Index(0, i), v)
	}
	put2(k.Arg.Index(0, 0), y.ArgMax(1))
	put2(k.Arg.Index(0, 1), y.ArgMin(0))
}

func addExtremes[T tile.Float](s *suite, name string) {
	s.add("F26_F27/"+name+"/tiles", func(r *rig) {
		for _, values := range [][]float64{{0, minusZero}, {-inf, inf, 1, minusZero, nan}} {
			draw := func(int) T { return tile.Convert[T](values[min(r.rand.IntN(len(values)), r.rand.IntN(len(values)))]) }
			r.run(manyExtremes[T]{X: generate(r, draw, 16, 32), Y: generate(r, draw, 16, 32), Out: zeros[T](r, 4, 16, 32), Arg: zeros[int](r, 2, 16, 32)})
		}
	})
	for _, n := range []int{8, 512} {
		s.add(fmt.Sprintf("F26_F27/%s/%d", name, n), func(r *rig) {
			for _, c := range []struct {
				x              []float64
				max, min       float64
				argMax, argMin int
			}{
				{[]float64{1, nan, inf}, nan, nan, 1, 1},
				{[]float64{nan, 1, inf}, nan, nan, 0, 0},
				{[]float64{inf, 4, nan, nan}, nan, nan, 2, 2},
				{[]float64{minusZero, 0}, 0, minusZero, 0, 0},
				{[]float64{0, minusZero}, 0, minusZero, 0, 0},
				{[]float64{-5, minusZero, -2}, minusZero, -5, 1, 0},
				{[]float64{2, 9, 9, 1}, 9, 1, 1, 3},
				{[]float64{-inf, -inf, -inf, -inf, -inf}, -inf, -inf, 0, 0},
				{[]float64{nan, nan, nan, nan, nan}, nan, nan, 0, 0},
			} {
				// Each value is repeated, so that in the larger tile they lie in different warps.
				run := n / 8
				x := generate(r, func(i int) T { return tile.Convert[T](c.x[i/run]) }, len(c.x)*run)
				k := extremes[T]{N: n, X: x, Out: zeros[T](r, 6), Arg: zeros[int](r, 2)}
				r.run(k)
				wantEach(r, k.Out, func(i int) T { return tile.Convert[T]([]float64{c.max, c.min}[i%2]) })
				want(r, k.Arg, c.argMax*run, c.argMin*run)
			}
		})
	}
}

type convert[To, From tile.Number] struct {
	X   tile.Array[From]
	Out tile.Array[To]
}

func (k convert[To, From]) Grid() tile.Grid { return k.X.Tiled(1024).Grid() }

func (k convert[To, From]) Run(b tile.Block) {
	k.Out.Tiled(1024).Store(tile.As[To](k.X.Tiled(1024).Load(b.ID(0))), b.ID(0))
}

func converted[To, From tile.Number](r *rig, x tile.Array[From]) tile.Array[To] {
	r.Helper()
	out := zeros[To](r, x.Len())
	r.run(convert[To, From]{x, out})
	return out
}

// addNarrow widens every bit pattern of T, and narrows each midpoint between two of them, and its neighbours.
func addNarrow[T tile.Float, Bits tile.Integer](s *suite, name string, patterns int) {
	s.add("every_pattern/"+name, func(r *rig) {
		pattern := func(i int) T { return tile.Bitcast[T](Bits(i)) }
		converted[float32](r, generate(r, pattern, patterns))
		converted[T](r, generate(r, func(i int) float32 {
			middle := float32((tile.Convert[float64](pattern(i/3)) + tile.Convert[float64](pattern(i/3+1))) / 2)
			return math.Float32frombits(math.Float32bits(middle) + uint32(i%3) - 1)
		}, 3*patterns))
	})
}

// everyType holds a number in each type.
type everyType struct {
	I8   int8
	U8   uint8
	I16  int16
	U16  uint16
	I32  int32
	U32  uint32
	I64  int64
	U64  uint64
	F32  float32
	F64  float64
	F16  tile.F16
	BF16 tile.BF16
	TF32 tile.TF32
	E4M3 tile.E4M3
	E5M2 tile.E5M2
}

type convertAll[T tile.Number] struct {
	one
	X   tile.Array[T]
	Out tile.Array[everyType]
}

func (k convertAll[T]) Run(b tile.Block) {
	b.Threads(k.X.Len(), func(t tile.Thread) { k.Out.Set(inEveryType(k.X.At(t.ID())), t.ID()) })
}

func inEveryType[T tile.Number](x T) everyType {
	return everyType{
		tile.Convert[int8](x), tile.Convert[uint8](x), tile.Convert[int16](x), tile.Convert[uint16](x),
		tile.Convert[int32](x), tile.Convert[uint32](x), tile.Convert[int64](x), tile.Convert[uint64](x),
		tile.Convert[float32](x), tile.Convert[float64](x), tile.Convert[tile.F16](x), tile.Convert[tile.BF16](x),
		tile.Convert[tile.TF32](x), tile.Convert[tile.E4M3](x), tile.Convert[tile.E5M2](x),
	}
}

// convertConstants leaves the conversions to the compiler.
type convertConstants struct {
	one
	X   [16]float32 `tile:"const"`
	Out tile.Array[everyType]
}

func (k convertConstants) Run(tile.Block) { k.fold(0) }

func (k convertConstants) fold(i int) {
	if i < len(k.X) {
		k.Out.Set(inEveryType(k.X[i]), i)
		k.fold(i + 1)
	}
}

// addConversions converts values that lie a hair off a tie, where rounding twice would show.
func addConversions[T tile.Number](s *suite, name string) {
	s.add("from/"+name, func(r *rig) {
		specials := []float64{nan, inf, -inf, 0, minusZero, 0x1p63, 0x1p64, -0x1p63, 0x1p31, 1e-40, 1e300}
		x := generate(r, func(i int) T {
			top := r.rand.IntN(63)
			tie := 1<<top + 1<<top>>[]int{3, 4, 8, 11, 24, 53}[r.rand.IntN(6)]*(1+2*r.rand.IntN(2))
			v := (tie + r.rand.IntN(3) - 1) * (1 - 2*r.rand.IntN(2))
			switch {
			case i < len(specials):
				return tile.Convert[T](specials[i])
			case i%2 == 0:
				return tile.Convert[T](v)
			}
			return tile.Convert[T](math.Ldexp(float64(v), r.rand.IntN(48)-28-top))
		}, 1024)
		r.run(convertAll[T]{X: x, Out: zeros[everyType](r, x.Len())})
	})
}

type unfused struct {
	one
	X, Out tile.Array[float32]
}

func (k unfused) Run(tile.Block) {
	x, z := k.X.At(0), k.X.At(1)
	k.Out.Set(float32(x*x)+z, 0)
	k.Out.Set(mathf.FMA(x, x, z), 1)
}

type elementary struct {
	one
	X, Out tile.Array[float32]
	Wide   tile.Array[float64]
}

func (k elementary) Run(b tile.Block) {
	b.Threads(k.X.Len(), func(t tile.Thread) {
		x := k.X.At(t.ID())
		for i, v := range [...]float32{mathf.Sqrt(x), mathf.Rsqrt(x), mathf.Exp(x), mathf.Log(x), mathf.Pow(x, 1.5), mathf.Sin(x),
			mathf.Cos(x), mathf.Tanh(x), mathf.Erf(x), mathf.Round(x), mathf.FastExp2(x), mathf.FastRcp(x)} {
			k.Out.Set(v, t.ID(), i)
		}
		w := float64(x)
		for i, v := range [...]float64{math.Sqrt(w), math.Exp(w), math.Log(w), math.Sin(w), math.Floor(w), math.Abs(-w)} {
			k.Wide.Set(v, t.ID(), i)
		}
	})
}
