// Program keeps its kernel to itself.
package main

import (
	"embed"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func init() { fmt.Println("hello!") }

type addConst struct {
	n int `tile:"const"`
}

func (a addConst) apply(x int) int { return x + a.n }

type scale[T tile.Float] struct {
	Lists [][]tile.Array[T]
	out   tile.Array[int]
	op    interface{ apply(int) int }
}

func (scale[T]) Grid() tile.Grid { return tile.Blocks(1) }

func (scale[T]) Hints() tile.Hints { return tile.Hints{Warps: len(fmt.Sprint(10))} }

func (k scale[T]) Run(tile.Block) {
	k.out.Set(k.op.apply(tile.Convert[int](k.Lists[0][0].At(0))), 0)
}

func main() { panic("the command must not run this") }
