package arrays

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Map sets each element of dst to f of that of x. Inputs broadcast to dst's shape, by NumPy's rule. dst may be an input.
func Map[A, R any](q gotile.Queue, dst tile.Array[R], x tile.Array[A], f Func[A, R]) error {
	return run(q, "Map", func(c *call) {
		out := named(c, "dst", dst)
		checkFunction(out, "f", f)
		mapTo(c, dst, operand(out, "x", x), f)
	})
}

// Map2 is like [Map], for two inputs.
func Map2[A, B, R any](q gotile.Queue, dst tile.Array[R], x tile.Array[A], y tile.Array[B], f Func2[A, B, R]) error {
	return run(q, "Map2", func(c *call) {
		out := named(c, "dst", dst)
		checkFunction(out, "f", f)
		x, y := operand(out, "x", x), operand(out, "y", y)
		each(c, dst, []view{x, y}, func(shape []int) producer[R] {
			return mapped2[A, B, R]{x.Reshape(shape...), y.Reshape(shape...), f}
		})
	})
}

// Map3 is like [Map], for three inputs.
func Map3[A, B, C, R any](q gotile.Queue, dst tile.Array[R], x tile.Array[A], y tile.Array[B], z tile.Array[C], f Func3[A, B, C, R]) error {
	return run(q, "Map3", func(c *call) {
		out := named(c, "dst", dst)
		checkFunction(out, "f", f)
		x, y, z := operand(out, "x", x), operand(out, "y", y), operand(out, "z", z)
		each(c, dst, []view{x, y, z}, func(shape []int) producer[R] {
			return mapped3[A, B, C, R]{x.Reshape(shape...), y.Reshape(shape...), z.Reshape(shape...), f}
		})
	})
}

// Generate sets each element of dst to f of its row-major index.
func Generate[T any](q gotile.Queue, dst tile.Array[T], f Func[int, T]) error {
	return run(q, "Generate", func(c *call) { generate(named(c, "dst", dst), f) })
}

// Fill sets each element of dst to v.
func Fill[T any](q gotile.Queue, dst tile.Array[T], v T) error {
	return run(q, "Fill", func(c *call) { generate(named(c, "dst", dst), constant[T]{v}) })
}

// Iota sets each element of dst to its row-major index, converted as by [tile.Convert].
func Iota[T tile.Number](q gotile.Queue, dst tile.Array[T]) error {
	return run(q, "Iota", func(c *call) { generate(named(c, "dst", dst), conversion[int, T]{}) })
}

// operand checks an input of an elementwise function, and gives it dst's shape.
func operand[T, R any](dst argument[R], name string, x tile.Array[T]) tile.Array[T] {
	in := named(dst.c, name, x)
	in.Array = in.broadcast(dst.shape)
	apartOrSame(dst, in)
	return in.Array
}

func mapTo[A, R any](c *call, dst tile.Array[R], x tile.Array[A], f Func[A, R]) {
	each(c, dst, []view{x}, func(shape []int) producer[R] { return mapped[A, R]{x.Reshape(shape...), f} })
}

func copied[T any](c *call, a tile.Array[T]) tile.Array[T] {
	b := temporary[T](c, shapeOf(a)...)
	mapTo(c, b, a, same[T]{})
	return b
}

func generate[T any](dst argument[T], f Func[int, T]) {
	checkFunction(dst, "f", f)
	tabulate(dst.c, dst.Array, f)
}

func tabulate[T any](c *call, dst tile.Array[T], f Func[int, T]) {
	each(c, dst, nil, func([]int) producer[T] { return tabulated[T]{f} })
}

func fill[T any](c *call, dst tile.Array[T], v T) { tabulate(c, dst, constant[T]{v}) }

type constant[T any] struct{ v T }

func (f constant[T]) Apply(int) T { return f.v }

type tabulated[T any] struct{ f Func[int, T] }

func (m tabulated[T]) inputs() []view { return nil }

func (m tabulated[T]) tileAt(p place) tile.Tile[T] {
	return inside(p, tile.Zeros[bool](p.shape[:p.rank]...), *new(T), func(_ bool, at tile.Coord) T { return m.f.Apply(p.ordinal(at)) })
}

type mapped[A, R any] struct {
	x tile.Array[A]
	f Func[A, R]
}

func (m mapped[A, R]) inputs() []view { return []view{m.x} }

func (m mapped[A, R]) tileAt(p place) tile.Tile[R] {
	return inside(p, load(p, m.x), *new(R), func(v A, _ tile.Coord) R { return m.f.Apply(v) })
}

type mapped2[A, B, R any] struct {
	x tile.Array[A]
	y tile.Array[B]
	f Func2[A, B, R]
}

func (m mapped2[A, B, R]) inputs() []view { return []view{m.x, m.y} }

func (m mapped2[A, B, R]) tileAt(p place) tile.Tile[R] {
	return inside(p, zip(load(p, m.x), load(p, m.y)), *new(R), func(v pair[A, B], _ tile.Coord) R { return m.f.Apply(v.a, v.b) })
}

type mapped3[A, B, C, R any] struct {
	x tile.Array[A]
	y tile.Array[B]
	z tile.Array[C]
	f Func3[A, B, C, R]
}

func (m mapped3[A, B, C, R]) inputs() []view { return []view{m.x, m.y, m.z} }

func (m mapped3[A, B, C, R]) tileAt(p place) tile.Tile[R] {
	all := zip(zip(load(p, m.x), load(p, m.y)), load(p, m.z))
	return inside(p, all, *new(R), func(v pair[pair[A, B], C], _ tile.Coord) R { return m.f.Apply(v.a.a, v.a.b, v.b) })
}
