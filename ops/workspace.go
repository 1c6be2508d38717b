package ops

import (
	"errors"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// mostParts bounds the partial results that a workspace holds of each result.
const mostParts = 32

// withWorkspace queues two kernels, of which the first fills a new array for the second.
func withWorkspace[T any](q gotile.Queue, shape []int, kernels func(tile.Array[T]) (first, second tile.Kernel)) error {
	space, err := gotile.Empty[T](q.Device(), shape...)
	if err != nil {
		return err
	}
	first, second := kernels(space)
	if err = q.Launch(first); err == nil {
		err = q.Launch(second)
	}
	switch q.(type) {
	case *gotile.Device, *gotile.Stream:
		return errors.Join(err, gotile.Free(space))
	}
	return err // a graph keeps the array for its replays
}
