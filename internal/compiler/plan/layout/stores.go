package layout

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

const wideRun = 64 // bytes in a row that make a store worth doing as it is

// storeLayout returns the layout in which a TileStore or TileAdd takes a tile that lies in l.
// The sums of a product lie in runs too short for global memory, so those are staged.
func (g *graph) storeLayout(op *ir.Op, l linear.Layout) linear.Layout {
	t, axis := op.Accessed(), plan.UnitAxis(op)
	if axis < 0 || g.memory.Space(op.Args[1]) != memory.Global {
		return l
	}
	along, size := t.Shape().Axis(axis), t.Kind.Size()
	run := l.Vector(along, 16/size)
	for run < t.Dim(axis) && along[linear.Log2(run)]&l.Lane.Mask() != 0 {
		run *= 2
	}
	if op.Code == ir.TileStore && (run >= t.Dim(axis) || run*size >= wideRun) || t.Bytes() < plan.ChunkBytes {
		return l
	} else if g.costsStage() {
		return inSectors(l, along, run*size)
	}
	if staged := stage(t, axis, l); staged != nil && g.mayStage() && (op.Code == ir.TileStore || g.addsByTMA(op, staged)) {
		ir.Edit(op, func(a *ir.AccessAttr) { a.Staged = staged })
		return l
	}
	if op.Code == ir.TileAdd || g.Span() > 1 { // between the CTAs of a span, a move costs far more than it saves
		return l
	}
	return g.coalesced(op)
}

// stage finds the box of a tile that one warp can hand over at once.
func stage(t ir.Type, inner int, l linear.Layout) *ir.Staged {
	shape, size := t.Shape(), t.Kind.Size()
	chunk := make(linear.Shape, len(shape))
	var boxed uint32
	grow := func(axis int, bits linear.Map, wanted func() bool) {
		for _, bit := range bits[linear.Log2(chunk[axis]):] {
			if bit&l.Warp.Mask() != 0 || !wanted() {
				return
			}
			boxed, chunk[axis] = boxed|bit, 2*chunk[axis]
		}
	}
	for axis := range shape {
		chunk[axis] = 1
		grow(axis, shape.Even(axis), func() bool { return shape.Axis(axis).Mask()&l.Lane.Mask()&^boxed != 0 })
	}
	// The last chunk may end in padding, if all warps find it in the same place and a swizzle keeps the rows apart.
	along := shape.Even(inner)
	if along.Size()*size >= 16 && shape.Odd(inner).Mask()&l.Threads().Mask() == 0 && chunk.Len() >= 8*chunk[inner] {
		along = shape.Axis(inner)
	}
	grow(inner, along, func() bool { return chunk[inner]*size < 128 && chunk.Len()*size < plan.ChunkBytes })
	for axis := range shape {
		if axis != inner {
			grow(axis, shape.Even(axis), func() bool { return chunk.Len()*size < plan.ChunkBytes })
		}
	}
	if l.Lane.Mask()&^boxed != 0 || l.Lane.Kernel() != 0 || chunk[inner]*size < 16 || chunk.Len()*size > plan.ChunkBytes || t.Kind == ir.Bool {
		return nil
	}
	return &ir.Staged{Chunk: ir.TileOf(t.Kind, chunk...).InShared(inner), Bits: linear.Bits(boxed)}
}

// mayStage reports whether the kernel has products, and room for a chunk of each warp.
func (g *graph) mayStage() bool {
	return g.multiplies && g.ChannelBytes(1)+max(g.scratchNeeds, plan.MovingBytes)+g.ProducerScratch()+g.warps*plan.ChunkBytes <= g.sharedRoom
}

// costsStage reports whether loads would lose their second stage to the chunks of a store. That costs more than short runs do.
// So does the third where mma.sync reads them, since it holds a stage for long.
func (g *graph) costsStage() bool {
	enough := 2
	if products := g.code.Collect(ir.MMA); slices.ContainsFunc(products, plan.IsWarpwise) && !slices.ContainsFunc(products, plan.IsAsync) {
		enough = plan.EnoughStages
	}
	for stages := 1; stages <= enough && len(g.Channels()) > 0; stages++ {
		if spare := g.sharedRoom - g.ChannelBytes(stages) - g.scratchNeeds - g.ProducerScratch(); spare < g.warps*plan.ChunkBytes {
			return spare >= 0
		}
	}
	return false
}

// inSectors doubles runs of half a sector, which are slow to store, if lanes can do so by trading words.
func inSectors(l linear.Layout, along linear.Map, bytes int) linear.Layout {
	const sector = 32
	first := slices.Index(along, l.Lane[0])
	if bytes != sector/2 || first < 0 || first+2 >= len(along) || along[first+1] != l.Lane[1] || !slices.Contains(l.Register, along[first+2]) {
		return l
	}
	l.Lane = slices.Concat(along[first+1:first+3], l.Lane[2:])
	l.Register = slices.Concat(along[:first+1], l.Register.Without(along[:first+3].Mask()))
	return l
}

// addsByTMA reports whether TMA could add a tile's chunks to memory. Threads would gain nothing by staging them.
func (g *graph) addsByTMA(op *ir.Op, staged *ir.Staged) bool {
	if !g.Target.Has(target.TMA) || !plan.AddsByTMA(op.Accessed().Kind) {
		return false
	}
	why := g.WhyNotTMA(op.Access().Window, staged.Chunk.Slabs())
	if why != "" {
		g.Note(op, "no TMA: %s", why)
	}
	return why == ""
}

// scattersApart reports whether a Scatter or ScatterAdd of rows takes its values in a layout of its own, as it does beside products.
func (g *graph) scattersApart(op *ir.Op) bool {
	if op.Code != ir.Scatter && op.Code != ir.ScatterAdd || !g.multiplies || g.memory.Space(op.Args[1]) != memory.Global {
		return false
	}
	_, run := g.indexedRun(op)
	return run.Size()*op.Accessed().Kind.Size() == plan.VectorBytes && op.Accessed().Bytes() >= plan.ChunkBytes
}
