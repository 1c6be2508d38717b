package ops

import (
	"cmp"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// RMSNormBackward computes the gradients of [RMSNorm]'s x and weight from that of its out. dx may be dOut or x.
// It needs nothing from the forward pass.
func RMSNormBackward[T tile.Float](q gotile.Queue, dx, dWeight, dOut, x, weight tile.Array[T], eps float32) error {
	return normGradients("RMSNormBackward", q, dx, []tile.Array[T]{dWeight}, dOut, x, weight, eps)
}

// LayerNormBackward is to [LayerNorm] as [RMSNormBackward] is to RMSNorm.
func LayerNormBackward[T tile.Float](q gotile.Queue, dx, dWeight, dBias, dOut, x, weight tile.Array[T], eps float32) error {
	return normGradients("LayerNormBackward", q, dx, []tile.Array[T]{dWeight, dBias}, dOut, x, weight, eps)
}

// normGradients takes the gradient of the weight, and for LayerNorm that of the bias, as vectors.
func normGradients[T tile.Float](op string, q gotile.Queue, dx tile.Array[T], vectors []tile.Array[T], dOut, x, weight tile.Array[T], eps float32) error {
	if err := cmp.Or(checkEps(op, eps), checkGradient(op, "x", dx, dOut, x)); err != nil {
		return err
	}
	arguments := append(make([]overlap.Argument, 0, 6), overlap.Out("dx", dx), overlap.Reusable("dOut", dOut), overlap.Reusable("x", x), overlap.In("weight", weight))
	for i, v := range vectors {
		name := [...]string{"dWeight", "dBias"}[i]
		if err := checkVector(op, name, v, x); err != nil {
			return err
		}
		arguments = append(arguments, overlap.Out(name, v))
	}
	if err := cmp.Or(checkVector(op, "weight", weight, x), checkApart(op, arguments...)); err != nil || weight.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return planNormBackward[double](cardOf(q), dx, dOut, x, weight, eps, len(vectors) == 2).launch(op, q, vectors)
	}
	return planNormBackward[single](cardOf(q), dx, dOut, x, weight, eps, len(vectors) == 2).launch(op, q, vectors)
}

// normBackward gives each block every so many bands of rows. The block keeps its share of the
// vectors' gradients in registers, and leaves it in partials, which sumPartials adds in a fixed order.
//
// Of long rows a block takes only one tile's columns, and rowMoments has been over them before.
type normBackward[T tile.Float, W precision[W]] struct {
	norm[T, W] // out is dx
	dOut       tile.Array[T]
	partials   tile.Array[W] // [blocks, vectors, columns]
	moments    tile.Array[W] // [rows, 5], for long ones
	centre     bool          `tile:"const"` // it is LayerNorm
	blocks     int
	hints      tile.Hints
}

func (k normBackward[T, W]) Hints() tile.Hints { return k.hints }

func (k normBackward[T, W]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.weight.Len(), k.width), k.blocks)
}

// bands counts the runs of height rows, in all matrices.
func (k normBackward[T, W]) bands() int {
	return tile.CeilDiv(fromEnd(k.x, 2), k.height) * matrices(k.x)
}

// bandOf cuts up the i-th of those.
func (k normBackward[T, W]) bandOf(a tile.Array[T], i int) tile.Tiled[T] {
	if a = k.columns(a); a.Rank() == 2 {
		return k.band(a, i)
	}
	each := tile.CeilDiv(fromEnd(k.x, 2), k.height)
	return k.band(matrix(a, k.x, i/each), i%each)
}

// load returns the j-th tiles of a band.
func (k normBackward[T, W]) load(i, j int) (x, dy, weight tile.Tile[W]) {
	xs, dys, weights := k.bandOf(k.x, i), k.bandOf(k.dOut, i), k.columns(k.weight).Tiled(k.width)
	return tile.As[W](xs.Load(0, j)), tile.As[W](dys.Load(0, j)), tile.As[W](weights.Load(j))
}

func (k normBackward[T, W]) Run(b tile.Block) {
	j := 0
	if k.long {
		j = b.ID(0)
	}
	dWeight, dBias := tile.Zeros[W](k.height, k.width), tile.Zeros[W](k.height, k.width)
	for i := b.ID(1); i < k.bands(); i += b.Count(1) {
		x, dy, weight := k.load(i, j)
		var m moments[W]
		if k.long {
			at := func(n int) tile.Tile[W] { return k.moments.Tiled(1, 1).Load(i, n) }
			m = moments[W]{at(0), at(1), at(2), at(3), at(4)}
		} else {
			m = k.momentsOf(i, func(visit func(x, g tile.Tile[W], n int)) { visit(x, dy.Mul(weight), k.weight.Len()) })
		}
		normal, g := x.Mul(m.factor), dy.Mul(weight)
		if k.centre {
			normal, g = x.Sub(m.shift).Mul(m.factor).Sub(m.offset), g.Sub(m.level)
			dBias = dBias.Add(dy)
		}
		dWeight = dWeight.Add(dy.Mul(normal))
		k.bandOf(k.out, i).Store(tile.As[T](g.Sub(normal.Mul(m.slope)).Mul(m.factor)), 0, j)
	}
	partials := k.partials.Index(0, b.ID(1)).Tiled(1, k.width)
	partials.Store(dWeight.Sum(0), 0, j)
	if k.centre {
		partials.Store(dBias.Sum(0), 1, j)
	}
}

type sumPartials[T tile.Float, W precision[W]] struct {
	vectors  []tile.Array[T]
	partials tile.Array[W]
	height   int `tile:"const"`
}

func (k sumPartials[T, W]) width() int { return 4096 / k.height }

func (k sumPartials[T, W]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.partials.Dim(2), k.width()), len(k.vectors))
}

func (k sumPartials[T, W]) Run(b tile.Block) {
	parts, sum := k.partials.Index(1, b.ID(1)).Tiled(k.height, k.width()), tile.Zeros[W](k.height, k.width())
	for i := range parts.Count(0) {
		sum = sum.Add(parts.Load(i, b.ID(0)))
	}
	k.vectors[b.ID(1)].Tiled(k.width()).Store(tile.As[T](sum.Sum(0)).Reshape(k.width()), b.ID(0))
}
