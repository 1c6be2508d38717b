package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

var fourBitFormats = []string{"int4", "mxfp4", "own"}

func quantizedRows(z sizer) (rows []row) {
	for _, format := range fourBitFormats {
		for _, m := range []int{1, 16, 32} {
			rows = append(rows, fourBitRow(z, format, m, 28672, 8192))
		}
	}
	return append(rows,
		blockScaledProductRow(z, 0, 4096, 4096, 7168), blockScaledProductRow(z, 0, 64, 7168, 16384), blockScaledProductRow(z, 8, 16384, 4096, 7168),
		scaledRow[tile.E4M3, tile.E8M0](z, "mxfp8", 1, 32), scaledRow[tile.E2M1x2, tile.E8M0](z, "mxfp4", 2, 32), scaledRow[tile.E2M1x2, tile.E4M3](z, "nvfp4", 2, 16))
}

// fourBits draws a weight of 100 MB or more, at a batch where reading it is all the work.
func (d drawer) fourBits() (shape, origin string) {
	for {
		m := pick(d, models)
		if l := pick(d, m.denseLayers()); volume(l.n, l.k) >= 2e8 {
			return fmt.Sprintf("%dx%dx%d/%s", d.logUniform(1, 32), roundUp(l.n, 16), l.k, pick(d, fourBitFormats[:2])), m.name + " " + l.name
		}
	}
}

// randomBytes adds an input of nearly any bytes.
func randomBytes[T tile.Element](s *setup, shape ...int) tile.Array[T] {
	return tile.Reinterpret[T](random[int8](s, 36, shape...))
}

// randomPowers adds an input of exponents, and returns 2 to those less 4.
func randomPowers(s *setup, shape ...int) tile.Array[tile.E8M0] {
	exponents := random[int8](s, 1, shape...)
	check(s.dev.Launch(addBias{exponents.Reshape(exponents.Len())}))
	return tile.Reinterpret[tile.E8M0](exponents)
}

type addBias struct{ Exponents tile.Array[int8] }

func (k addBias) Grid() tile.Grid { return k.Exponents.Tiled(fillTile).Grid() }

func (k addBias) Run(b tile.Block) {
	tiles := k.Exponents.Tiled(fillTile)
	tiles.Store(tiles.Load(b.ID(0)).Add(tile.Full[int8](127-4)), b.ID(0))
}

// ownWeights is a kernel as a user writes it, on the activations as they lie: Out = X·Wᵀ, for signed weights with a scale for each 64.
type ownWeights struct {
	X, Scales, Out bf16s
	W              tile.Array[tile.Int4x2]
	Tokens         int `tile:"const"`
}

const ownGroup, ownTile = 64, 256

func (k ownWeights) Grid() tile.Grid { return k.Out.Tiled(k.Tokens, ownTile).Grid() }

func (k ownWeights) Hints() tile.Hints { return tile.Hints{Warps: 16} }

func (k ownWeights) Run(b tile.Block) {
	const n, depth = ownTile, ownTile
	i, j := b.ID(0), b.ID(1)
	xs, acc := k.X.Tiled(k.Tokens, depth), tile.Zeros[float32](n, k.Tokens)
	for s := range xs.Count(1) {
		values := tile.Unpack[tile.BF16](k.W.Tiled(n, depth/2).Load(j, s), 1).Reshape(n, depth/ownGroup, ownGroup)
		scales := k.Scales.Tiled(n, depth/ownGroup).Load(j, s).Reshape(n, depth/ownGroup, 1)
		acc = tile.MMA(values.Mul(scales).Reshape(n, depth), xs.Load(i, s).T(), acc)
	}
	k.Out.Tiled(k.Tokens, n).Store(tile.As[tile.BF16](acc.T()), i, j)
}

