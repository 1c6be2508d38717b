package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

func TestPairs(t *testing.T)     { pairSuite().test(t) }
func TestScaledMMA(t *testing.T) { scaledSuite().test(t) }

type (
	e2m1 = tile.E2M1x2
	e4m3 = tile.E4M3
	e8m0 = tile.E8M0
)

// bytesAs makes an array whose i-th element has the bits f(i).
func bytesAs[T tile.Element](r *rig, f func(i int) int, shape ...int) tile.Array[T] {
	return generate(r, func(i int) T { return tile.Bitcast[T](uint8(f(i))) }, shape...)
}

type unpacking[To tile.Number, P tile.Pair] struct {
	one
	Shape [2]int `tile:"const"`
	Axis  int    `tile:"const"`
	In    tile.Array[P]
	Out   tile.Array[To]
}

func (k unpacking[To, P]) Run(tile.Block) {
	put2(k.Out, tile.Unpack[To](k.In.Tiled(k.Shape[:]...).Load(0, 0), k.Axis))
}

// addUnpack unpacks every byte, along the rows and then down the columns of a tile of odd extents.
func addUnpack[To tile.Number, P tile.Pair](s *suite, name string, value func(code int) To) {
	s.add("unpack/"+name, func(r *rig) {
		in, wide, tall := bytesAs[P](r, func(i int) int { return i }, 32, 64), random[To](r, 32, 128), random[To](r, 10, 12)
		r.run(unpacking[To, P]{one{}, [2]int{32, 64}, 1, in, wide})
		wantEach(r, wide, func(i int) To { return value(i / 2 >> (i % 2 * 4) & 15) })
		r.run(unpacking[To, P]{one{}, [2]int{5, 12}, 0, in, tall})
		wantEach(r, tall, func(i int) To { return value((i/24*64 + i%12) >> (i / 12 % 2 * 4) & 15) })
	})
}

type packing[P tile.Pair] struct {
	one
	Constant     P `tile:"const"`
	In           tile.Array[float32]
	Rows, Column tile.Array[P]
	Rounded      tile.Array[float32]
}

func (k packing[P]) Run(tile.Block) {
	x := k.In.Tiled(2, 24).Load(0, 0)
	put2(k.Rows, tile.Pack[P](x, 1))
	put2(k.Column, tile.Pack[P](x, 0))
	put2(k.Rounded, tile.Map(x, func(v float32) float32 {
		p := tile.PairOf[P](0, v)
		if p == k.Constant {
			return 100
		}
		_, high := any(p).(interface{ Values() (low, high float32) }).Values()
		return high
	}))
}

// addPack wants the first values rounded, as cases has them side by side. A result of 1 is shown as 100.
func addPack[P tile.Pair](s *suite, name string, cases ...float32) {
	s.add("pack/"+name, func(r *rig) {
		in := generate(r, func(i int) float32 { return cases[2*i%len(cases)] }, 2, 24)
		k := packing[P]{one{}, tile.PairOf[P](0, 1), in, zeros[P](r, 2, 12), zeros[P](r, 1, 24), zeros[float32](r, 2, 24)}
		r.run(k)
		wantEach(r, k.Rounded, func(i int) float32 { return cases[(2*i+1)%len(cases)] })
		wantEach(r, k.Rows, func(i int) P { return tile.PairOf[P](cases[4*i%len(cases)], cases[(4*i+2)%len(cases)]) })
	})
}

// dequantizing multiplies X by the elements of W, which it works out in one of the ways that the compiler has short cuts for, or nearly has.
type dequantizing[T f16 | bf16, P tile.Pair] struct {
	one
	Form      string `tile:"const"`
	W         tile.Array[P]
	Zeros     tile.Array[int16]
	Scales, X tile.Array[T]
	Out       tile.Array[float32]
}

