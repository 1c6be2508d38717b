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
	dense          bool // the elements are in row-major order, with no gaps
	shape, strides [MaxRank]int
}

func (l *layout) extents() []int { return l.shape[:l.rank] }

// strided returns a layout that lasts as long as the block. No stride is negative.
func strided(shape []int, strides *[MaxRank]int) *layout {
	l := (*layout)(native.Allocate(int(unsafe.Sizeof(layout{}))))
	*l = layout{rank: len(shape), count: 1, dense: true}
	for axis := len(shape) - 1; axis >= 0; axis-- {
		l.shape[axis], l.strides[axis] = shape[axis], l.count
		if strides != nil && shape[axis] > 1 && strides[axis] != l.count {
			l.strides[axis], l.dense = strides[axis], false
		}
		l.count *= shape[axis]
	}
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

// stretched returns the strides that repeat l to fill shape, by NumPy's rule.
func (l *layout) stretched(shape []int) (strides [MaxRank]int) {
	added := len(shape) - l.rank
	for axis, extent := range l.extents() {
		if added < 0 || extent != 1 && extent != shape[added+axis] {
			diag.Fail("cannot broadcast a tile of shape %v to %v", l.extents(), slices.Clone(shape))
		} else if extent > 1 {
			strides[added+axis] = l.strides[axis]
		}
	}
	return strides
}

// common returns the dense layout that l and m broadcast to.
func (l *layout) common(m *layout) *layout {
	if l.rank < m.rank || l.rank == m.rank && (l.count < m.count || l.count == m.count && m.dense) {
		l, m = m, l
	}
	shape, grown := l.shape, false
	for axis, extent := range m.extents() {
		switch own := &shape[l.rank-m.rank+axis]; {
		case *own == extent || extent == 1:
		case *own == 1:
			*own, grown = extent, true
		default:
			diag.Fail("tiles of shapes %v and %v do not broadcast together", l.extents(), m.extents())
		}
	}
	if grown {
		return rowMajor(shape[:l.rank])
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
	return bulk.Operand{Data: x.data(), Size: sizeOf[T](), Strides: x.layout.strides}
}

// operandIn is x broadcast to l's shape.
func (x Tile[T]) operandIn(l *layout) bulk.Operand {
	return bulk.Operand{Data: x.data(), Size: sizeOf[T](), Strides: x.layout.stretched(l.extents())}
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
	to, from := x.operand(), y.operandIn(x.layout)
	bulk.Copy(x.layout.extents(), &to, &from)
}

// flat returns x's elements in row-major order.
func (x Tile[T]) flat() []T { return x.in(x.mustExist().packed()) }