// fourBitRow counts the bytes of all operands. Scales lie as checkpoints have them: those of integers by groups, and MXFP4's by rows.
func fourBitRow(z sizer, format string, m, n, k int) row {
	name := fmt.Sprintf("4-bit/%s/%dx%dx%d", format, m, n, k)
	m, n, k = z.of(m), z.of(n), roundUp(z.of(k), 128)
	groups := map[string]int{"int4": k / 128, "mxfp4": k / 32, "own": k / ownGroup}[format]
	perGroup := map[string]int{"int4": 3, "mxfp4": 1, "own": 2}[format]
	return row{
		name: name, group: "4-bit weights", unit: traffic, goals: []goal{{copies, 0.70}},
		work: volume(n, k/2+groups*perGroup) + 2*volume(m, n+k),
		setUp: func(s *setup) {
			x, w, out := random[tile.BF16](s, 1, m, k), randomBytes[tile.Uint4x2](s, n, k/2), zeros[tile.BF16](s, m, n)
			var run launch
			switch format {
			case "int4":
				scales, points := random[tile.BF16](s, 1.0/64, groups, n), random[int8](s, 4, groups, n)
				run = func(q gotile.Queue) error { return ops.Int4MatMul(q, out, x, w.T(), scales, points) }
			case "mxfp4":
				scales := randomPowers(s, n, groups)
				run = func(q gotile.Queue) error {
					return ops.MXFP4MatMul(q, out, x, tile.Reinterpret[tile.E2M1x2](w).T(), scales.T())
				}
			default:
				run = launcher(ownWeights{x, random[tile.BF16](s, 1.0/64, groups, n).T(), out, tile.Reinterpret[tile.Int4x2](w), roundUp(min(m, 32), 8)})
			}
			s.pose(format+"_weights", nil)
			compete(s, "gotile", out, run)
			s.ownCopy(z)
		},
	}
}

// blockScaledProductRow is dense for 0 groups. It rounds the shapes to those that cuBLAS takes.
func blockScaledProductRow(z sizer, groups, m, n, k int) row {
	name, sizes := fmt.Sprintf("block-scaled/%dx%dx%d", m, n, k), []int{z.of(m)}
	if groups > 0 {
		name, sizes = fmt.Sprintf("block-scaled/%dx%dx%dx%d", groups, m, n, k), route(z.of(m), z.of(groups))
	}
	var ends []int32
	m, n, k = 0, roundUp(z.of(n), scaleBlock), roundUp(z.of(k), max(4/int(z), 1)*scaleBlock)
	for _, size := range sizes {
		m += roundUp(size, 4)
		ends = append(ends, int32(m))
	}
	return row{
		name: name, group: "block-scaled fp8", unit: flops, work: 2 * volume(m, n, k), goals: []goal{{"cublas", 0.97}},
		setUp: func(s *setup) {
			x, w, out := random[tile.E4M3](s, 1, m, k), random[tile.E4M3](s, 1, len(ends), n, k).T(), zeros[tile.BF16](s, m, n)
			xScales, wScales := random[float32](s, 1, k/scaleBlock, m).T(), random[float32](s, 1, len(ends), n/scaleBlock, k/scaleBlock).T()
			endsThere := uploaded(s, ends, len(ends))
			s.pose("block_scaled_groups", map[string]any{"ends": ends})
			compete(s, "gotile", out, func(q gotile.Queue) error {
				if groups == 0 {
					return ops.BlockScaledMatMul(q, out, x, xScales, w.Index(0, 0), wScales.Index(0, 0))
				}
				return ops.GroupedBlockScaledMatMul(q, out, x, xScales, w, wScales, endsThere)
			})
		},
	}
}

// scaledRow is held against cuBLAS in bf16, on factors that have been scaled beforehand.
func scaledRow[T tile.Scaled, S tile.Scale](z sizer, format string, perByte, block int) row {
	n := roundUp(z.of(4096), 32)
	return row{
		name: "scaled/" + format, unit: flops, work: 2 * volume(n, n, n), goals: []goal{{"bf16", 0}},
		setUp: func(s *setup) {
			factor := func() (values tile.Array[T], scales tile.Array[S]) {
				if perByte == 1 {
					values = tile.Reinterpret[T](random[tile.E4M3](s, 1, n, n))
				} else {
					values = randomBytes[T](s, n, n/2)
				}
				if block == 16 {
					return values, tile.Reinterpret[S](random[tile.E4M3](s, 1, n, n/block))
				}
				return values, tile.Reinterpret[S](randomPowers(s, n, n/block))
			}
			x, xScales := factor()
			w, wScales := factor()
			out := zeros[tile.BF16](s, n, n)
			s.pose("scaled_factors", nil)
			compete(s, "gotile", out, func(q gotile.Queue) error { return ops.ScaledMatMul(q, out, x, xScales, w.T(), wScales.T(), 1) })
		},
	}
}