func (k dequantizing[T, P]) Run(tile.Block) {
	pairs, zeros, scales := k.W.Tiled(64, 32).Load(0, 0), k.Zeros.Tiled(64, 1).Load(0, 0), k.Scales.Tiled(64, 1).Load(0, 0)
	w, small := tile.Unpack[T](pairs, 1), tile.As[int8](zeros)
	switch k.Form {
	case "small_zeros":
		w = w.Sub(tile.As[T](small)).Mul(scales)
	case "large_zeros":
		w = w.Sub(tile.As[T](zeros)).Add(scales)
	case "float32":
		w = tile.As[T](tile.Unpack[float32](pairs, 1).Sub(tile.As[float32](small)).Mul(tile.As[float32](scales)))
	case "float32_large_zeros":
		w = tile.As[T](tile.Unpack[float32](pairs, 1).Sub(tile.As[float32](zeros)).Mul(tile.As[float32](scales)))
	case "interleaved":
		w = w.Mul(scales).Reshape(64, 2, 8, 4).Permute(0, 1, 3, 2).Reshape(64, 64)
	case "by_hand":
		twice := tile.Map(pairs, tile.Bitcast[uint8, P]).Reshape(64, 32, 1).Broadcast(64, 32, 2)
		w = tile.MapIndex(twice, func(b uint8, at tile.Coord) T { return tile.Convert[T](int(b>>(4*at[2])&15) - 8) }).Reshape(64, 64).Mul(scales)
	}
	put2(k.Out, tile.MMA(w, k.X.Tiled(64, 64).Load(0, 0), tile.Zeros[float32](64, 64)))
}

// addDequantizing multiplies by the identity, so that each element shows with its rounding.
func addDequantizing[T f16 | bf16, P tile.Pair](s *suite, name string, forms ...string) {
	for _, form := range forms {
		s.add("dequantize/"+name+"/"+form, func(r *rig) {
			r.run(dequantizing[T, P]{one{}, form, bytesAs[P](r, func(int) int { return r.rand.Int() }, 64, 32),
				generate(r, func(i int) int16 { return int16([]int{127, -128, 8, r.rand.IntN(5000) - 2500}[i%4]) }, 64, 1),
				generate(r, func(int) T { return tile.Convert[T](r.rand.NormFloat64()) }, 64, 1),
				generate(r, func(i int) T { return tile.Convert[T](1 - min(i%65, 1)) }, 64, 64), zeros[float32](r, 64, 64)})
		})
	}
}

// halves is arithmetic on 16-bit floats, which is done two at a time.
type halves[T f16 | bf16] struct {
	one
	X, Y, Out tile.Array[T]
}

func (k halves[T]) Run(tile.Block) {
	x, y := k.X.Tiled(1, 4096).Load(0, 0), k.Y.Tiled(1, 4096).Load(0, 0)
	inexact := tile.Map(x, func(v T) T { return tile.Convert[T](tile.Convert[float32](v) * 1.0001) })
	for i, result := range [...]tile.Tile[T]{x.Add(y), x.Sub(y), x.Mul(y), x.Mul(y).Add(x), x.Scale(tile.Convert[T](3)), inexact} {
		k.Out.Tiled(1, 4096).Store(result, i, 0)
	}
}

func addHalves[T f16 | bf16](s *suite, name string) {
	s.add("halves/"+name, func(r *rig) {
		draw := func(int) T { // any bits, and many zeros and subnormals
			return tile.Bitcast[T](uint16(r.rand.Uint32()) & []uint16{0xffff, 0xffff, 0xbfff, 0x80ff, 0x8000}[r.rand.IntN(5)])
		}
		r.run(halves[T]{one{}, generate(r, draw, 1, 4096), generate(r, draw, 1, 4096), zeros[T](r, 6, 4096)})
	})
}

type decodingScales struct {
	one
	In    tile.Array[e8m0]
	Out   tile.Array[float32]
	Short tile.Array[bf16]
}

