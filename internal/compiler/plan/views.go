package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// IsView reports whether op only renames the elements of its operand.
func IsView(op *ir.Op) bool { return op != nil && op.Code.IsView() }

// IsShared reports whether a tile lies in shared memory.
func IsShared(v *ir.Value) bool { return v.Type.Storage == ir.InShared }

// ViewMap maps an index of the result of a Reshape, Permute or Broadcast to that of its operand.
func ViewMap(op *ir.Op) linear.Map {
	switch op.Code {
	case ir.Permute:
		return op.Args[0].Type.Shape().Permuted(op.Attr.([]int))
	case ir.Broadcast:
		return op.Result().Type.Shape().Project(op.Args[0].Type.Shape())
	}
	return op.Result().Type.Shape().Identity()
}

// Trace returns the tile that v is a view of, and the map from v's indices to its.
func Trace(v *ir.Value) (root *ir.Value, view linear.Map) {
	view = v.Type.Shape().Identity()
	for IsView(v.Def) {
		v, view = v.Def.Args[0], view.Then(ViewMap(v.Def))
	}
	return v, view
}

// RootOf returns the tile that v is a view of.
func RootOf(v *ir.Value) *ir.Value {
	for IsView(v.Def) || v.Is(ir.SharedView) {
		v = v.Def.Args[0]
	}
	return v
}

// IsLoaded reports whether v is a load or a view of one, and so has no layout of its own to keep.
func IsLoaded(v *ir.Value) bool {
	root := RootOf(v)
	return IsShared(root) || root.Is(ir.TileLoad) || root.Is(ir.Gather) && GathersRows(root.Def)
}

// IsConversion reports whether op is a Map that only converts its one operand.
func IsConversion(op *ir.Op) bool {
	if op.Code != ir.Map || len(op.Args) != 1 || len(op.Results) != 1 {
		return false
	}
	body := op.Regions[0]
	result := body.Last().Args
	return len(body.Ops) == 2 && len(result) == 1 && result[0].Is(ir.Convert) && result[0].Def.Args[0] == body.Params[0]
}

// Exchanges reports whether op passes a tile between threads through scratch.
func Exchanges(op *ir.Op) bool {
	if along, ok := op.Attr.(ir.Along); ok {
		t := op.Args[0].Type
		return t.Shape().Axis(along.Axis).Mask()&t.Layout().Warp.Mask() != 0
	}
	return op.Code == ir.Repack || Moves(op) && !Shuffles(op) && !HandsOut(op)
}

// Moves reports whether op is a Relayout that takes elements from one thread's registers to another's.
func Moves(op *ir.Op) bool {
	return op.Code == ir.Relayout && !IsShared(op.Args[0]) && !op.Args[0].Type.Layout().SameThreads(op.Result().Type.Layout())
}

// Shuffles reports whether the lanes of each warp can make such a move among themselves, a word at a time. One bit of the
// index goes from registers to lanes, and one the other way, as when sums become a factor of 8 or 32 bits.
func Shuffles(op *ir.Op) bool {
	if !Moves(op) {
		return false
	}
	from, to, k := op.Args[0].Type.Layout(), op.Result().Type.Layout(), op.Result().Kind()
	return k != ir.Bool && k.Size() <= 4 && len(to.Register) > WordBits(k.Size()) && slices.Equal(from.Warp, to.Warp) &&
		from.Lane.Kernel()|to.Lane.Kernel() == 0 && len(to.Lane.Without(from.Lane.Mask())) == 1
}

// HandedOut is the most elements of a tile for which HandsOut holds.
const HandedOut = 4 * linear.Lanes

// HandsOut reports whether such a move is of a small tile, of which each of several warps has all. Its lanes then shuffle each element to those that want it.
func HandsOut(op *ir.Op) bool {
	if !Moves(op) {
		return false
	}
	from := op.Args[0].Type.Layout()
	return len(from.Warp) > 0 && from.Warp.Mask() == 0 && from.Register.Size()*linear.Lanes <= HandedOut
}

// UsesScratch reports whether op itself may pass values between threads through scratch.
func UsesScratch(op *ir.Op) bool {
	switch op.Code {
	case ir.Stash:
		return BufferOf(op) == nil
	case ir.Atomic, ir.Now, ir.Arrive, ir.Print, ir.Threads:
		return true
	}
	return Exchanges(op) || ir.Attr[ir.AccessAttr](op).Mirrored
}

// BufferOf returns the handle of a Stash's own buffer, or nil if it uses scratch.
func BufferOf(stash *ir.Op) *ir.Value {
	if len(stash.Args) > len(stash.Results) {
		return stash.Args[len(stash.Results)]
	}
	return nil
}

// MapTiles builds a Map with one result.
func MapTiles(b *ir.Builder, k ir.Kind, f func(elements ...*ir.Value) *ir.Value, tiles ...*ir.Value) *ir.Value {
	op := b.Op(ir.Map, nil, tiles, tiles[0].Type.Unplaced().With(k))
	b.In(op.AddRegion(), func() {
		for _, t := range tiles {
			b.AddParam(b.Region, ir.Scalar(t.Kind()))
		}
		b.Exit(op, f(b.Region.Params...))
	})
	return op.Result()
}
