package programs

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/gotile/gotile/tile"
)

type Shape interface{ Area(scale int) int }

type Square struct{ Side int }

func (s Square) Area(scale int) int { return s.Side * s.Side * scale }
func (s *Square) Grow(by int)       { s.Side += by }

type framed struct {
	*Square
	border int
}

type stack[T any] struct {
	items [4]T
	n     int
}

func (s *stack[T]) push(x T) { s.items[s.n%4] = x; s.n++ }
func (s stack[T]) top() T    { return s.items[(s.n+3)%4] }

func half[T ~int8 | ~uint64 | ~float32](x T) T { return x * 3 * T(1) / 2 }

func huge[T ~uint64 | ~float32]() T { return T(1<<62) * 3 }

func classify[T any](x T) int {
	type box struct{ v T }
	switch v := any(x).(type) {
	case nil:
		return -1
	case int8:
		return int(v)
	case Shape:
		return v.Area(2)
	case float32, bool:
		return bit(any(box{x}) == any(box{v.(T)}))
	}
	return 9
}

func total[S Shape](shapes ...S) (s int) {
	for _, shape := range shapes {
		s += shape.Area(1)
	}
	return s
}

func power(x, n int) int {
	if n == 0 {
		return 1
	}
	return x * power(x, n-1)
}

func counter(from int) (next func() int, reset func()) {
	n := from
	if from > 3 {
		n = -from
	}
	return func() int { n++; return n }, func() { n = from }
}

func divide(a, b int) (q, r int, _ bool) {
	if b == 0 {
		return
	}
	q, r = a/b, a%b
	return r, q, true
}

func functions() []Program {
	return []Program{
		{"methods", func(k *Kernel, a, b int) int {
			s := Square{a}
			before, grow := s.Area, s.Grow
			grow(b)
			f := framed{&s, 1}
			f.Grow(1)
			(*Square).Grow(&s, 2)
			var shape Shape = f
			area := Shape.Area
			if a > b {
				area = Shape.Area
			}
			return mix(before(1), shape.Area(2), area(k.Shape, b), framed.Area(f, 3), total(s, s), total[Shape](&s, k.Shape))
		}},
		{"generics", func(_ *Kernel, a, b int) int {
			var s stack[Square]
			for i := range a {
				s.push(Square{i * b})
			}
			return mix(s.top().Side, int(half(int8(a*15))), int(half(float32(b))*2), int(huge[uint64]()>>60), int(huge[float32]()/(1<<60)),
				classify(int8(a)), classify(s.top()), classify(float32(b)), classify[Shape](nil), classify("s"))
		}},
		{"closures", func(_ *Kernel, a, b int) int {
			next, reset := counter(a)
			s := 0
			for i := range b {
				if s += next(); i == 2 {
					reset()
				}
			}
			var depth func(n int) int
			depth = func(n int) int {
				if n == 0 {
					return s
				}
				return 2*depth(n-1) + a
			}
			return mix(depth(5), power(b, 4), next())
		}},
		{"several results", func(_ *Kernel, a, b int) int {
			q, r, ok := divide(a, b)
			v := [3]int{}
			i := 0
			i, v[i] = 2, q
			v[i], v[i] = r, v[0]+1
			_, isSquare := any(a).(Square)
			return mix(mix(v[:]...), bit(ok), bit(isSquare), func(x, y int, _ bool) int { return x - y }(divide(b, a)))
		}},
		{"libraries", func(_ *Kernel, a, b int) int {
			hi, lo := bits.Mul64(uint64(a)<<61, uint64(b)+100)
			return mix(int(hi), int(lo>>60), bits.Len(uint(a)), cmp.Compare(a, b), int(math.Sqrt(float64(a*b))), tile.CeilDiv(a-4, b+1), int(tile.Random(1, uint64(a))[b%4]))
		}},
	}
}