func (k decodingScales) Run(tile.Block) {
	put1(k.Short, tile.As[bf16](tile.Map(k.In.Tiled(256).Load(0), e8m0.Float32)))
	put1(k.Out, tile.Map(k.In.Tiled(256).Load(0), e8m0.Float32))
}

func pairSuite() (s suite) {
	float := func(code int) float64 {
		return math.Copysign([]float64{0, 0.5, 1, 1.5, 2, 3, 4, 6}[code&7], float64(7-code))
	}
	signed := func(code int) int { return code - code/8*16 }
	addUnpack[bf16, e2m1](&s, "e2m1_bf16", func(code int) bf16 { return tile.Convert[bf16](float(code)) })
	addUnpack[f16, e2m1](&s, "e2m1_f16", func(code int) f16 { return tile.Convert[f16](float(code)) })
	addUnpack[int8, e2m1](&s, "e2m1_int8", func(code int) int8 { return int8(float(code)) })
	addUnpack[bf16, tile.Int4x2](&s, "int4_bf16", func(code int) bf16 { return tile.Convert[bf16](signed(code)) })
	addUnpack[uint16, tile.Int4x2](&s, "int4_uint16", func(code int) uint16 { return uint16(signed(code)) })
	addUnpack[f16, tile.Uint4x2](&s, "uint4_f16", tile.Convert[f16, int])
	addUnpack[bf16, tile.Uint4x2](&s, "uint4_bf16", tile.Convert[bf16, int])

	addDequantizing[bf16, tile.Uint4x2](&s, "uint4_bf16", "small_zeros", "large_zeros", "float32", "float32_large_zeros", "by_hand")
	addDequantizing[bf16, tile.Int4x2](&s, "int4_bf16", "small_zeros", "interleaved")
	addDequantizing[bf16, e2m1](&s, "e2m1_bf16", "interleaved")
	addDequantizing[f16, tile.Int4x2](&s, "int4_f16", "small_zeros", "large_zeros")
	addDequantizing[f16, e2m1](&s, "e2m1_f16", "float32", "interleaved")
	addHalves[f16](&s, "f16")
	addHalves[bf16](&s, "bf16")

	inf, nan, minusZero := mathf.Inf(1), float32(math.NaN()), float32(math.Copysign(0, -1))
	addPack[e2m1](&s, "e2m1", 0.25, 0, 0.26, 0.5, 0.75, 100, 1.25, 100, 1.26, 1.5, 1.75, 2, 2.49, 2, 2.5, 2, 2.51, 3, 3.5, 4, 5, 4, 5.01, 6,
		inf, 6, -inf, -6, nan, 0, -nan, 0, -1e-40, minusZero, minusZero, minusZero, -2.9, -3)
	addPack[tile.Int4x2](&s, "int4", 0.5, 0, -0.5, 0, 0.51, 100, 1.5, 2, -2.5, -2, -7.5, -8, 7.5, 7, inf, 7, -1e30, -8, nan, 0, -1, -1)
	addPack[tile.Uint4x2](&s, "uint4", 0.5, 0, -3, 0, 1.49, 100, 7.5, 8, 14.5, 14, 14.6, 15, inf, 15, -inf, 0, nan, 0)

	s.add("e8m0", func(r *rig) {
		k := decodingScales{warps(1), bytesAs[e8m0](r, func(i int) int { return i }, 256), zeros[float32](r, 256), zeros[bf16](r, 256)}
		r.run(k)
		wantEach(r, k.Out, func(i int) float32 {
			if i == 255 {
				return nan
			}
			return float32(math.Ldexp(1, i-127))
		})
	})
	return s
}

type printingCodes struct {
	one
	Float e2m1
	Int   tile.Int4x2
	Scale e8m0
}

func (k printingCodes) Run(tile.Block) {
	fmt.Printf("%v %.1f %v\n", k.Float, tile.Full(k.Int, 2), k.Scale)
}

