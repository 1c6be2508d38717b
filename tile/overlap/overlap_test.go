package overlap_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// at makes a view in a Buffer of its own, as Wrap does. Nothing touches its elements.
func at[T any](address int, shape, strides []int) tile.Array[T] {
	v := view.View{Buffer: &view.Buffer{Address: 1<<40 + uint64(address)}}.RowMajor(shape)
	copy(v.Strides[:], strides)
	return *(*tile.Array[T])(unsafe.Pointer(new(v.Pack())))
}

func list[T any](arrays ...tile.Array[T]) []tile.Array[T] { return arrays }

// eachByte visits the bytes of each element, with its place in row-major order.
func eachByte[T any](a tile.Array[T], visit func(element, address int)) {
	v, size := (*view.Packed)(unsafe.Pointer(&a)), int(unsafe.Sizeof(*new(T)))
	for element := range a.Len() {
		address, rest := int(v.Buffer.Address)+v.Offset, element
		for axis, extent := range slices.Backward(v.Shape()) {
			address, rest = address+rest%extent*v.Strides[axis]*size, rest/extent
		}
		for i := range size {
			visit(element, address+i)
		}
	}
}

// check names the arrays by their places, the written ones first.
func check[W, R any](written []tile.Array[W], read []tile.Array[R]) error {
	var arguments []overlap.Argument
	for _, a := range written {
		arguments = append(arguments, overlap.Out("x", a).At(len(arguments)))
	}
	for _, a := range read {
		arguments = append(arguments, overlap.In("x", a).At(len(arguments)))
	}
	return overlap.Check(arguments...)
}

// conflicts finds them all by brute force.
func conflicts[W, R any](written []tile.Array[W], read []tile.Array[R]) map[[2]int]bool {
	found, writers := map[[2]int]bool{}, map[int][]int{}
	for i, a := range written {
		eachByte(a, func(_, address int) {
			for _, j := range writers[address] {
				found[[2]int{i, j}], found[[2]int{j, i}] = true, true
			}
			if !slices.Contains(writers[address], i) {
				writers[address] = append(writers[address], i)
			}
		})
	}
	for i, a := range read {
		eachByte(a, func(_, address int) {
			for _, j := range writers[address] {
				found[[2]int{j, len(written) + i}] = true
			}
		})
	}
	return found
}

// accused returns the places of the two arrays that an error of check names.
func accused(err error) (pair [2]int) {
	if n, _ := fmt.Sscanf(err.Error(), "x[%d] overlaps x[%d]", &pair[0], &pair[1]); n == 1 {
		pair[1] = pair[0]
	}
	return pair
}

func anyStrides[T any](r *rand.Rand) tile.Array[T] {
	shape, strides, reach := make([]int, r.IntN(5)), []int(nil), 4<<r.IntN(6)
	for axis := range shape {
		shape[axis], strides = (r.IntN(40)+9)/10, append(strides, r.IntN(2*reach)-reach)
	}
	return at[T](r.IntN(8*reach), shape, strides)
}

// partOf slices, steps through and permutes a.
func partOf[T any](r *rand.Rand, a tile.Array[T], most int) tile.Array[T] {
	for axis := range a.Rank() {
		lo := r.IntN(a.Dim(axis))
		a = a.Slice(axis, lo, min(lo+1+r.IntN(most), a.Dim(axis))).Step(axis, []int{1, 1, 2, 3, -1, -2}[r.IntN(6)])
	}
	return a.Permute(r.Perm(a.Rank())...)
}

func agrees[W, R any](t *testing.T, trials int, draw func() ([]tile.Array[W], []tile.Array[R])) {
	t.Helper()
	positive := 0
	for trial := range trials {
		written, read := draw()
		want := conflicts(written, read)
		if err := check(written, read); (err != nil) != (len(want) > 0) || err != nil && !want[accused(err)] {
			t.Fatalf("trial %d: got %v, want one of %v", trial, err, want)
		} else if err != nil {
			positive++
		}
	}
	if min(positive, trials-positive) < trials/20 {
		t.Errorf("%d of %d trials overlap, which tests too little", positive, trials)
	}
}

func TestCheckAgreesWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	agrees(t, 20000, func() ([]tile.Array[byte], []tile.Array[byte]) {
		return list(anyStrides[byte](r)), list(anyStrides[byte](r))
	})
	agrees(t, 10000, func() ([]tile.Array[[3]byte], []tile.Array[[8]byte]) {
		return list(anyStrides[[3]byte](r)), list(anyStrides[[8]byte](r))
	})
	whole := at[int32](0, []int{6, 10, 12}, nil)
	agrees(t, 10000, func() ([]tile.Array[int32], []tile.Array[int16]) {
		other := tile.Reinterpret[int16](whole.Reshape([][]int{{6, 10, 12}, {30, 24}, {16, 45}, {720}}[r.IntN(4)]...))
		return list(partOf(r, whole, 12)), list(partOf(r, other, 40))
	})
	agrees(t, 10000, func() (written, read []tile.Array[int32]) {
		for range 1 + r.IntN(9) {
			other := whole.Reshape([][]int{{12, 60}, {12, 60}, {6, 120}, {720}, {16, 45}}[r.IntN(5)]...)
			written, read = append(written, partOf(r, whole.Reshape(12, 60), 5)), append(read, partOf(r, other, 8))
		}
		return written, read
	})
}

