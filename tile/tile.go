package tile

import (
	"fmt"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/printing"
)

// Tile is an immutable value of constant shape, held by the whole block. T is any
// plain data. With each extent counted as the next power of two, there are at most 262,144
// elements. Axes and shapes are constants.
type Tile[T any] struct {
	layout   *layout
	elements []T // at the layout's strides
}

// Zeros returns a tile of zero values.
func Zeros[T any](shape ...int) Tile[T] { return Full(*new(T), shape...) }

// Full returns a tile whose every element is v.
func Full[T any](v T, shape ...int) Tile[T] {
	mustBeTileShape(shape)
	return Tile[T]{strided(shape, &rankZero.strides), scalar(v).elements}
}

var rankZero = layout{count: 1, dense: true}

func scalar[T any](v T) Tile[T] {
	x := blank[T](&rankZero)
	x.elements[0] = v
	return x
}

// Iota returns a tile of each element's coordinate along axis.
func Iota(axis int, shape ...int) Tile[int] {
	mustBeTileShape(shape)
	coordinates := allocate[int](rowMajor(shape).mustHaveAxis(axis))
	for i := range coordinates {
		coordinates[i] = i
	}
	var strides [MaxRank]int
	strides[axis] = 1
	return Tile[int]{strided(shape, &strides), coordinates}
}

// Rank returns the number of axes.
func (x Tile[T]) Rank() int {
	if x.layout == nil {
		return 0
	}
	return x.layout.rank
}

// Dim returns the extent of an axis.
func (x Tile[T]) Dim(axis int) int { return x.mustExist().mustHaveAxis(axis) }

// Item returns the element of a tile that has just one.
func (x Tile[T]) Item() T {
	if x.mustExist().count != 1 {
		diag.Fail("Item needs a tile of one element, and this one has shape %v", x.layout.extents())
	}
	return x.elements[0]
}

// Format makes package fmt print x like nested slices, with the verb applied to each element.
func (x Tile[T]) Format(f fmt.State, verb rune) {
	printing.Tile[T]{Shape: x.mustExist().extents(), Elements: x.flat()}.Format(f, verb)
}

func (x Tile[T]) mustExist() *layout {
	native.Poll()
	if x.layout == nil {
		diag.Fail(diag.UnsetTile)
	}
	return x.layout
}
