// Package mykernels holds the kernels of the PyTorch examples.
package mykernels

import (
	"embed"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// width is how many elements of a row one block takes.
const width = 1024

// SwiGLU computes Out = silu(Gate) * Up, for matrices.
//
//torch:returns Out = Gate
type SwiGLU[T tile.Float] struct {
	Out, Gate, Up tile.Array[T]
}

func (k SwiGLU[T]) Grid() tile.Grid { return k.Out.Tiled(1, width).Grid() }

func (k SwiGLU[T]) Run(b tile.Block) {
	store(b, k.Out, tile.Map(load(b, k.Gate), silu).Mul(load(b, k.Up)))
}

// SwiGLUBackward computes the gradients of SwiGLU's inputs from that of its output.
//
//torch:returns GradGate = Gate
//torch:returns GradUp = Up
type SwiGLUBackward[T tile.Float] struct {
	GradGate, GradUp, GradOut, Gate, Up tile.Array[T]
}

func (k SwiGLUBackward[T]) Grid() tile.Grid { return k.GradOut.Tiled(1, width).Grid() }

func (k SwiGLUBackward[T]) Run(b tile.Block) {
	grad, gate := load(b, k.GradOut), load(b, k.Gate)
	slope := tile.Map(gate, func(x float32) float32 { return sigmoid(x) + silu(x)*(1-sigmoid(x)) })
	store(b, k.GradGate, grad.Mul(load(b, k.Up)).Mul(slope))
	store(b, k.GradUp, grad.Mul(tile.Map(gate, silu)))
}

func sigmoid(x float32) float32 { return 1 / (1 + mathf.Exp(-x)) }

func silu(x float32) float32 { return x * sigmoid(x) }

func load[T tile.Float](b tile.Block, a tile.Array[T]) tile.Tile[float32] {
	return tile.As[float32](a.Tiled(1, width).Load(b.ID(0), b.ID(1)))
}

func store[T tile.Float](b tile.Block, a tile.Array[T], v tile.Tile[float32]) {
	a.Tiled(1, width).Store(tile.As[T](v), b.ID(0), b.ID(1))
}

// AllToAll sends row p of Src to row Rank of Peers[p].
type AllToAll struct {
	Src   tile.Array[float32]
	Peers []tile.Array[float32]
	Rank  int
}

func (k AllToAll) Grid() tile.Grid { return k.Src.Tiled(1, width).Grid() }

func (k AllToAll) Run(b tile.Block) {
	k.Peers[b.ID(0)].Tiled(1, width).Store(load(b, k.Src), k.Rank, b.ID(1))
}
