package conformance

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

type farStores struct {
	one
	Way  string `tile:"const"`
	X    tile.Array[uint8]
	I, J int
	V    uint8
}

func (k farStores) Run(b tile.Block) {
	switch k.Way {
	case "block":
		k.X.Set(k.X.At(k.I, k.J)+k.V, k.I, k.J)
	case "threads":
		b.Threads(1, func(t tile.Thread) { *k.X.Reshape(k.X.Len()).Ptr(k.I*k.X.Dim(1) + k.J + t.ID()) += k.V })
	case "tile":
		x := k.X.Tiled(4, 16)
		x.Store(tile.MapIndex(x.Load(k.I/4, k.J/16), func(v uint8, at tile.Coord) uint8 {
			if at[0] == k.I%4 && at[1] == k.J%16 {
				return v + k.V
			}
			return v
		}), k.I/4, k.J/16)
	case "views":
		p := k.X.Step(0, -1).Slice(0, k.X.Dim(0)-1-k.I, k.X.Dim(0)).T().Index(0, k.J).Ptr(0)
		*p += k.V
	case "gather":
		i, j := tile.Full(k.I, 1), tile.Full(k.J, 1)
		k.X.Scatter(k.X.Gather(0, i, j).Add(tile.Full(k.V, 1)), i, j)
	}
}

// farProduct multiplies a far tile by itself, so that asynchronous copies must reach it.
type farProduct struct {
	one
	X          tile.Array[uint8]
	Row, Trips int
	Out        tile.Array[int32]
}

func (k farProduct) Run(tile.Block) {
	xs, acc := k.X.Tiled(64, 64), tile.Zeros[int32](64, 64)
	for s := range k.Trips {
		acc = tile.MMA(xs.Load(k.Row, s), xs.Load(k.Row, s).T(), acc)
	}
	put2(k.Out, acc)
}

// TestPast32Bits is F10. The host's untouched pages take no memory, but the collector
// counts them, and would let the garbage of other tests grow as large. So it runs alone.
func TestPast32Bits(t *testing.T) {
	defer runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // an array that reused another's pages would have to clear them
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		r := &rig{T: t, dev: dev}
		x := scratch[uint8](r, 65540, 65536)
		for i, way := range []string{"block", "threads", "tile", "views", "gather"} {
			r.run(farStores{Way: way, X: x, I: 65539, J: 5, V: 9})
			r.run(farStores{Way: way, X: x, I: 32768, J: 0, V: 7})
			for offset, v := range map[int]int{4295163909: 9, 2147483648: 7, 196613: 0} {
				want(r, x.Reshape(x.Len()).Slice(0, offset-1, offset+2), 0, uint8(v*(i+1)), 0)
			}
		}
		k := farProduct{X: x, Row: 65536 / 64, Trips: 2, Out: scratch[int32](r, 64, 64)}
		r.run(k)
		want(r, k.Out.Index(0, 3).Slice(0, 2, 5), 0, 45*45, 0)
	})
}