func TestPrintPairs(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		r, k := &rig{T: t, dev: dev}, printingCodes{one{}, tile.PairOf[e2m1](1.5, -6), tile.PairOf[tile.Int4x2](-8, 7), tile.Bitcast[e8m0](uint8(125))}
		got := printed(t, func() { r.run(k) }) + fmt.Sprint(filled(r, k.Float, 2))
		if want := "[1.5 -6] [[-8.0 7.0] [-8.0 7.0]] 0.25\n[[1.5 -6] [1.5 -6]]"; got != want {
			t.Errorf("printed %q, want %q", got, want)
		}
	})
}

// scaledGemm adds A·Bᵀ to C. Both factors and their scales have K as their last axis.
type scaledGemm[A, B tile.Scaled, S tile.Scale] struct {
	one
	Tile           mnk `tile:"const"`
	A              tile.Array[A]
	B              tile.Array[B]
	AScale, BScale tile.Array[S]
	C              tile.Array[float32]
}

// span returns the elements along K that one T holds, or is the scale of.
func span[T any](isScale bool) int {
	switch any(*new(T)).(type) {
	case e2m1:
		return 2
	case e8m0:
		return 32
	}
	if isScale {
		return 16
	}
	return 1
}

func (k scaledGemm[A, B, S]) Grid() tile.Grid { return k.C.Tiled(k.Tile[0], k.Tile[1]).Grid() }

func (k scaledGemm[A, B, S]) Run(b tile.Block) {
	m, n, depth, i, j := k.Tile[0], k.Tile[1], k.Tile[2], b.ID(0), b.ID(1)
	as, bs := k.A.Tiled(m, depth/span[A](false)), k.B.Tiled(n, depth/span[B](false))
	aScales, bScales := k.AScale.Tiled(m, depth/span[S](true)), k.BScale.Tiled(n, depth/span[S](true))
	acc := k.C.Tiled(m, n).Load(i, j)
	for s := range as.Count(1) {
		acc = tile.ScaledMMA(as.Load(i, s), aScales.Load(i, s), bs.Load(j, s).T(), bScales.Load(j, s).T(), acc)
	}
	k.C.Tiled(m, n).Store(acc, i, j)
}

// encoded makes a [rows, depth] factor, or its scales, whose values are f(row, index along K).
func encoded[T tile.Element](r *rig, isScale bool, rows, depth int, f func(row, k int) float64) tile.Array[T] {
	n := span[T](isScale)
	return generate(r, func(i int) (v T) {
		row, k := i/(depth/n), i%(depth/n)*n
		switch x := f(row, k); p := any(&v).(type) {
		case *e2m1:
			*p = tile.PairOf[e2m1](float32(x), float32(f(row, k+1)))
		case *e8m0:
			*p = tile.Bitcast[e8m0](uint8(math.Float32bits(float32(x)) >> 23))
		case *e4m3:
			*p = tile.Convert[e4m3](x)
		case *tile.E5M2:
			*p = tile.Convert[tile.E5M2](x)
		}
		return v
	}, rows, depth/n)
}

// A scaledFactor gives exact elements and scales, by the row and the index along K. A scale is asked for at the start of its block.
type scaledFactor struct{ element, scale func(row, k int) float64 }

// addScaled wants the float64 product, which the values must let any order of float32 sums reach.
func addScaled[A, B tile.Scaled, S tile.Scale](s *suite, name string, size, tiles mnk, a, b scaledFactor) {
	s.add(name, func(r *rig) {
		m, n, depth, block := size[0], size[1], size[2], span[S](true)
		k := scaledGemm[A, B, S]{one{}, tiles, encoded[A](r, false, m, depth, a.element), encoded[B](r, false, n, depth, b.element),
			encoded[S](r, true, m, depth, a.scale), encoded[S](r, true, n, depth, b.scale), filled[float32](r, 1, m, n)}
		r.run(k)
		wantEach(r, k.C, func(i int) float32 {
			sum := 1.0
			for k := range depth {
				sum += a.element(i/n, k) * b.element(i%n, k) * math.Abs(a.scale(i/n, k-k%block)*b.scale(i%n, k-k%block))
			}
			return float32(sum)
		})
	})
}

