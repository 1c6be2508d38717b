package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// MatMul computes c = a·b, for shapes [...,M,N], [...,M,K] and [...,K,N]. The
// leading axes of a and b broadcast to c's. For a transposed operand pass its T().
// As in NumPy, an a of shape [K] is one row and such a b one column, and c then lacks that axis.
//
// Floats are multiplied and added in float32, or float64 for that type. float32
// operands keep all their bits: pass TF32 ones to use tensor cores. Sums of integers
// are exact, whatever their size. Each sum is then converted to Out as by
// [tile.Convert], which rounds once to a float, and wraps from one integer to another.
//
// One matrix b takes at most 24 kernels, whatever M. So put a layer's weight there.
func MatMul[T, Out tile.Number](q gotile.Queue, c tile.Array[Out], a, b tile.Array[T]) error {
	c, a, b = vectorsAsMatrices(c, a, b)
	if err := checkProduct("MatMul", c, a, b); err != nil {
		return err
	}
	if err := checkApart("MatMul", overlap.Out("c", c), overlap.In("a", a), overlap.In("b", b)); err != nil || c.Len() == 0 {
		return err
	}
	if matrices(b) == 1 { // one weight for all rows, which may then be those of one matrix
		b = b.Reshape(fromEnd(b, 2), fromEnd(b, 1))
		if a.Rank() == c.Rank() && matrices(a) == matrices(c) {
			c, a = merge(c, a, c.Rank()-1)
		} else if matrices(c) == 1 {
			c, a = c.Reshape(fromEnd(c, 2), fromEnd(c, 1)), a.Reshape(fromEnd(a, 2), fromEnd(a, 1))
		}
	}
	return q.Launch(bestMatMul(cardOf(q), c, a, b))
}

func bestMatMul[T, Out tile.Number](on card, c tile.Array[Out], a, b tile.Array[T]) tile.Kernel {
	k := fromEnd(a, 1)
	p := problem{on, factorsOf[Out](on, a, b, k), [][2]int{{fromEnd(c, 2), fromEnd(c, 1)}}, k, matrices(c), c.Rank() > 2}
	t, parts := p.best()
	return newMatMul(c, a, b, t, parts)
}

// newMatMul chooses the type of the sums.
func newMatMul[T, Out tile.Number](c tile.Array[Out], a, b tile.Array[T], t tiling, parts int) tile.Kernel {
	k := fromEnd(a, 1)
	depth := t.depth(k, parts)
	if t.transposed {
		c, a, b = c.T(), b.T(), a.T()
	}
	switch {
	case sizeOf[T]() == 8:
		return matMul[T, T, Out]{c, a, b, parts, depth, t}
	case !isInteger[T]():
		return matMul[T, float32, Out]{c, a, b, parts, depth, t}
	case fitsInt32[T](k):
		return matMul[T, int32, Out]{c, a, b, parts, depth, t}
	}
	return matMul[T, int64, Out]{c, a, b, parts, depth, t}
}

type matMul[T, Acc, Out tile.Number] struct {
	c     tile.Array[Out]
	a, b  tile.Array[T]
	parts int    // of K, each of which has blocks of its own. A batch has one.
	depth int    // of a part: whole steps
	tiles tiling `tile:"const"`
}

func (k matMul[T, Acc, Out]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(fromEnd(k.c, 2), k.tiles.m), tile.CeilDiv(fromEnd(k.c, 1), k.tiles.n), matrices(k.c)*k.parts)
}

func (k matMul[T, Acc, Out]) Hints() (h tile.Hints) {
	if h.Cluster[0] = 1; k.tiles.pairs {
		h.Cluster[0] = 2
	}
	return h
}

func (k matMul[T, Acc, Out]) Run(block tile.Block) {
	t, z := k.tiles, block.ID(2)
	c, a, b := matrix(k.c, k.c, z), matrix(k.a, k.c, z), matrix(k.b, k.c, z)
	if !t.splits {
		multiplyTile[Acc](c, a, b, t, block.ID(0), block.ID(1), fromEnd(k.a, 1))
		return
	}
	at, first, stride := placeOf(c, a, b, t, block.ID(0), block.ID(1)), z*k.depth, t.k
	if t.interleaved {
		first, stride = z*t.k, k.parts*t.k
	}
	// A loop that is bounded by an array's extent need not look whether it has been cancelled.
	part := sumTile[Acc](a, b, t, at, first, stride, min(k.depth, a.Dim(1)))
	if sum, last := tile.Join(block, 2, part, tile.Tile[Acc].Add); last {
		storeTile(c, at, tile.As[Out](sum))
	}
}

// multiplyTile computes tile (i, j) of c = a·b, where a has no more than depth columns.
func multiplyTile[Acc, T, Out tile.Number](c tile.Array[Out], a, b tile.Array[T], t tiling, i, j, depth int) {
	if t.wideBits > 0 {
		multiplyWideTile(c, a, b, t, i, j, depth)
		return
	}
	at := placeOf(c, a, b, t, i, j)
	storeTile(c, at, tile.As[Out](sumTile[Acc](a, b, t, at, 0, t.k, depth)))
}

// sumTile adds up a tile of a·b over depth columns of a, in steps that lie a stride apart.
func sumTile[Acc, T tile.Number](a, b tile.Array[T], t tiling, at place, first, stride, depth int) tile.Tile[Acc] {
	as, bs := a.Tiled(t.m, t.k), b.Tiled(t.k, t.n)
	acc := tile.Zeros[Acc](t.m, t.n)
	for s := range tile.CeilDiv(depth, t.k) {
		acc = tile.MMA(as.LoadAt(at.row.start, first+s*stride), bs.LoadAt(first+s*stride, at.column.start), acc)
	}
	return acc
}
