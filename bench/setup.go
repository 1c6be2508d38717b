package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// setup collects a row's problem and sides, on one set of operands.
type setup struct {
	dev      *gotile.Device
	checked  bool // the sides run at once, and their outputs are sampled
	problem  problem
	sides    []side
	launches []launch // of the sides
	touched  int      // the bytes that solving the problem reads and writes
	timers   map[string]func() time.Duration
	releases []func() error
}

type launch = func(gotile.Queue) error

func newSetup(dev *gotile.Device, checked bool) *setup {
	return &setup{dev: dev, checked: checked, timers: map[string]func() time.Duration{}}
}

func (s *setup) release() {
	for _, release := range slices.Backward(s.releases) {
		check(release())
	}
	s.releases = nil
}

func bytesOf[T any](a tile.Array[T]) int { return a.Len() * int(reflect.TypeFor[T]().Size()) }

// pose names the function of peer/cases.py that takes the inputs, and gives its keyword arguments.
func (s *setup) pose(kind string, args map[string]any) { s.problem.Kind, s.problem.Args = kind, args }

func zeros[T any](s *setup, shape ...int) tile.Array[T] {
	a := must(gotile.New[T](s.dev, shape...))
	s.releases = append(s.releases, func() error { return gotile.Free(a) })
	return a
}

// uploaded returns an array of the given values, which the peer is not told of.
func uploaded[T any](s *setup, values []T, shape ...int) tile.Array[T] {
	a := zeros[T](s, shape...)
	check(gotile.Write(a, values))
	return a
}

// random adds an input to the problem. Its elements are nearly normal, with the deviation scale.
func random[T tile.Number](s *setup, scale float32, shape ...int) tile.Array[T] {
	a := zeros[T](s, shape...)
	check(s.dev.Launch(fill[T]{Out: a.Reshape(a.Len()), Seed: uint32(len(s.problem.Inputs)), Scale: scale}))
	s.problem.Inputs = append(s.problem.Inputs, input{reflect.TypeFor[T]().Name(), shape, scale})
	s.touched += bytesOf(a)
	return a
}

// compete adds a side that solves the problem, into out.
func compete[T tile.Number](s *setup, name string, out tile.Array[T], launch launch) {
	if len(s.sides) == 0 {
		s.touched += bytesOf(out)
	}
	s.yardstick(name, 0, launch)
	if !s.checked {
		return
	}
	check(s.dev.Launch(fill[T]{Out: out.Reshape(out.Len()), Seed: 99, Scale: 1000})) // so that a gap shows
	check(launch(s.dev))
	check(s.dev.Sync())
	width := out.Dim(out.Rank() - 1)
	rows := out.Reshape(out.Len()/width, width)
	if s.problem.Rows == nil {
		s.problem.Rows = drawRows(rows.Dim(0), min(max(1<<18/width, 3), 128))
	}
	sample := &s.sides[len(s.sides)-1].Sample
	for _, i := range s.problem.Rows {
		for _, v := range must(gotile.ToSlice(rows.Index(0, i))) {
			*sample = binary.LittleEndian.AppendUint32(*sample, math.Float32bits(tile.Convert[float32](v)))
		}
	}
}

// yardstick adds a side that is not checked. It does the given work, or for 0 as much as the row.
func (s *setup) yardstick(name string, work float64, launch launch) {
	s.sides, s.launches = append(s.sides, side{Name: name, Work: work}), append(s.launches, launch)
}

func launcher(k tile.Kernel) launch {
	return func(q gotile.Queue) error { return q.Launch(k) }
}

// drawRows returns the first and last of n rows, and one from each of count bands.
func drawRows(n, count int) []int {
	rows := []int{0}
	for band := range count {
		if lo, hi := band*n/count, (band+1)*n/count; lo < hi {
			rows = append(rows, lo+rand.IntN(hi-lo))
		}
	}
	return slices.Compact(append(rows, n-1))
}
