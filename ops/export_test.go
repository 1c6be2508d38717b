package ops

import (
	"flag"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// BestMatMul returns the kernel that MatMul would launch on a Hopper of some size.
func BestMatMul[T, Out tile.Number](multiprocessors int, c tile.Array[Out], a, b tile.Array[T]) tile.Kernel {
	return bestMatMul(card{multiprocessors: multiprocessors}, c, a, b)
}

var allTilings = flag.Bool("tilings", false, "test every tiling of MatMul, and not a sample")

// EachMatMul returns a kernel for each tiling that MatMul chooses from, with K in two parts where it can be.
func EachMatMul[T, Out tile.Number](q gotile.Queue, c tile.Array[Out], a, b tile.Array[T]) (kernels []tile.Kernel) {
	all := factorsOf[Out](cardOf(q), a, b, a.Dim(1)).tilings()
	for i, t := range all {
		if !*allTilings && i%(1+len(all)/familySize) != 0 {
			continue
		}
		parts := 1
		if t.splits {
			parts = 2
		}
		kernels = append(kernels, newMatMul(c, a, b, t, parts))
	}
	return kernels
}

// EachBlockScaled returns BlockScaledMatMul's kernel under each plan for many rows, whether or not it would choose that.
func EachBlockScaled(q gotile.Queue, c tile.Array[tile.BF16], a, b tile.Array[tile.E4M3], aScales, bScales tile.Array[float32]) (kernels []tile.Kernel) {
	for _, p := range blockScaledPlans(cardOf(q), 1<<20, true) {
		kernels = append(kernels, blockScaledMatMul[tile.E4M3, tile.BF16]{blockScaled[tile.E4M3, tile.BF16]{c, a, b, aScales, bScales, p.tiling, p.hints}, parts{1, aScales.Dim(1)}})
	}
	return kernels
}
