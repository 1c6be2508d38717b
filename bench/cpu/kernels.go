package main

import (
	"embed"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// These kernels are written as for a GPU, with tiles that suit one.

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

type saxpy struct {
	a         float32
	x, y, out tile.Array[float32]
}

const saxpyTile = 1024

func (k saxpy) Grid() tile.Grid { return k.out.Tiled(saxpyTile).Grid() }

func (k saxpy) Run(b tile.Block) {
	i := b.ID(0)
	x, y := k.x.Tiled(saxpyTile).Load(i), k.y.Tiled(saxpyTile).Load(i)
	k.out.Tiled(saxpyTile).Store(x.Scale(k.a).Add(y), i)
}

type mappedSaxpy struct{ saxpy }

func (k mappedSaxpy) Run(b tile.Block) {
	i := b.ID(0)
	x, y := k.x.Tiled(saxpyTile).Load(i), k.y.Tiled(saxpyTile).Load(i)
	k.out.Tiled(saxpyTile).Store(tile.Map2(x, y, func(x, y float32) float32 { return k.a*x + y }), i)
}

type threadSaxpy struct{ saxpy }

const threads = 256

func (k threadSaxpy) Grid() tile.Grid { return k.out.Tiled(threads).Grid() }

func (k threadSaxpy) Run(b tile.Block) {
	b.Threads(threads, func(t tile.Thread) {
		if i := b.ID(0)*threads + t.ID(); i < k.out.Dim(0) {
			k.out.Set(k.a*k.x.At(i)+k.y.At(i), i)
		}
	})
}

const width = 1024 // of a row

type softmax struct{ x, out tile.Array[float32] }

func (k softmax) Grid() tile.Grid { return tile.Blocks(k.x.Dim(0)) }

func (k softmax) Run(b tile.Block) {
	x := k.x.Tiled(1, width).Load(b.ID(0), 0)
	e := tile.Map(x.Sub(x.Max(1)), mathf.Exp)
	k.out.Tiled(1, width).Store(e.Div(e.Sum(1)), b.ID(0), 0)
}

const epsilon = 1e-5

type rmsNorm struct{ x, weight, out tile.Array[float32] }

func (k rmsNorm) Grid() tile.Grid { return tile.Blocks(k.x.Dim(0)) }

func (k rmsNorm) Run(b tile.Block) {
	x := k.x.Tiled(1, width).Load(b.ID(0), 0)
	factor := mathf.Rsqrt(x.Mul(x).Sum(1).Item()/width + epsilon)
	k.out.Tiled(1, width).Store(x.Scale(factor).Mul(k.weight.Tiled(width).Load(0)), b.ID(0), 0)
}

type blur struct {
	in, out tile.Array[float32]
	weights [5][5]float32
}

const blurRows, blurColumns = 16, 64

func (k blur) Grid() tile.Grid { return k.out.Tiled(blurRows, blurColumns).Grid() }

func (k blur) Run(b tile.Block) {
	in, sum := k.in.Tiled(blurRows, blurColumns), tile.Zeros[float32](blurRows, blurColumns)
	for i := range 5 {
		for j := range 5 {
			sum = sum.Add(in.LoadAt(b.ID(0)*blurRows+i-2, b.ID(1)*blurColumns+j-2).Scale(k.weights[i][j]))
		}
	}
	k.out.Tiled(blurRows, blurColumns).Store(sum, b.ID(0), b.ID(1))
}

// blockSum adds up each run of x by a tree in shared memory.
type blockSum struct{ x, sums tile.Array[float32] }

func (k blockSum) Grid() tile.Grid { return tile.Blocks(k.sums.Dim(0)) }

func (k blockSum) Run(b tile.Block) {
	shared := tile.Shared[float32](b, threads)
	b.Threads(threads, func(t tile.Thread) {
		i := t.ID()
		shared.Set(k.x.At(b.ID(0)*threads+i), i)
		for half := threads / 2; half > 0; half /= 2 {
			if t.Sync(); i < half {
				shared.Set(shared.At(i)+shared.At(i+half), i)
			}
		}
		if i == 0 {
			k.sums.Set(shared.At(0), b.ID(0))
		}
	})
}
