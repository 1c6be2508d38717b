package gotiletest

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// New is gotile.New, but an error ends the test.
func New[T any](t testing.TB, dev *gotile.Device, shape ...int) tile.Array[T] {
	t.Helper()
	a, err := gotile.New[T](dev, shape...)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// FromSlice is gotile.FromSlice, but an error ends the test.
func FromSlice[T any](t testing.TB, dev *gotile.Device, data []T, shape ...int) tile.Array[T] {
	t.Helper()
	a, err := gotile.FromSlice(dev, data, shape...)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// ToSlice is gotile.ToSlice, but an error ends the test.
func ToSlice[T any](t testing.TB, a tile.Array[T]) []T {
	t.Helper()
	data, err := gotile.ToSlice(a)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
