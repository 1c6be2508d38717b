package peer

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Symmetric allocates one zeroed, row-major array on every rank, and gives each rank
// all of them, by rank. Any of them may be an argument of this rank's kernels.
// The ranks must be on one machine, and their GPUs need peer access and native peer atomics.
//
// Each array lasts for as long as any rank can reach it, also after the group is closed. To give
// them up sooner, each rank calls gotile.Free on its own, after a Barrier, and uses none of them again.
func Symmetric[T any](g *Group, shape ...int) ([]tile.Array[T], error) {
	return symmetric[T](g, "Symmetric", describe(reflect.TypeFor[T](), shape), nil, shape...)
}

// NewSignals gives every rank n counters, at 0. It needs what [Symmetric] does.
func NewSignals(g *Group, n int) (Signals, error) {
	var mistake error
	if n < 0 {
		mistake = fmt.Errorf("there cannot be %d counters", n)
	}
	words, err := symmetric[int](g, "NewSignals", fmt.Sprintf(" with %d counters", n), mistake, 1+n)
	if err != nil {
		return Signals{}, err
	}
	return Signals{words, g.rank, int64(g.timeout)}, nil
}

func symmetric[T any](g *Group, call, details string, mistake error, shape ...int) (arrays []tile.Array[T], err error) {
	v, bytes, errShape := engine.RowMajor(reflect.TypeFor[T](), shape)
	err = g.together(call, details, func() error { return cmp.Or(mistake, errShape) }, func() error {
		if g.memory == nil {
			return fmt.Errorf("the ranks cannot map each other's memory: %w; the collectives work without", g.whyNot)
		}
		buffers, err := g.memory.allocate(bytes)
		if err != nil {
			return err
		}
		g.symmetric = true
		for _, v.Buffer = range buffers {
			arrays = append(arrays, engine.ArrayOf[T](v))
		}
		return nil
	})
	return arrays, err
}

// memory is how a rank comes by buffers that every rank's kernels can use.
type memory interface {
	// allocate returns a new buffer of each rank. All ranks call it together.
	allocate(bytes int) ([]*view.Buffer, error)
	// release gives up this rank's hold on what allocate returned. It waits for nothing.
	release(buffers []*view.Buffer)
	// forgetFreed releases the buffers of which the user has freed this rank's own.
	forgetFreed()
}

// discard frees the buffers that are not nil, once the work that uses them is done.
func discard(buffers ...*view.Buffer) {
	for _, b := range buffers {
		if b != nil {
			engine.Discard(b)
		}
	}
}
