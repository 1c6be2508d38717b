// Package tile is the language of gotile's kernels.
//
// A kernel is a struct whose fields are its arguments. Its Run method says what
// one block of a grid does, to whole tiles at a time:
//
//	type Add struct{ X, Y, Out tile.Array[float32] }
//
//	func (k Add) Grid() tile.Grid { return k.Out.Tiled(1024).Grid() }
//
//	func (k Add) Run(b tile.Block) {
//		i := b.ID(0)
//		x, y := k.X.Tiled(1024).Load(i), k.Y.Tiled(1024).Load(i)
//		k.Out.Tiled(1024).Store(x.Add(y), i)
//	}
//
// An [Array] is a view of device memory, [Tiled] cuts it into tiles, and a [Tile]
// is a value that the whole block holds. [Block.Threads] runs code thread by thread.
//
// The Go code in and under this package is the meaning of each operation: the cpu device
// runs it as it is, and the compiler makes a GPU compute the same. The rules of
// the language are in docs/language.md.
package tile

import (
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

const (
	// WarpSize is the number of threads in a warp.
	WarpSize = 32
	// MaxRank is the greatest number of axes of an array or tile.
	MaxRank = 8
)

// Kernel is a struct, or a pointer to one, that a device can launch. Its fields
// are its arguments. A field tagged `tile:"const"` is a compile-time constant.
type Kernel interface {
	// Grid says which blocks to run. It runs on the host, and may be any Go.
	Grid() Grid
	// Run is what one block does. It and all that it calls are kernel code.
	Run(b Block)
}

// Grid is the set of blocks of one launch.
type Grid view.Grid

// Blocks returns a grid with the given number of blocks on each of 1 to 3 axes,
// and up to 2³¹-1 in all. A count of 0 launches nothing.
func Blocks(counts ...int) Grid { return Grid(view.NewGrid(counts)) }

// Hints guide the compiler. A kernel gives them with a method Hints() Hints,
// which runs on the host. Zero fields are the compiler's to choose. Hints change
// speed, never the result of a correct program, the order of float sums aside.
type Hints struct {
	// Warps share the work of a block, Stages is the number of tiles that a loop
	// loads ahead, and Occupancy is the number of blocks on a multiprocessor at once.
	// A kernel with no MMA loads ahead only if it asks for 2 stages or more.
	Warps, Stages, Occupancy int
	// Cluster is the number of neighbouring blocks, on each axis, that share their loads.
	// On sm_100a, 2 along axis 0 is the default for wide products, and 1 turns that off.
	Cluster [3]int
	// Unchecked drops the checks that raise faults. Padding stays.
	Unchecked bool
	// Prefetch has a block load its first tiles while the launch before it still runs, in a graph
	// that does not write them. Elsewhere the launch starts later for it. It suits a layer's weights.
	Prefetch bool

	// The rest overrule the scheduler. Explain says what it chose, and why a hint could not be followed.

	// Registers is what each thread that computes gets; producers get the rest. It is a multiple of 8, from 24 to 256.
	Registers int
	// Producer gives the loads of loops and products to warps of their own, which run ahead.
	Producer Switch
	// Defer starts the last products of a loop's trip in the next trip, beside its arithmetic. That takes more registers.
	Defer Switch
	// PingPong has warpgroups take turns to start a loop's products.
	PingPong Switch
	// Overlap keeps a loop's arithmetic before the wait for a product that runs beside it. The assembler would wait sooner.
	Overlap bool
}

// A Switch is a hint that is [On] or [Off]. The zero value leaves the choice to the compiler.
type Switch uint8

// The positions of a [Switch].
const (
	On Switch = 1 + iota
	Off
)

// String returns the name of the position.
func (s Switch) String() string { return [...]string{"unset", "On", "Off", "invalid"}[min(s, Off+1)] }

// Block is one of the blocks of a grid. Blocks run in any order.
type Block struct{ inside native.Block }

// ID returns the block's place on an axis, from 0 to 2. It is 0 on an axis that the grid lacks.
func (b Block) ID(axis int) int { return along(b.inside.ID, axis) }

// Count returns the number of blocks on an axis, from 0 to 2. It is 1 on an axis that the grid lacks.
func (b Block) Count(axis int) int { return along(b.inside.Counts, axis) }

func along(t native.Triple, axis int) int {
	switch axis {
	case 0:
		return int(t.X)
	case 1:
		return int(t.Y)
	}
	return int(t.Z)
}

// CeilDiv returns a/b, rounded up.
func CeilDiv(a, b int) int {
	q := a / b
	if a%b != 0 && (a < 0) == (b < 0) {
		q++
	}
	return q
}
