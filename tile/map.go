package tile

import "github.com/gotile/gotile/internal/bulk"

// Map returns f of each element. f is scalar kernel code with no effects: it may
// read captured values and arrays. It sees padding too, and may run any number
// of times for an element.
func Map[A, R any](a Tile[A], f func(A) R) Tile[R] {
	return inlined(func() Tile[R] {
		r := blank[R](a.mustExist().packed())
		rs := r.elements
		for i, v := range a.in(r.layout)[:len(rs)] {
			rs[i] = f(v)
		}
		return r
	})
}

// Map2 is like [Map], for two tiles that broadcast together.
func Map2[A, B, R any](a Tile[A], b Tile[B], f func(A, B) R) Tile[R] {
	return inlined(func() Tile[R] {
		r := blank[R](a.mustExist().common(b.mustExist()))
		rs := r.elements
		as, bs := a.in(r.layout)[:len(rs)], b.in(r.layout)[:len(rs)]
		for i := range rs {
			rs[i] = f(as[i], bs[i])
		}
		return r
	})
}

// Map3 is like [Map], for three tiles that broadcast together.
func Map3[A, B, C, R any](a Tile[A], b Tile[B], c Tile[C], f func(A, B, C) R) Tile[R] {
	return inlined(func() Tile[R] {
		r := blank[R](a.mustExist().common(b.mustExist()).common(c.mustExist()))
		rs := r.elements
		as, bs, cs := a.in(r.layout)[:len(rs)], b.in(r.layout)[:len(rs)], c.in(r.layout)[:len(rs)]
		for i := range rs {
			rs[i] = f(as[i], bs[i], cs[i])
		}
		return r
	})
}

// Coord is an element's place in its tile. It is 0 on the axes that the tile lacks.
type Coord [MaxRank]int

// MapIndex is like [Map], and also tells f where each element is.
func MapIndex[A, R any](a Tile[A], f func(v A, at Coord) R) Tile[R] {
	return inlined(func() Tile[R] {
		r := blank[R](a.mustExist().packed())
		rs, as := r.elements, a.in(r.layout)
		var places coords
		for i := 0; i < len(rs); {
			run := places.next(r.layout)
			for j := range run {
				rs[i] = f(as[i], run[j])
				i++
			}
		}
		return r
	})
}

// coords counts through a tile in runs. A processor stalls if it copies a Coord that has only just been changed.
type coords struct {
	at  Coord // of the next run
	run [16]Coord
}

func (c *coords) next(l *layout) []Coord {
	last := max(l.rank, 1) - 1
	run := c.run[:min(len(c.run), max(l.shape[last], 1)-c.at[last])]
	first := c.at[last]
	for j := range run {
		if first == 0 {
			run[j] = c.at
		}
		run[j][last] = first + j
	}
	c.at[last] += len(run)
	for axis := last; axis > 0 && c.at[axis] == l.shape[axis]; axis-- {
		c.at[axis] = 0
		c.at[axis-1]++
	}
	return run
}

// Where returns a's element where cond holds, and b's elsewhere. The three broadcast together.
func Where[T any](cond Tile[bool], a, b Tile[T]) Tile[T] {
	return Map3(cond, a, b, func(first bool, a, b T) T {
		if first {
			return a
		}
		return b
	})
}

// As returns [Convert] of each element.
func As[To, From Number](x Tile[From]) Tile[To] { return as[To](x) }

func as[To, From any](x Tile[From]) Tile[To] {
	l, toKind, fromKind := x.mustExist(), kindOf[To](), kindOf[From]()
	if toKind == fromKind {
		return cast[Tile[To]](x)
	}
	if !l.dense {
		l = packedLike(l.extents(), &l.strides)
	}
	r := blank[To](l)
	to, from := r.operand(), x.operand()
	bulk.Convert(toKind, fromKind, l.extents(), &to, &from)
	return r
}
