package linear

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func randomShape(r *rand.Rand) Shape {
	shape := make(Shape, 1+r.IntN(3))
	for axis := range shape {
		shape[axis] = 1 << r.IntN(5)
	}
	return shape
}

func coordinates(s Shape, index int) []int {
	at := make([]int, len(s))
	for axis, extent := range slices.Backward(s) {
		at[axis], index = index%extent, index/extent
	}
	return at
}

func indexOf(s Shape, at []int) (index int) {
	for axis, extent := range s {
		index = index*extent + at[axis]%extent
	}
	return index
}

func TestShapeMapsAgreeWithArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		shape := randomShape(r)
		axes, small, permuted := r.Perm(len(shape)), slices.Clone(shape), slices.Clone(shape)
		for axis := range shape {
			small[axis], permuted[axis] = max(1, shape[axis]>>r.IntN(5)), shape[axes[axis]]
		}
		index := r.IntN(shape.Len())
		at := coordinates(shape, index)
		moved := make([]int, len(at))
		for axis := range shape {
			moved[axis] = at[axes[axis]]
			if got := shape.Coordinate(axis).Apply(uint32(index)); int(got) != at[axis] {
				t.Fatalf("%v: coordinate %d of %d is %d, want %d", shape, axis, index, got, at[axis])
			}
		}
		if got := shape.Project(small).Apply(uint32(index)); int(got) != indexOf(small, at) {
			t.Fatalf("%v to %v: %v projects to %d", shape, small, at, got)
		}
		if got := shape.Permuted(axes).Apply(uint32(indexOf(permuted, moved))); int(got) != index {
			t.Fatalf("%v permuted by %v: %v comes from %d, want %d", shape, axes, moved, got, index)
		}
	}
}

func TestSlabsMatchTheHardwareSwizzle(t *testing.T) {
	const rows = 32
	for _, size := range []int{1, 2, 4} {
		for _, rowBytes := range []int{16, 32, 64, 128, 512} {
			s := Slabs{Shape{rows, rowBytes / size}, size, 1}
			width, offsets := min(rowBytes, 128), s.Offsets()
			for index := range s.Shape.Len() {
				row, column := index/s.Shape[1], index%s.Shape[1]*size
				a := column/width*rows*width + row*width + column%width
				if want := a ^ a>>7&(width/16-1)<<4; int(offsets.Apply(uint32(index))) != want {
					t.Fatalf("%+v: element %d lies at %d, want %d", s, index, offsets.Apply(uint32(index)), want)
				}
			}
		}
	}
}

func TestExchangeIsDenseAndFreeOfBankConflicts(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		n, size := 1<<(1+r.IntN(12)), 1<<r.IntN(4)
		random := func() Layout {
			order := Identity(n)
			r.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			return Blocked(order, 1<<r.IntN(4), 4)
		}
		from, to := random(), random()
		offsets, taken := Exchange(from, to, n, size), map[uint32]bool{}
		for index := range uint32(n) {
			offset := offsets.Apply(index)
			if taken[offset] || int(offset) >= n*size {
				t.Fatalf("%v to %v: offset %d is taken twice or out of range", from, to, offset)
			}
			taken[offset] = true
		}
		vector := min(16, size*Bits(from.Register.Mask()&to.Register.Mask()).Size())
		for _, l := range []Layout{from, to} {
			rowOfBank := map[uint32]uint32{}
			for lane := range uint32(min(32, bankBytes/vector)) {
				offset := offsets.Apply(l.Lane.Apply(lane))
				if row, used := rowOfBank[offset%bankBytes/4]; used && row != offset/bankBytes {
					t.Fatalf("%v to %v, %d bytes: lane %d conflicts", from, to, size, lane)
				}
				rowOfBank[offset%bankBytes/4] = offset / bankBytes
			}
		}
	}
}
