package tile

import (
	"slices"
	"unsafe"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

// layout says where the elements of a tile are. Tiles never change, so a transpose,
// a broadcast or a part of one is another layout of the same elements.
type layout struct {
	rank, count    int
	dense          bool         // the elements are in row-major order, with no gaps
	shape, strides [MaxRank]int // an axis of extent 1 has stride 0, so it broadcasts as it is
}

func (l *layout) extents() []int { return l.shape[:l.rank] }

// strided returns a layout that lasts as long as the block. No stride is negative.
func strided(shape []int, strides *[MaxRank]int) *layout {
	l := (*layout)(native.Allocate(int(unsafe.Sizeof(layout{}))))
	*l = layout{}
	count, dense := 1, true
	for axis := len(shape) - 1; axis >= 0; axis-- {
		if l.shape[axis] = shape[axis]; shape[axis] > 1 {
			stride := count
			if strides != nil {
				stride = strides[axis]
			}
			l.strides[axis], dense, count = stride, dense && stride == count, count*shape[axis]
		}
	}
	l.rank, l.count, l.dense = len(shape), count, dense
	return l
}

func rowMajor(shape []int) *layout { return strided(shape, nil) }

// packed returns a dense layout of l's shape.
func (l *layout) packed() *layout {
	if l.dense {
		return l
	}
	return rowMajor(l.extents())
}

// byColumns reports whether it is the last axis but one that is contiguous.
func byColumns(shape []int, strides *[MaxRank]int) bool {
	last := len(shape) - 1
	return last > 0 && strides[last-1] == 1 && strides[last] != 1 && shape[last-1] > 1
}

// packedLike returns a layout with no gaps, into which elements at the given strides go without being transposed.
func packedLike(shape []int, strides *[MaxRank]int) *layout {
	l := rowMajor(shape)
	if last := len(shape) - 1; byColumns(shape, strides) {
		l.strides[last-1], l.strides[last] = 1, shape[last-1]
		return strided(shape, &l.strides)
	}
	return l
}

// span is the number of elements from the first of l to its last.
func (l *layout) span() int {
	n := 1
	for axis, extent := range l.extents() {
		n += (extent - 1) * l.strides[axis]
	}
	return n
}

// common returns the dense layout that l and m broadcast to.
func (l *layout) common(m *layout) *layout {
	if l.rank < m.rank || l.rank == m.rank && (l.count < m.count || l.count == m.count && m.dense) {
		l, m = m, l
	}
	for axis, extent := range m.extents() {
		if own := l.shape[l.rank-m.rank+axis]; own == 1 && extent > 1 {
			l = l.resized(l.rank-m.rank+axis, extent, nil)
		} else if own != extent && extent > 1 {
			diag.Fail("tiles of shapes %v and %v do not broadcast together", l.extents(), m.extents())
		}
	}
	return l.packed()
}

// mustHaveAxis returns the axis's extent.
func (l *layout) mustHaveAxis(axis int) int {
	if axis < 0 || axis >= l.rank {
		diag.Fail("a tile of shape %v has no axis %d", l.extents(), axis)
	}
	return l.shape[axis]
}

// around returns the number of elements before axis, along it and after it, as if there were three axes.
func (l *layout) around(axis int) (outer, n, inner int) {
	outer, n, inner = 1, l.mustHaveAxis(axis), 1
	for _, extent := range l.shape[:axis] {
		outer *= extent
	}
	for _, extent := range l.extents()[axis+1:] {
		inner *= extent
	}
	return outer, n, inner
}

// resized returns a layout with another extent on one axis.
func (l *layout) resized(axis, extent int, strides *[MaxRank]int) *layout {
	shape := l.shape
	shape[axis] = extent
	return strided(shape[:l.rank], strides)
}

// mustBeTileShape leaves the finer limits to the compiler, which sees every kernel first.
func mustBeTileShape(shape []int) {
	if len(shape) > MaxRank || view.Count(shape) <= 0 {
		diag.Fail("%v is not a tile's shape: it takes up to %d extents, each positive", slices.Clone(shape), MaxRank)
	}
}

// allocate returns room that lasts as long as the block, for the caller to fill.
func allocate[T any](n int) []T {
	room := unsafe.Slice((*T)(native.Allocate(n*sizeOf[T]())), n)
	if unsafe.Sizeof(room[0]) > unsafe.Alignof(room[0]) { // it may have padding, which assignments skip and stores copy
		clear(room)
	}
	return room
}

// blank returns a tile to be filled, in a layout with no gaps.
func blank[T any](l *layout) Tile[T] { return Tile[T]{l, allocate[T](l.count)} }

func (x Tile[T]) data() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x.elements)) }

func (x Tile[T]) operand() bulk.Operand {
	return bulk.Operand{Data: x.data(), Size: sizeOf[T](), Strides: x.layout.strides[:x.layout.rank]}
}

// in returns x's elements, broadcast to a dense layout.
func (x Tile[T]) in(l *layout) []T {
	if x.layout.dense && x.layout.count == l.count {
		return x.elements[:l.count]
	}
	y := blank[T](l)
	y.set(x)
	return y.elements
}

// set fills a blank tile, or a part of one.
func (x Tile[T]) set(y Tile[T]) {
	to, from := x.operand(), y.operand()
	bulk.Copy(x.layout.extents(), &to, &from)
}

// flat returns x's elements in row-major order.
func (x Tile[T]) flat() []T { return x.in(x.mustExist().packed()) }