func scaledSuite() (s suite) {
	among := func(salt int, values ...float64) func(row, k int) float64 {
		return func(row, k int) float64 {
			return values[uint32((row*1009+k+salt)*(k+row+7)*2654435761)>>16%uint32(len(values))]
		}
	}
	elements := []float64{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.5, -1, -1.5, -2, -3, -4, -6}
	factor := func(salt int, scales ...float64) scaledFactor {
		return scaledFactor{among(salt, elements...), among(salt+1, scales...)}
	}
	a, b := factor(0, 0.5, 1, 2, 4), factor(2, 0.25, 1, 2)
	fineA, fineB := factor(0, 0.5, 1.5, -1, 0), factor(2, 0.75, 1, -2.5)
	for name, shapes := range map[string][2]mnk{"whole": {{128, 128, 384}, {128, 128, 128}}, "ragged": {{70, 40, 160}, {64, 32, 64}}} {
		addScaled[e4m3, e4m3, e8m0](&s, "mxfp8/"+name, shapes[0], shapes[1], a, b)
		addScaled[e2m1, e2m1, e8m0](&s, "mxfp4/"+name, shapes[0], shapes[1], a, b)
		addScaled[e2m1, e2m1, e4m3](&s, "nvfp4/"+name, shapes[0], shapes[1], fineA, fineB)
	}
	addScaled[tile.E5M2, e2m1, e8m0](&s, "e5m2_e2m1", mnk{64, 32, 128}, mnk{64, 32, 64}, a, b)
	addScaled[e2m1, e4m3, e4m3](&s, "e2m1_e4m3/odd", mnk{5, 7, 96}, mnk{3, 7, 48}, fineA, fineB)

	// These have the kernels of the whole tiles above.
	whole, nan := mnk{128, 128, 128}, math.NaN()
	poisoned := func(f scaledFactor, at int) scaledFactor {
		return scaledFactor{
			func(row, k int) float64 { return math.Abs(f.element(row, k)) * float64(row%2) }, // zeros too
			func(row, k int) float64 {
				if row/2 == at && k == 64 {
					return nan
				}
				return f.scale(row, k)
			}}
	}
	addScaled[e4m3, e4m3, e8m0](&s, "mxfp8/nan", whole, whole, poisoned(a, 5), poisoned(b, 20))
	addScaled[e2m1, e2m1, e8m0](&s, "mxfp4/nan", whole, whole, poisoned(a, 5), poisoned(b, 20))
	addScaled[e2m1, e2m1, e4m3](&s, "nvfp4/nan", whole, whole, poisoned(fineA, 5), poisoned(fineB, 20))
	huge, tiny := scaledFactor{among(0, 0, 0.5, -1, 1.5), among(0, 0x1p127)}, scaledFactor{among(1, 0, 2, -3, 6), among(0, 0x1p-127)}
	addScaled[e4m3, e4m3, e8m0](&s, "mxfp8/extreme scales", whole, whole, huge, tiny)
	addScaled[e2m1, e2m1, e8m0](&s, "mxfp4/extreme scales", whole, whole, tiny, huge)
	addScaled[e4m3, e4m3, e8m0](&s, "mxfp8/extreme elements", whole, whole,
		scaledFactor{among(0, 448, -448), among(0, 0x1p119)}, scaledFactor{among(1, 0x1p-9, -0x1p-8), among(0, 0x1p-117)})
	addScaled[e2m1, e2m1, e4m3](&s, "nvfp4/extreme scales", whole, whole, factor(0, 448), factor(1, 0x1p-9))
	return s
}
