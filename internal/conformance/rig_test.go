package conformance

import (
	"embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device/sim"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() {
	gotile.Register(source)
	sim.GlobalRaces.Store(true) // no kernel here races on purpose
}

// A suite is a list of cases. Each allocates arrays and runs kernels through a rig.
type suite []testCase

type testCase struct {
	name string
	run  func(*rig)
}

func (s *suite) add(name string, run func(*rig)) { *s = append(*s, testCase{name, run}) }

// test runs each case on every device, and compares the outcome with that on cpu.
func (s suite) test(t *testing.T) {
	t.Parallel()
	for _, c := range s {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			want := c.on(t, "cpu", false)
			for _, name := range gotiletest.Devices() {
				if name != "cpu" {
					t.Run(name, func(t *testing.T) { c.on(t, name, false).compare(want) })
				}
			}
		})
	}
}

func (c testCase) on(t *testing.T, device string, inexact bool) *rig {
	r := &rig{T: t, dev: gotiletest.Open(t, device), rand: rand.New(rand.NewPCG(1, 2)), inexact: inexact}
	c.run(r)
	return r
}

// A rig is one case on one device. It keeps all that the case produces.
type rig struct {
	*testing.T
	dev  *gotile.Device
	rand *rand.Rand
	// Random floats are small integers, whose sums and products are exact in any
	// order, unless inexact is set.
	inexact  bool
	kernels  []tile.Kernel
	outcomes []outcome
}

// An outcome is an array or a fault, which can check itself against another device's.
type outcome struct {
	value func() any
	check func(want any)
}

func (r *rig) compare(want *rig) {
	for i, o := range r.outcomes {
		if o.check(want.outcomes[i].value()); r.Failed() {
			r.Fatalf("outcome %d, counting the case's arrays and faults from 0, differs from that on %s", i, want.dev.Info().Name)
		}
	}
}

func (r *rig) run(k tile.Kernel) {
	r.Helper()
	r.kernels = append(r.kernels, k)
	if err := r.dev.Run(k); err != nil {
		r.Fatal(err)
	}
}

// fault runs a kernel that must fault with the message, on a line that says "// faults".
func (r *rig) fault(k tile.Kernel, message string, block [3]int, thread int) {
	r.Helper()
	var f *gotile.Fault
	if err := r.dev.Run(k); !errors.As(err, &f) {
		r.Fatalf("got error %v, want a fault", err)
	}
	if !strings.Contains(f.Message, message) || f.Block != block || f.Thread != thread {
		r.Fatalf("got fault %v, want %q in block %v, thread %d", f, message, block, thread)
	}
	file := filepath.Base(f.Pos.Filename)
	text, err := source.ReadFile(file)
	if lines := strings.Split(string(text), "\n"); err != nil || !strings.Contains(lines[f.Pos.Line-1], "// faults") {
		r.Fatalf("fault at the wrong line: %v", f)
	}
	got := fmt.Sprintf("%s:%d: %s", file, f.Pos.Line, f.Message)
	r.outcomes = append(r.outcomes, outcome{func() any { return got }, func(want any) {
		if got != want {
			r.Errorf("got fault %s, want %s", got, want)
		}
	}})
}

// scratch makes an array whose contents may differ between devices.
func scratch[T any](r *rig, shape ...int) tile.Array[T] {
	return gotiletest.New[T](r, r.dev, shape...)
}

func track[T any](r *rig, a tile.Array[T], check func(want []T)) tile.Array[T] {
	value := sync.OnceValue(func() any { return gotiletest.ToSlice(r, a) })
	r.outcomes = append(r.outcomes, outcome{value, func(want any) { check(want.([]T)) }})
	return a
}

// generate makes an array whose i-th element, in row-major order, is f(i).
func generate[T any](r *rig, f func(i int) T, shape ...int) tile.Array[T] {
	a := scratch[T](r, shape...)
	data := make([]T, a.Len())
	for i := range data {
		data[i] = f(i)
	}
	if err := gotile.Write(a, data); err != nil {
		r.Fatal(err)
	}
	return track(r, a, func(want []T) { gotiletest.Equal(r, a, want) })
}