func TestInPlaceAgreesWithBruteForce(t *testing.T) {
	r, positive := rand.New(rand.NewPCG(3, 4)), 0
	for trial := range 10000 {
		in := anyStrides[[4]byte](r)
		v := (*view.Packed)(unsafe.Pointer(&in)).Unpack()
		v.Offset += r.IntN(9) - 3
		for axis := range v.Axes {
			v.Strides[axis] *= 2
		}
		out, want, readers := *(*tile.Array[[2]byte])(unsafe.Pointer(new(v.Pack()))), in.Len() > 0, map[int][]int{}
		eachByte(in, func(element, address int) { readers[address] = append(readers[address], element) })
		eachByte(out, func(element, address int) {
			want = want && !slices.ContainsFunc(readers[address], func(other int) bool { return other != element })
		})
		if got := overlap.InPlace(out, in); got != want {
			t.Fatalf("trial %d: got %v, want %v", trial, got, want)
		} else if got {
			positive++
		}
	}
	square := at[byte](0, []int{3, 3}, nil)
	if positive < 1000 || overlap.InPlace(square, square.T()) {
		t.Errorf("%d are in place, and a transpose: %v", positive, overlap.InPlace(square, square.T()))
	}
}

func TestOnlyTheFirstArgumentReplacesAReusableOne(t *testing.T) {
	x, y := at[int32](0, []int{3, 3}, nil), at[int32](64, []int{3, 3}, nil)
	for want, arguments := range map[string][]overlap.Argument{
		"<nil>":                     {overlap.Out("first", x), overlap.Out("second", y), overlap.Reusable("in", x)},
		"second overlaps in":        {overlap.Out("first", y), overlap.Out("second", x), overlap.Reusable("in", x)},
		"second overlaps beside":    {overlap.Out("first", tile.Array[int32]{}), overlap.Out("second", x), overlap.Reusable("beside", x)},
		"first overlaps transposed": {overlap.Out("first", x), overlap.Reusable("transposed", x.T())},
		"first overlaps kept":       {overlap.Out("first", x), overlap.Reusable("in", x), overlap.In("kept", x)},
	} {
		if got := fmt.Sprint(overlap.Check(arguments...)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheFirstAxisThatRepeatsIsNamed(t *testing.T) {
	err := overlap.Check(overlap.Out("x", at[int32](0, []int{1, 3, 3}, []int{0, 0, 0})))
	if !strings.Contains(fmt.Sprint(err), "along axis 1") {
		t.Errorf("got %v", err)
	}
}

func TestHugeInterleavedViewsAreProvedApart(t *testing.T) {
	x := at[int32](0, []int{1 << 20, 1 << 10, 1 << 20}, nil)
	left, right := x.Slice(2, 0, 1<<19), x.Slice(2, 1<<19, 1<<20)
	var columns, blocks, lanes []tile.Array[int32]
	for i := range 1 << 15 {
		columns = append(columns, left.Index(1, 0).Chunk(1, i, 16))
		lanes = append(lanes, x.Index(2, i).Slice(0, 0, 9).Slice(1, 0, 9))
		blocks = append(blocks, right.Index(1, 0).Chunk(0, i/256, 64).Chunk(1, i%256, 64))
	}
	for name, c := range map[string][2][]tile.Array[int32]{
		"halves, with steps": {list(left.Step(0, 2).Step(1, 5).Step(2, 3)), list(right.Step(0, 3).Step(1, -7).Step(2, 4))},
		"even and odd":       {list(x.Step(0, 7).Step(2, 6)), list(x.Step(0, 11).Slice(2, 1, 1<<20).Step(2, 4))},
		"many columns":       {columns, list(right)},
		"many lanes":         {lanes, list(right)},
		"many blocks":        {blocks, columns},
	} {
		if err := check(c[0], c[1]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAHardSearchEnds(t *testing.T) {
	// Strides that are nearly equal make a subset sum, with 2⁴⁸ choices for about 2⁵² sums.
	r := rand.New(rand.NewPCG(5, 6))
	var strides [16]int
	for i := range strides {
		strides[i] = 1<<48 + r.IntN(1<<48)
	}
	shape := slices.Repeat([]int{8}, 8)
	err := check(list(at[byte](0, shape, strides[:8])), list(at[byte](12345, shape, strides[8:])))
	if err == nil || !strings.Contains(err.Error(), "too tangled") {
		t.Errorf("got %v, want it given up", err)
	}
}

func TestTheOrdinaryCaseAllocatesNothing(t *testing.T) {
	of := func(i int) tile.Array[float32] { return at[float32](i<<30, []int{4, 16, 4096, 128}, nil) }
	out, a, b, c := of(0), of(1), of(2), of(3)
	if n := testing.AllocsPerRun(10, func() {
		overlap.InPlace(out, out)
		overlap.Check(overlap.Out("out", out), overlap.Reusable("x", out), overlap.Out("a", a), overlap.In("b", b), overlap.In("c", c), overlap.Held("f", nil))
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
