// Package bad has kernels that no launch can compile.
package bad

import (
	"embed"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/cmd/gotile/testdata/helper"
	"github.com/gotile/gotile/cmd/gotile/testdata/unregistered"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

type single struct{}

func (single) Grid() tile.Grid { return tile.Blocks(1) }

var limit = 3

type statements struct {
	single
	A, B tile.Array[int]
	N    int
	Size int `tile:"const"`
}

func (k statements) Run(b tile.Block) {
	k.A.Set(helper.Twice(k.N), 0)
	for i := range k.B.Tiled(k.Size, 2, 2).Count(0) {
		defer k.A.Set(i, 0) // want cannot use defer
	}
	k.A.Set(limit, 0)                                      // want package-level variable limit
	k.A.Set(helper.Count(k.N), 0)                          // want helper.go:\d+:\d+: .*cannot use make
	_ = tile.Zeros[float32](k.N)                           // want constant
	_ = tile.Zeros[float32](4).Add(tile.Zeros[float32](8)) // want cannot combine tiles
	total := 0
	b.Threads(32, func(t tile.Thread) {
		total += t.ID() // want total
	})
	k.A.Set(total, 0)
}

type fields struct {
	single
	Name  string          // want field Name: a string cannot be a run-time value
	Table map[int]int     // want field Table: a kernel cannot take
	X     tile.Array[int] `tile:"const"`    // want field X: .* cannot be const
	N     int             `tile:"constant"` // want unknown tag
}

func (fields) Run(tile.Block) {}

type callsUnregistered struct{ single }

func (callsUnregistered) Run(b tile.Block) {
	_ = unregistered.Half(b.ID(0)) // want unregistered" is not registered
}

type callsHost struct{ single }

func (*callsHost) Run(tile.Block) {
	_ = strings.Count("a", "a") // want cannot use strings.Count
}

type op interface{ apply() }

type spawn struct{}

func (s spawn) apply() {
	go s.apply() // want cannot use go
}

type generic[T tile.Integer] struct {
	single
	List []tile.Array[T]
	Op   op
}

func (k generic[T]) Run(tile.Block) {
	k.Op.apply()
	k.List[1] = k.List[0] // want may not write to the list
}

type branches struct {
	single
	Fast bool `tile:"const"`
	Mode int  `tile:"const"`
}

func (k branches) Run(tile.Block) {
	if !k.Fast {
		_ = map[int]int{} // want cannot use maps
	}
	switch k.Mode {
	case 3:
	case 7:
		_ = recover() // want cannot use recover
	}
}
