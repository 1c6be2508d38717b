package conformance

import (
	"fmt"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestVotes(t *testing.T) { voteSuite().test(t) }

// Whichever thread holds the one element that differs, it decides. Padding does not.
func voteSuite() (s suite) {
	for _, c := range [][2]int{{1, 256}, {4, 64}, {4, 1024}, {8, 4096}, {4, 768}, {4, 100}, {32, 1 << 16}} {
		warps, n := c[0], c[1]
		s.add(fmt.Sprintf("%d_warps/%d", warps, n), func(r *rig) {
			k := votes{Warps: warps, N: n, Places: of(r, -1, 0, n/3, n, n/2+1, n-1), Out: zeros[bool](r, 6, 2)}
			k.X = generate(r, func(i int) int32 { return int32(i) }, n)
			r.run(k)
			want(r, k.Out, false, true, true, false, true, false, false, true, true, false, true, false)
		})
	}
	return s
}

type votes struct {
	Warps, N int `tile:"const"`
	X        tile.Array[int32]
	Places   tile.Array[int]
	Out      tile.Array[bool]
}

func (votes) Grid() tile.Grid { return tile.Blocks(1) }

func (k votes) Hints() tile.Hints { return tile.Hints{Warps: k.Warps} }

func (k votes) Run(tile.Block) {
	x := k.X.Tiled(k.N).Load(0)
	for i := range k.Places.Len() {
		place := int32(k.Places.At(i))
		k.Out.Set(tile.Map(x, func(v int32) bool { return v == place }).Reduce(0, func(a, b bool) bool { return a || b }).Item(), i, 0)
		k.Out.Set(tile.Map(x, func(v int32) bool { return v != place }).Reduce(0, func(a, b bool) bool { return a && b }).Item(), i, 1)
	}
}
