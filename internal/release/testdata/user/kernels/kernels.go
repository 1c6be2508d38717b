// Package kernels is a new user's first.
package kernels

import (
	"embed"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// Root doubles the square root of each element of X. Row must be one of X's.
type Root struct {
	X   tile.Array[float32]
	Row int
}

func (k Root) Grid() tile.Grid { return tile.Blocks(1) }

func twiceRoot(x float32) float32 { return 2 * mathf.Sqrt(x) }

// Run has the lines that the test's messages name.
func (k Root) Run(b tile.Block) {
	squares := k.X.Tiled(2, 2)
	k.X.Index(0, k.Row)
	squares.Store(tile.Map(squares.Load(0, 0), twiceRoot), 0, 0)
}
