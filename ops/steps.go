package ops

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// steps is a call of several launches, with temporary arrays between them. It does nothing after its first error.
type steps struct {
	q        gotile.Queue
	err      error
	releases []func()
}

// temporary returns an array that lasts as long as the steps' work. Its contents are unspecified.
func temporary[T any](s *steps, shape ...int) (a tile.Array[T]) {
	if s.err == nil {
		if a, s.err = gotile.Empty[T](s.q.Device(), shape...); s.err == nil {
			s.releases = append(s.releases, func() { _ = gotile.Free(a) }) // it fails only with the device, which the next Sync reports
		}
	}
	return a
}

func (s *steps) launch(k tile.Kernel) {
	if s.err == nil {
		s.err = s.q.Launch(k)
	}
}

// finish frees the temporaries, which the queued work still has, and returns the error.
// If that work is only being recorded, they are left to be collected with the graph.
func (s *steps) finish(op string) error {
	switch s.q.(type) {
	case *gotile.Device, *gotile.Stream:
		for _, release := range s.releases {
			release()
		}
	}
	if s.err != nil {
		return fmt.Errorf("ops.%s: %w", op, s.err)
	}
	return nil
}
