package conformance

import (
	"reflect"
	"sync"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// scratch makes an array whose contents may differ between devices.
func scratch[T any](r *rig, shape ...int) tile.Array[T] {
	return gotiletest.New[T](r, r.dev, shape...)
}

// track makes the contents of a, when the case ends, one of its outcomes.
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

// counting makes an array of from, from+1, and so on.
func counting[T tile.Number](r *rig, from int, shape ...int) tile.Array[T] {
	return generate(r, func(i int) T { return tile.Convert[T](from + i) }, shape...)
}

// random makes an array of random values. It also serves for outputs, where it shows stray and missing stores.
func random[T any](r *rig, shape ...int) tile.Array[T] {
	draw := randomValues[T](r)
	return generate(r, func(int) T { return draw() }, shape...)
}

// randomValues returns a source of any plain data. Integers take all their bits at random.
func randomValues[T any](r *rig) func() T {
	var v T
	fill := r.filler(reflect.ValueOf(&v).Elem())
	return func() T { fill(); return v }
}

// filler returns a function that gives v a new random value.
func (r *rig) filler(v reflect.Value) func() {
	switch p := v.Addr().Interface().(type) {
	case *bool:
		return func() { *p = r.float() > 0 }
	case *tile.F16:
		return floatFiller(r, p)
	case *tile.BF16:
		return floatFiller(r, p)
	case *tile.TF32:
		return floatFiller(r, p)
	case *tile.E4M3:
		return floatFiller(r, p)
	case *tile.E5M2:
		return floatFiller(r, p)
	}
	var parts []func()
	switch {
	case v.CanFloat():
		return func() { v.SetFloat(r.float()) }
	case v.CanInt():
		return func() { v.SetInt(int64(r.rand.Uint64())) }
	case v.CanUint():
		return func() { v.SetUint(r.rand.Uint64()) }
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			parts = append(parts, r.filler(v.Index(i)))
		}
	default:
		for _, field := range v.Fields() {
			parts = append(parts, r.filler(field))
		}
	}
	return func() {
		for _, fill := range parts {
			fill()
		}
	}
}

func floatFiller[T tile.Float](r *rig, p *T) func() {
	return func() { *p = tile.Convert[T](r.float()) }
}

// float draws a small integer, so that sums and products are exact in any order, unless the run is inexact.
func (r *rig) float() float64 {
	if r.inexact {
		return r.rand.NormFloat64()
	}
	return float64(r.rand.IntN(5) - 2)
}

// want fails unless a holds the values now. They presume exact inputs, so an inexact run does not look.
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
