package linear

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func oddShape(r *rand.Rand) Shape {
	shape := make(Shape, 1+r.IntN(3))
	for axis := range shape {
		shape[axis] = (1 + r.IntN(7)) << r.IntN(3)
	}
	return shape
}

// elementsOf lists the index of each element, in row-major order.
func elementsOf(s Shape) []uint32 {
	indices := make([]uint32, s.Len())
	for i := range indices {
		indices[i] = uint32(indexOf(s.Padded(), coordinates(s, i)))
	}
	return indices
}

func TestOddBitsTellElementsFromPadding(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		s := oddShape(r)
		if !slices.Equal(s.Held(s.Identity()), elementsOf(s)) || s.Count(s.Identity()) != s.Len() {
			t.Fatalf("%v holds %v, want %v", s, s.Held(s.Identity()), elementsOf(s))
		}
		if index := uint32(r.IntN(s.Indices())); s.Holds(index) != s.Holds(index&s.OddBits()) {
			t.Fatalf("%v: an even bit of %d decides whether it is padding", s, index)
		}
	}
}

func TestSameIndices(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(4, 4)), map[bool]int{}
	for range 20000 {
		if s, to := oddShape(r), oddShape(r); s.Len() == to.Len() {
			want := slices.Equal(elementsOf(s), elementsOf(to))
			if seen[want]++; s.SameIndices(to) != want {
				t.Fatalf("%v to %v: got %v", s, to, !want)
			}
		}
	}
	if seen[true] == 0 || seen[false] == 0 {
		t.Errorf("the shapes drawn gave only %v", seen)
	}
}

func TestSlabsLeaveOutPadding(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 200 {
		shape := oddShape(r)
		s := Slabs{shape, 1 << r.IntN(4), r.IntN(len(shape))}
		offsets, taken := s.Offsets(), map[int]bool{}
		for _, index := range elementsOf(shape) {
			place := s.Gaps().Close(offsets.Apply(index))
			if taken[place] || place+s.Size > s.Bytes() {
				t.Fatalf("%+v: place %d is taken twice, or lies past %d", s, place, s.Bytes())
			}
			taken[place] = true
		}
	}
	if s := (Slabs{Shape{176, 144}, 2, 1}); s.Bytes() != 176*3*128 || s.Swizzle() != 128 {
		t.Errorf("%+v takes %d bytes with a swizzle of %d, want three slabs of 176 rows, and 128", s, s.Bytes(), s.Swizzle())
	}
}
