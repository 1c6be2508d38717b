package arrays

import (
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Reduce combines src's elements along some axes, or along all if none is given, in row-major order.
// dst has src's shape without those axes, or with an extent of 1 for each.
func Reduce[T any](q gotile.Queue, dst, src tile.Array[T], op Op[T], axes ...int) error {
	return run(q, "Reduce", func(c *call) {
		checkFunction(named(c, "dst", dst), "op", op)
		reduce(reductionOf(c, dst, src, axes), folding[T, T]{same[T]{}, op}, op, same[T]{})
	})
}

// Sum is [Reduce] by addition. Floats are added in pairs, in float32, or in float64 if either array
// has elements of 8 bytes, and the sum is converted once. Integers are added as Tos, or in float64 if To is a float.
func Sum[To, From tile.Number](q gotile.Queue, dst tile.Array[To], src tile.Array[From], axes ...int) error {
	return run(q, "Sum", func(c *call) {
		sums := [...]func(reduction[To, From]){sum[float32, To, From], sum[float64, To, From], sum[int32, To, From], sum[int64, To, From]}
		sums[sumType[To, From]()](reductionOf(c, dst, src, axes))
	})
}

// sumType chooses among float32, float64, int32 and int64.
func sumType[To, From tile.Number]() int {
	switch {
	case isFloat[From]() && max(sizeOf[From](), sizeOf[To]()) <= 4:
		return 0
	case isFloat[From]() || isFloat[To]():
		return 1
	case sizeOf[To]() <= 4:
		return 2
	}
	return 3
}

func sum[Acc Real, To, From tile.Number](r reduction[To, From]) {
	reduce(r, folding[From, Acc]{conversion[From, Acc]{}, Add[Acc]{}}, Add[Acc]{}, conversion[Acc, To]{})
}

// A reduction has src's reduced axes last, and dst without them.
type reduction[Out, In any] struct {
	c   *call
	dst tile.Array[Out]
	src tile.Array[In]
}

// length returns the number of elements that go into each result.
func (r reduction[Out, In]) length() int { return r.src.Len() / r.dst.Len() }

func reductionOf[Out, In any](c *call, dst tile.Array[Out], src tile.Array[In], axes []int) reduction[Out, In] {
	out, in := named(c, "dst", dst), named(c, "src", src)
	for i, axis := range axes {
		in.needAxis(axis)
		c.need(!slices.Contains(axes[:i], axis), "axis %d is given twice", axis)
	}
	var kept, reduced, without []int
	with := slices.Clone(in.shape)
	for axis, extent := range in.shape {
		if len(axes) == 0 || slices.Contains(axes, axis) {
			reduced, with[axis] = append(reduced, axis), 1
		} else {
			kept, without = append(kept, axis), append(without, extent)
		}
	}
	c.need(slices.Equal(out.shape, without) || slices.Equal(out.shape, with),
		"src is %v, so along axes %v dst needs the shape %v or %v, but it is %v", in.shape, reduced, without, with, out.shape)
	apart(out, in)
	return reduction[Out, In]{c, dst.Reshape(without...), src.Permute(append(kept, reduced...)...)}
}

// reduce folds each tile of src along the last axis, and then the parts that this leaves, by op.
func reduce[Out, Acc, In any](r reduction[Out, In], first folder[In, Acc], op Op[Acc], finish Func[Acc, Out]) {
	c := r.c
	if r.src.Len() == 0 {
		tabulate(c, r.dst, ofNothing[Out, Acc]{op, finish})
		return
	}
	kept, reduced := merged(0, r.dst.Rank(), r.dst, r.src), merged(r.dst.Rank(), r.src.Rank(), r.src)
	if len(reduced) == 0 {
		reduced = []int{1}
	}
	src := r.src.Reshape(slices.Concat(kept, reduced)...)
	last := src.Rank() - 1
	room := max(roomFor(32<<10, max(sizeOf[In](), sizeOf[Acc]()/2)), 2) // tiles of one would leave as many parts, for ever
	shape := tileShape(src, room, last, 256)
	count := tile.CeilDiv(src.Dim(last), shape[last])
	if count == 1 && len(reduced) == 1 {
		c.launch(reducer[Out, Acc, In]{r.dst.Reshape(append(kept, 1)...), src, first, finish, shape})
		return
	}
	parts := temporary[Acc](c, withExtent(shapeOf(src), last, count)...)
	c.launch(reducer[Acc, Acc, In]{parts, src, first, same[Acc]{}, shape})
	reduce(reduction[Out, Acc]{c, r.dst.Reshape(kept...), parts}, folding[Acc, Acc]{same[Acc]{}, op}, op, finish)
}

// ofNothing is the result for no elements.
type ofNothing[Out, Acc any] struct {
	op     Op[Acc]
	finish Func[Acc, Out]
}

func (n ofNothing[Out, Acc]) Apply(int) Out { return n.finish.Apply(n.op.Identity()) }

// A folder reduces the tile at a place along its last axis.
type folder[In, Acc any] interface {
	fold(p place, x tile.Tile[In]) tile.Tile[Acc]
}

// folding is the folder of any Op, on what lift makes of the elements.
type folding[In, Acc any] struct {
	lift Func[In, Acc]
	op   Op[Acc]
}

func (f folding[In, Acc]) fold(p place, x tile.Tile[In]) tile.Tile[Acc] {
	return f.lifted(p, x).Reduce(p.rank-1, f.op.Apply)
}

func (f folding[In, Acc]) lifted(p place, x tile.Tile[In]) tile.Tile[Acc] {
	return inside(p, x, f.op.Identity(), func(v In, _ tile.Coord) Acc { return f.lift.Apply(v) })
}

type reducer[Out, Acc, In any] struct {
	dst    tile.Array[Out] // an element for each tile of a line
	src    tile.Array[In]
	folder folder[In, Acc]
	finish Func[Acc, Out]
	shape  extents `tile:"const"` // of a tile
}

func (k reducer[Out, Acc, In]) Grid() tile.Grid { return tile.Blocks(tileCount(k.src, k.shape)) }

func (k reducer[Out, Acc, In]) Run(b tile.Block) {
	p := placeOf(k.src, k.shape, b.ID(0))
	store(p, k.dst, tile.Map(k.folder.fold(p, load(p, k.src)), k.finish.Apply))
}
