package tile

// Map returns f of each element. f is scalar kernel code with no effects: it may
// read captured values and arrays. It sees padding too, and may run any number
// of times for an element.
func Map[A, R any](a Tile[A], f func(A) R) Tile[R] {
	r := make([]R, len(a.mustExist()))
	for i, v := range a.elements {
		r[i] = f(v)
	}
	return Tile[R]{a.shape, r}
}

// Map2 is like [Map], for two tiles that broadcast together.
func Map2[A, B, R any](a Tile[A], b Tile[B], f func(A, B) R) Tile[R] {
	r := Zeros[R](commonShape(a.shape, b.shape)...)
	as, bs := a.Broadcast(r.shape...).elements, b.Broadcast(r.shape...).elements
	for i := range r.elements {
		r.elements[i] = f(as[i], bs[i])
	}
	return r
}

// Map3 is like [Map], for three tiles that broadcast together.
func Map3[A, B, C, R any](a Tile[A], b Tile[B], c Tile[C], f func(A, B, C) R) Tile[R] {
	r := Zeros[R](commonShape(a.shape, b.shape, c.shape)...)
	as, bs, cs := a.Broadcast(r.shape...).elements, b.Broadcast(r.shape...).elements, c.Broadcast(r.shape...).elements
	for i := range r.elements {
		r.elements[i] = f(as[i], bs[i], cs[i])
	}
	return r
}

// Coord is an element's place in its tile. It is 0 on the axes that the tile lacks.
type Coord [MaxRank]int

// MapIndex is like [Map], and also tells f where each element is.
func MapIndex[A, R any](a Tile[A], f func(v A, at Coord) R) Tile[R] {
	var at Coord
	return Map(a, func(v A) R {
		r := f(v, at)
		for axis := a.Rank() - 1; axis >= 0; axis-- {
			if at[axis]++; at[axis] < a.shape[axis] {
				break
			}
			at[axis] = 0
		}
		return r
	})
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
	if same, ok := any(x).(Tile[To]); ok {
		return same
	}
	to, from := numberOf[To](), numberOf[From]()
	return Map(x, func(v From) To { return convert[To](v, to, from) })
}
