package tile

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

// Tiled is a view cut into tiles. Outside the view, on any side, loads give the
// pad and stores do nothing, whatever memory lies there.
type Tiled[T any] struct {
	array Array[T]
	shape [MaxRank]int
	pad   T
}

// Tiled cuts a into tiles of the given constant shape: an extent for each axis.
func (a Array[T]) Tiled(shape ...int) (t Tiled[T]) {
	a.inside.MustHaveRank(len(shape))
	mustBeTileShape(shape)
	t.array = a
	copy(t.shape[:], shape)
	return t
}

// Pad returns t with v as the value of elements outside the view. It is the zero value by default.
func (t Tiled[T]) Pad(v T) Tiled[T] {
	t.pad = v
	return t
}

// Count returns the number of tiles that cover an axis.
func (t Tiled[T]) Count(axis int) int { return CeilDiv(t.array.Dim(axis), t.shape[axis]) }

// Grid returns a grid of one block for each tile. The view has at most 3 axes.
func (t Tiled[T]) Grid() Grid {
	counts := [MaxRank]int{1}
	for axis := range t.array.Rank() {
		counts[axis] = t.Count(axis)
	}
	return Blocks(counts[:max(t.array.Rank(), 1)]...)
}

// Load returns the tile at a tile index.
func (t Tiled[T]) Load(index ...int) Tile[T] { return t.load(index, true) }

// Store writes v, which has the tile's shape, at a tile index.
func (t Tiled[T]) Store(v Tile[T], index ...int) { t.store(v, index, true) }

// AtomicAdd adds v to the tile at a tile index, each element by a relaxed [AtomicAdd].
func (t Tiled[T]) AtomicAdd(v Tile[T], index ...int) {
	var w window[T]
	t.clip(&w, index, true)
	if t.mustFit(v); w.first != nil {
		inside, coordinates := t.array, [MaxRank]Tile[int]{}
		for axis, extent := range v.layout.extents() {
			inside = inside.Chunk(axis, index[axis], extent)
			coordinates[axis] = Iota(axis, v.layout.extents()...)
		}
		inside.ScatterAdd(v, coordinates[:v.Rank()]...)
	}
}

// LoadAt returns the tile whose first element is at the given element offsets.
func (t Tiled[T]) LoadAt(offset ...int) Tile[T] { return t.load(offset, false) }

// StoreAt writes v, which has the tile's shape, with its first element at the given element offsets.
func (t Tiled[T]) StoreAt(v Tile[T], offset ...int) { t.store(v, offset, false) }

// window is the part of a tile that lies inside the view.
type window[T any] struct {
	first        *T // nil if there is none
	whole        bool
	start, shape [MaxRank]int // in the tile
}

// clip sets a zero window. It takes the place of a tile, in tiles or in elements.
func (t *Tiled[T]) clip(w *window[T], place []int, inTiles bool) {
	native.Poll()
	a := t.array.inside
	a.MustHaveRank(len(place))
	at, whole := 0, true
	for axis, offset := range place {
		n, extent := t.shape[axis], a.Dims[axis]
		if inTiles {
			overflow, product := bits.Mul(uint(offset), uint(n))
			if offset = int(product); overflow != 0 || offset < 0 {
				return
			}
		}
		if offset <= -n || offset >= extent || extent == 0 {
			return
		}
		first := max(0, offset)
		w.start[axis] = first - offset
		w.shape[axis] = min(n-w.start[axis], extent-first)
		at, whole = at+first*a.Strides[axis], whole && w.shape[axis] == n
	}
	w.first, w.whole = t.array.element(at), whole
	w.prefetchNext(a.Layout)
}

// prefetchNext asks for what follows w, if w is one run of memory.
func (w *window[T]) prefetchNext(a *view.Layout) {
	run := 1
	for axis := a.Axes - 1; axis >= 0; axis-- {
		if w.shape[axis] > 1 && a.Strides[axis] != run {
			return
		}
		run *= w.shape[axis]
	}
	bulk.PrefetchAfter(unsafe.Pointer(w.first), run*sizeOf[T]())
}

// operands returns the window in the array, and in a tile.
func (t *Tiled[T]) operands(w *window[T], v Tile[T]) (memory, values bulk.Operand) {
	for axis := range v.layout.rank {
		v.elements = v.elements[w.start[axis]*v.layout.strides[axis]:]
	}
	return bulk.Operand{Data: unsafe.Pointer(w.first), Size: sizeOf[T](), Strides: t.array.inside.Strides[:v.layout.rank]}, v.operand()
}

func (t *Tiled[T]) load(place []int, inTiles bool) Tile[T] {
	var w window[T]
	t.clip(&w, place, inTiles)
	a := t.array.inside
	shape := t.shape[:a.Axes]
	if w.whole && a.Constant && hasRuns(shape, &a.Strides) {
		l := strided(shape, &a.Strides)
		return Tile[T]{l, unsafe.Slice(w.first, l.span())}
	}
	v := blank[T](packedLike(shape, &a.Strides))
	if !w.whole {
		v.set(scalar(t.pad))
	}
	if w.first != nil {
		memory, values := t.operands(&w, v)
		bulk.Copy(w.shape[:a.Axes], &values, &memory)
	}
	return v
}

// hasRuns reports whether elements at the given strides serve a tile as well as a copy of them would.
func hasRuns(shape []int, strides *[MaxRank]int) bool {
	last := len(shape) - 1
	return last >= 0 && slices.Min(strides[:last+1]) > 0 && (strides[last] == 1 && (last == 0 || strides[last-1] != 1) || byColumns(shape, strides))
}

func (t *Tiled[T]) store(v Tile[T], place []int, inTiles bool) {
	var w window[T]
	t.clip(&w, place, inTiles)
	if t.mustFit(v); w.first != nil {
		memory, values := t.operands(&w, v)
		bulk.Copy(w.shape[:v.layout.rank], &memory, &values)
	}
}

func (t *Tiled[T]) mustFit(v Tile[T]) {
	if shape := t.shape[:t.array.inside.Axes]; !slices.Equal(v.mustExist().extents(), shape) {
		diag.Fail("cannot store a tile of shape %v in tiles of shape %v", v.layout.extents(), slices.Clone(shape))
	}
}
