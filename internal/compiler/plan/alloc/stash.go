package alloc

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Stashes gives buffers of their own to the factors that the asynchronous products of loops read from
// shared memory. Such a product can then run on while scratch is used, and one copy of a tile serves all
// products that read it, and all trips if it does not change. A first factor is read from there too if it would
// move between threads anyway, or if it does not change: lowering would have to copy its registers in each trip.
func Stashes(k plan.Kernel) (changed bool) {
	once := map[*ir.Op]bool{}
	for _, r := range k.Code().Regions() {
		s := stasher{k, map[string]*ir.Value{}, once}
		for _, op := range slices.Clone(r.Ops) {
			if plan.IsAsync(op) && op.OutermostLoop() != nil {
				changed = s.stash(op) || changed
			}
		}
	}
	if !changed {
		return false
	}
	opt.DCE(k.Func)
	// With two halves, no barrier is needed before a write: the readers of that half were done before the last one.
	for _, op := range k.Body.Collect(ir.Buffer) {
		if bytes := ir.Attr[ir.BufferAttr](op).Bytes; !once[op] && k.ChannelBytes(2)+bytes <= k.ChannelRoom() {
			op.Attr = ir.BufferAttr{Use: ir.Stashed, Bytes: 2 * bytes, Double: true}
		}
	}
	return true
}

type stasher struct {
	plan.Kernel
	copies map[string]*ir.Value // by the tile and the place of each of its elements
	once   map[*ir.Op]bool      // the buffers that are filled before their loop
}

// A wish is a tile in registers, and how a product would read it from shared memory.
type wish struct {
	operand int
	tile    *ir.Value
	shared  ir.Type
	key     string
}

func (s stasher) stash(mma *ir.Op) bool {
	var wishes []wish
	var moves []*ir.Op // that copies would replace
	bytes := 0
	for i, v := range mma.Args[:2] {
		w := wish{operand: i, tile: v}
		switch _, fixed := fixedIn(mma.Parent, v); {
		case v.Is(ir.Stash):
			w.tile, w.shared = v.Def.Args[v.Index], v.Type
		case w.readInPlace():
		case fixed && !plan.IsShared(v):
			w.shared = v.Type.InShared(1)
		default:
			continue
		}
		root, view := plan.Trace(w.tile)
		if view.Kernel() != 0 {
			root, view = w.tile, v.Type.Shape().Identity()
		} else if root.Is(ir.Relayout) {
			root, moves = root.Def.Args[0], append(moves, root.Def)
		}
		if w.key = fmt.Sprint(root.ID, view.Inverse().Then(w.shared.Slabs().Offsets()), w.shared.Slabs().Gaps()); s.copies[w.key] == nil {
			bytes += plan.StashBytes(v)
		}
		wishes = append(wishes, w)
	}
	if wishes == nil || s.ChannelBytes(2)+bytes > s.ChannelRoom()+s.ScratchWants()-s.ScratchWants(moves...) {
		return false
	}
	s.Before(mma, func(b *ir.Builder) {
		for _, w := range wishes {
			if s.copies[w.key] == nil {
				buffer := s.Declare(ir.Buffer, ir.BufferAttr{Use: ir.Stashed, Bytes: plan.StashBytes(w.tile)})
				put := func(b *ir.Builder, tile *ir.Value) {
					s.copies[w.key] = b.Op(ir.Stash, nil, []*ir.Value{whereItWas(b, tile), buffer}, w.shared).Result()
				}
				if steps, fixed := fixedIn(mma.Parent, w.tile); fixed {
					s.once[buffer.Def] = true
					s.Before(mma.Owner(), func(b *ir.Builder) {
						m := ir.NewMapping()
						b.CloneAll(steps, m)
						b.Pos = mma.Pos
						put(b, b.Mapped(m, w.tile))
					})
				} else {
					put(b, w.tile)
				}
			}
			if mma.Args[w.operand] = s.copies[w.key]; s.copies[w.key].Type != w.shared {
				mma.Args[w.operand] = b.Op(ir.SharedView, nil, []*ir.Value{s.copies[w.key]}, w.shared).Result()
			}
		}
	})
	return true
}

// fixedIn reports whether a tile is the same on each trip of a loop's region. It returns the Ops by which that views and moves it.
func fixedIn(r *ir.Region, v *ir.Value) (steps []*ir.Op, fixed bool) {
	for v.Home() == r && (plan.IsView(v.Def) || v.Is(ir.Relayout)) {
		steps, v = slices.Insert(steps, 0, v.Def), v.Def.Args[0]
	}
	return steps, r.Owner.Code == ir.Loop && v.Home() != r
}

// readInPlace reports whether a first factor is moved between threads for its product, and says how that could read it instead.
func (w *wish) readInPlace() bool {
	root, view := plan.Trace(w.tile)
	if !root.Is(ir.Relayout) || !plan.Exchanges(root.Def) || view.Kernel() != 0 {
		return false
	}
	// Along M, wgmma reads only 16-bit elements. Where it can, the copy keeps the rows that the tile had.
	t := w.tile.Type
	if w.shared = t.InShared(1); t.Kind.Size() == 2 && t.Shape().Axis(0).Then(view).Apply(1) == 1 {
		w.shared = t.InShared(0)
	}
	return true
}

// whereItWas returns v in the layout that its root had before any move.
func whereItWas(b *ir.Builder, v *ir.Value) *ir.Value {
	switch op := v.Def; {
	case v.Is(ir.Relayout) && !plan.IsShared(op.Args[0]):
		return op.Args[0]
	case plan.IsView(op) && plan.ViewMap(op).Kernel() == 0:
		from := whereItWas(b, op.Args[0])
		return b.Op(op.Code, op.Attr, []*ir.Value{from}, v.Type.InRegisters(from.Type.Layout().Through(plan.ViewMap(op).Inverse()))).Result()
	}
	return v
}
