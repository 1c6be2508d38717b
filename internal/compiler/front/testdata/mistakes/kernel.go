// Package mistakes holds Go that compiles and is not kernel code. Each function
// is compiled as a kernel, and must be refused on every line that has an ERROR
// comment, with a message that holds the comment's text, and on no other.
package mistakes

import (
	"embed"
	"iter"

	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var Source embed.FS

// Kernel runs one of the mistakes of a group.
type Kernel struct {
	Group, Case int `tile:"const"`

	N       int
	Vector  tile.Array[float32]
	Matrix  tile.Array[float32]
	Bytes   tile.Array[uint8]
	Missing tile.Array[float32]
	List    []int
	Tiles   tile.Tiled[float32]
	Blocks  []struct{ B tile.Block }
	Value   tile.Tile[int]
	Counter interface{ Increment() }
}

type mistake func(k Kernel, b tile.Block)

func (k Kernel) Grid() tile.Grid { return tile.Blocks(1) }

func (k Kernel) Run(b tile.Block) { Group(k.Group)[k.Case](k, b) }

// Group returns nil past the last.
func Group(i int) []mistake {
	return [...]func() []mistake{language, tiles, threads, limits, func() []mistake { return nil }}[i]()
}

type Counter struct{ n int }

func (c *Counter) Increment() { c.n++ } // ERROR may not write through a pointer to the kernel or its arguments

func use(...any) {}

func zeros(shape ...int) tile.Tile[float32] { return tile.Zeros[float32](shape...) }

func inThreads(b tile.Block) iter.Seq[int] {
	return func(yield func(int) bool) {
		b.Threads(4, func(t tile.Thread) { yield(t.ID()) })
	}
}
