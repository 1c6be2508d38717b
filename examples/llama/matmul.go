package main

import (
	"reflect"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// matMul multiplies weights by the vectors of several tokens.
type matMul[T tile.Float] struct {
	weights, x tile.Array[T] // [outputs, columns] and [tokens, columns]
	sink       sink
	parts      int    // the blocks that share each sum
	tiles      tiling `tile:"const"`
}

type tiling struct {
	tokens, outputs, columns int
	split                    bool // there are several parts
}

func newMatMul[T tile.Float](on gotile.Info, weights, x tile.Array[T], to sink) matMul[T] {
	side := min(max(powerOfTwo(x.Dim(0)), 16), 64)
	k := matMul[T]{weights, x, to, 1, tiling{tokens: side, outputs: max(side, 32), columns: 128}}
	t, cores := &k.tiles, on.Multiprocessors
	blocks := func(tokens, outputs int) int {
		return tile.CeilDiv(x.Dim(0), tokens) * tile.CeilDiv(weights.Dim(0), outputs)
	}
	switch {
	case isCPU(on): // it reads in place the tiles that lie inside their arrays, and each operation has a cost of its own
		*t = tiling{tokens: min(powerOfTwo(x.Dim(0)), 64), outputs: 64, columns: tile.CeilDiv(x.Dim(1), tile.CeilDiv(x.Dim(1), 4096))}
	case reflect.TypeFor[T]().Size() > 2: // no tensor cores
		t.columns = 32
	case x.Dim(0) > 64 && 2*blocks(128, 128) > cores:
		// The widest tiles are the fastest, unless they leave much of their last wave idle.
		*t = tiling{tokens: 128, outputs: 128, columns: 64}
		if on.AsyncProducts && 2*tile.CeilDiv(blocks(128, 256), cores) <= tile.CeilDiv(blocks(128, 128), cores) {
			t.outputs = 256
		}
	default:
		k.parts = max(1, min(cores/blocks(t.tokens, t.outputs), x.Dim(1)/512))
		t.split = k.parts > 1
	}
	return k
}

func (k matMul[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.x.Dim(0), k.tiles.tokens), tile.CeilDiv(k.weights.Dim(0), k.tiles.outputs), k.parts)
}

func (k matMul[T]) Run(b tile.Block) {
	t, i, j := k.tiles, b.ID(0), b.ID(1)
	x, weights := k.x.Tiled(t.tokens, t.columns), k.weights.Tiled(t.outputs, t.columns)
	first, steps := 0, x.Count(1)
	if t.split {
		steps = tile.CeilDiv(steps, k.parts)
		first = b.ID(2) * steps
	}
	sums, last := tile.Zeros[float32](t.tokens, t.outputs), true
	for s := range steps {
		sums = tile.MMA(x.Load(i, first+s), weights.Load(j, first+s).T(), sums)
	}
	if t.split {
		sums, last = tile.Join(b, 2, sums, tile.Tile[float32].Add)
	}
	if last {
		k.sink.put(sums, i, j)
	}
}
