package ops

import "github.com/gotile/gotile/tile"

// moments are what the gradient of a norm needs of each row. With g = dOut·weight:
//
//	normal = (x - shift)·factor - offset
//	dx = (g - level - normal·slope)·factor
type moments[W any] struct{ shift, factor, offset, level, slope tile.Tile[W] }

// A walk shows visit each tile of a band, with the number of columns from there on.
type walk[W any] func(visit func(x, g tile.Tile[W], n int))

// inPieces loads the i-th band in tiles of some width.
func (k normBackward[T, W]) inPieces(i, width int) walk[W] {
	k.width = width
	return func(visit func(x, g tile.Tile[W], n int)) {
		for j := range tile.CeilDiv(k.weight.Len(), width) {
			x, dy, weight := k.load(i, j)
			visit(x, dy.Mul(weight), k.weight.Len()-j*width)
		}
	}
}

// momentsOf tries plain sums of the i-th band first. Where those show that squares have left the range, or that the mean drowns
// the spread, it sums again about the mean, in a unit that is a power of two. That goes by small pieces, to need no more registers.
func (k normBackward[T, W]) momentsOf(i int, each walk[W]) moments[W] {
	zero := tile.Zeros[W](k.height, 1)
	average := func(so, terms tile.Tile[W]) tile.Tile[W] { return so.Add(terms.Sum(1).Scale(k.share)) }
	var mean, variance, level, covariance tile.Tile[W]
	measure := func(seen func(x tile.Tile[W], n int) tile.Tile[W]) {
		mean, variance, level, covariance = zero, zero, zero, zero
		each(func(x, g tile.Tile[W], n int) {
			if x = seen(x, n); k.centre {
				mean = average(mean, x)
			}
			if variance, covariance = average(variance, x.Mul(x)), average(covariance, g.Mul(x)); k.centre {
				level = average(level, g)
			}
		})
		variance, covariance = variance.Sub(mean.Mul(mean)), covariance.Sub(mean.Mul(level))
	}

	measure(func(x tile.Tile[W], _ int) tile.Tile[W] { return x })
	factor := tile.Map(variance, func(variance W) W { return (variance + k.eps).rsqrt() })
	farthest := W(1) // standard deviations of the mean from 0. The variance's rounding grows as its square.
	if k.narrow {
		farthest = 16
	}
	if allRows(tile.Map2(factor, mean, func(factor, mean W) bool { return inRange(factor) && (mean*factor).abs() < farthest })) {
		return moments[W]{zero, factor, mean.Mul(factor), level, covariance.Mul(factor)}
	}

	each = k.inPieces(i, floorPowerOfTwo(k.width)/8)
	greatest, shift := tile.Full(1/k.eps.rsqrt(), k.height, 1), zero
	each(func(x, _ tile.Tile[W], _ int) { greatest = greatest.Maximum(tile.Map(x, W.abs).Max(1)) })
	unit := tile.Map(greatest, W.unit)
	if k.centre {
		each(func(x, _ tile.Tile[W], _ int) { shift = average(shift, x.Mul(unit)) })
	}
	measure(func(x tile.Tile[W], n int) tile.Tile[W] { return padded(x.Mul(unit).Sub(shift), n, 0) })
	inUnits := tile.Map2(variance, unit, func(variance, unit W) W {
		if variance <= 0 { // the row is constant, or padding
			return 0
		}
		return (variance + k.eps*unit*unit).rsqrt()
	})
	factor = tile.Map2(inUnits, unit, func(inUnits, unit W) W {
		if inUnits == 0 && k.eps > 0 {
			return k.eps.rsqrt()
		}
		return inUnits * unit
	})
	centre := shift.Add(mean) // which is exact for a constant row
	return moments[W]{centre.Div(unit), factor, mean.Sub(centre.Sub(shift)).Mul(inUnits), level, covariance.Mul(inUnits)}
}

// rowMoments finds those of long rows.
type rowMoments[T tile.Float, W precision[W]] struct{ normBackward[T, W] }

func (k rowMoments[T, W]) Grid() tile.Grid { return tile.Blocks(k.bands()) }

func (k rowMoments[T, W]) Run(b tile.Block) {
	m := k.momentsOf(b.ID(0), k.inPieces(b.ID(0), k.width))
	for n, v := range [...]tile.Tile[W]{m.shift, m.factor, m.offset, m.level, m.slope} {
		k.moments.Tiled(1, 1).Store(v, b.ID(0), n)
	}
}
