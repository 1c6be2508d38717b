package ops

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// ScaledMatMul computes c = scale·a·b for factors in MXFP8, MXFP4 or NVFP4, by [tile.ScaledMMA]. The shapes are [M,N] for c,
// [M,K] and [M,K/block] for a and its scales, and [K,N] and [K/block,N] for b and its. Pairs lie along K, and so halve that extent.
// NVFP4's scales of whole tensors go in scale; otherwise pass 1.
//
// The scales are plain matrices, not in cuBLAS's swizzled order. It is fastest where all four inputs are contiguous along K.
func ScaledMatMul[T tile.Scaled, S tile.Scale, Out tile.Float](q gotile.Queue, c tile.Array[Out], a tile.Array[T], aScales tile.Array[S], b tile.Array[T], bScales tile.Array[S], scale float32) error {
	const op = "ScaledMatMul"
	perByte, block := formatOf[T, S]()
	m, n, blocks := fromEnd(c, 2), fromEnd(c, 1), fromEnd(aScales, 1)
	if k := blocks * block / perByte; !hasShape(c, m, n) || !hasShape(a, m, k) || !hasShape(aScales, m, blocks) || !hasShape(b, k, n) || !hasShape(bScales, blocks, n) {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [M,N], [M,%dB] and [%[2]dB,N], and [M,B] and [B,N] for the scales, but c is %s, a is %s, b is %s, aScales is %s and bScales is %s",
			op, block/perByte, describe(c), describe(a), describe(b), describe(aScales), describe(bScales))
	}
	err := checkApart(op, overlap.Out("c", c), overlap.In("a", a), overlap.In("aScales", aScales), overlap.In("b", b),
		overlap.In("bScales", bScales))
	if err != nil || c.Len() == 0 {
		return err
	}
	t := tiling{m: 128, n: 128, k: 128}
	if on := cardOf(q); on.compact && !on.fp8 && perByte == 1 { // threads need the registers to widen the factors
		t.k /= 2
	}
	return q.Launch(scaledMatMul[T, S, Out]{c, a, b, aScales, bScales, scale, t})
}

// formatOf returns the elements in a T, and those that share an S.
func formatOf[T tile.Scaled, S tile.Scale]() (perByte, block int) {
	perByte, block = 1, mxBlock
	if _, isPair := any(*new(T)).(tile.E2M1x2); isPair {
		perByte = 2
	}
	if _, isPower := any(*new(S)).(tile.E8M0); !isPower {
		block /= 2
	}
	return perByte, block
}

type scaledMatMul[T tile.Scaled, S tile.Scale, Out tile.Float] struct {
	c                tile.Array[Out]
	a, b             tile.Array[T]
	aScales, bScales tile.Array[S]
	scale            float32
	tiles            tiling `tile:"const"`
}

func (k scaledMatMul[T, S, Out]) Grid() tile.Grid { return k.c.Tiled(k.tiles.m, k.tiles.n).Grid() }

func (k scaledMatMul[T, S, Out]) Run(block tile.Block) {
	perByte, perScale := formatOf[T, S]()
	t, i, j := k.tiles, block.ID(0), block.ID(1)
	as, aScales := k.a.Tiled(t.m, t.k/perByte), k.aScales.Tiled(t.m, t.k/perScale)
	bs, bScales := k.b.Tiled(t.k/perByte, t.n), k.bScales.Tiled(t.k/perScale, t.n)
	acc := tile.Zeros[float32](t.m, t.n)
	for s := range as.Count(1) {
		acc = tile.ScaledMMA(as.Load(i, s), aScales.Load(i, s), bs.Load(s, j), bScales.Load(s, j), acc)
	}
	k.c.Tiled(t.m, t.n).Store(tile.As[Out](acc.Scale(k.scale)), i, j)
}
