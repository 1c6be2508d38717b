package arrays

import (
	"errors"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// A call is one use of an algorithm, which may take many steps. The first that fails ends it.
type call struct {
	q     gotile.Queue
	info  gotile.Info
	frees []func() error
}

// failure is the panic by which a step ends its call.
type failure struct{ error }

// run returns the error that ends steps, under the algorithm's name.
func run(q gotile.Queue, name string, steps func(c *call)) (err error) {
	c := &call{q: q}
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case failure:
			err = problem.error
		default:
			panic(problem)
		}
		if err = errors.Join(err, c.free()); err != nil {
			err = fmt.Errorf("arrays.%s: %w", name, err)
		}
	}()
	c.need(q != nil, "the queue is nil")
	c.info = q.Device().Info()
	steps(c)
	return nil
}

func (c *call) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (c *call) need(ok bool, format string, args ...any) {
	if !ok {
		c.check(fmt.Errorf(format, args...))
	}
}

func (c *call) launch(k tile.Kernel) { c.check(c.q.Launch(k)) }

// serial reports whether the threads of a block only take turns, so that a plain loop does their work sooner.
func (c *call) serial() bool { return c.info.Target == "" }

// temporary returns an array that lasts as long as the call's work. Its contents are unspecified.
func temporary[T any](c *call, shape ...int) tile.Array[T] {
	a, err := gotile.Empty[T](c.q.Device(), shape...)
	c.check(err)
	c.frees = append(c.frees, func() error { return gotile.Free(a) })
	return a
}

// zeroed returns a temporary that a launch clears, so that each replay of a graph does too.
func zeroed(c *call, n int) tile.Array[uint64] {
	a := temporary[uint64](c, n)
	fill(c, a, 0)
	return a
}

// free gives up the temporaries, unless the work is only being recorded. They are then collected with the graph.
func (c *call) free() (err error) {
	switch c.q.(type) {
	case *gotile.Device, *gotile.Stream:
		for _, free := range c.frees {
			err = errors.Join(err, free())
		}
	}
	return err
}
