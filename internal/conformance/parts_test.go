package conformance

import "github.com/gotile/gotile/tile"

// This file holds what the kernels of several suites share.

type (
	f16  = tile.F16
	bf16 = tile.BF16
)

// one is embedded in kernels to give them hints and, unless they have their own Grid, one block.
type one struct{ hints tile.Hints }

func (one) Grid() tile.Grid     { return tile.Blocks(1) }
func (o one) Hints() tile.Hints { return o.hints }

func warps(n int) one  { return one{tile.Hints{Warps: n}} }
func stages(n int) one { return one{tile.Hints{Stages: n}} }

// put1 and put2 store a tile of rank 1 or 2 at the start of a.
func put1[T any](a tile.Array[T], x tile.Tile[T]) { a.Tiled(x.Dim(0)).Store(x, 0) }
func put2[T any](a tile.Array[T], x tile.Tile[T]) { a.Tiled(x.Dim(0), x.Dim(1)).Store(x, 0, 0) }

// record is an element with padding, and fields of several sizes.
type record struct {
	Flag  bool
	Key   int16
	Value float64
	Bytes [3]uint8
}

// square loads a[i], which faults if there is none.
func square[T any](a tile.Array[T], i, n int) tile.Tile[T] {
	return a.Index(0, i).Tiled(n, n).Load(0, 0) // faults
}
