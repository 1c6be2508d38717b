package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// release frees an array that a call has made for itself, which the work queued so far still has.
// If that work is only being recorded, the array is left to be collected with the graph.
func release[T any](q gotile.Queue, a tile.Array[T]) {
	switch q.(type) {
	case *gotile.Device, *gotile.Stream:
		_ = gotile.Free(a) // it fails only with the device, which the next Sync reports
	}
}