// approximate makes an array whose contents need only be near those on cpu.
func approximate[T tile.Number](r *rig, tol float64, shape ...int) tile.Array[T] {
	a := scratch[T](r, shape...)
	return track(r, a, func(want []T) { gotiletest.Near(r, a, want, gotiletest.Tolerance{Abs: tol, Rel: tol}) })
}

func of[T any](r *rig, values ...T) tile.Array[T] {
	return generate(r, func(i int) T { return values[i] }, len(values))
}

func filled[T any](r *rig, v T, shape ...int) tile.Array[T] {
	return generate(r, func(int) T { return v }, shape...)
}

func zeros[T any](r *rig, shape ...int) tile.Array[T] { return filled(r, *new(T), shape...) }

func counting[T tile.Number](r *rig, from int, shape ...int) tile.Array[T] {
	return generate(r, func(i int) T { return tile.Convert[T](from + i) }, shape...)
}

// random also serves for outputs, where it shows stray and missing stores.
func random[T any](r *rig, shape ...int) tile.Array[T] {
	var v T
	return generate(r, func(int) T { r.randomize(valueOf(&v)); return v }, shape...)
}

func (r *rig) randomize(v reflect.Value) {
	x := float64(r.rand.IntN(5) - 2)
	if r.inexact {
		x = r.rand.NormFloat64()
	}
	switch p := v.Addr().Interface().(type) {
	case *bool:
		*p = x > 0
	case *tile.F16:
		*p = tile.Convert[tile.F16](x)
	case *tile.BF16:
		*p = tile.Convert[tile.BF16](x)
	case *tile.TF32:
		*p = tile.Convert[tile.TF32](x)
	case *tile.E4M3:
		*p = tile.Convert[tile.E4M3](x)
	case *tile.E5M2:
		*p = tile.Convert[tile.E5M2](x)
	default:
		switch {
		case v.CanFloat():
			v.SetFloat(x)
		case v.CanInt():
			v.SetInt(int64(r.rand.Uint64()))
		case v.CanUint():
			v.SetUint(r.rand.Uint64())
		case v.Kind() == reflect.Array:
			for i := range v.Len() {
				r.randomize(v.Index(i))
			}
		default:
			for i := range v.NumField() {
				r.randomize(v.Field(i))
			}
		}
	}
}

func want[T any](r *rig, a tile.Array[T], values ...T) {
	r.Helper()
	if !r.inexact {
		gotiletest.Equal(r, a, values)
	}
}

// wantEach wants f(i) as the i-th element.
func wantEach[T any](r *rig, a tile.Array[T], f func(i int) T) {
	r.Helper()
	values := make([]T, a.Len())
	for i := range values {
		values[i] = f(i)
	}
	want(r, a, values...)
}

func wantAll[T any](r *rig, a tile.Array[T], v T) {
	r.Helper()
	wantEach(r, a, func(int) T { return v })
}

// one is embedded in kernels to give them hints and, unless they have their own Grid, one block.
type one struct{ hints tile.Hints }

func (one) Grid() tile.Grid     { return tile.Blocks(1) }
func (o one) Hints() tile.Hints { return o.hints }

func warps(n int) one  { return one{tile.Hints{Warps: n}} }
func stages(n int) one { return one{tile.Hints{Stages: n}} }

func put1[T any](a tile.Array[T], x tile.Tile[T]) { a.Tiled(x.Dim(0)).Store(x, 0) }
func put2[T any](a tile.Array[T], x tile.Tile[T]) { a.Tiled(x.Dim(0), x.Dim(1)).Store(x, 0, 0) }

// record is an element with padding, and fields of several sizes.
type record struct {
	Flag  bool
	Key   int16
	Value float64
	Bytes [3]uint8
}

func valueOf(pointer any) reflect.Value { return reflect.ValueOf(pointer).Elem() }
