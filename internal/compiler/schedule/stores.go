package schedule

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// StagedStore is a TileStore that each warp makes on its own, chunk by chunk,
// through a buffer in shared memory. It suits the sums of a product, which lie
// in runs too short for global memory.
type StagedStore struct {
	Slabs   linear.Slabs // of a chunk
	Chunk   linear.Map   // from an index in a chunk to its part of the index in the tile
	Buffers int          // that a warp takes turns with
	Map     *Transfer    // nil if threads copy the chunks out
}

const (
	chunkBytes = 2048
	wideRun    = 64 // bytes in a row that make a store worth doing as it is
)

// storeLayout returns the layout in which a TileStore takes a tile that lies in l.
func (p *Plan) storeLayout(op *ir.Op, l linear.Layout) linear.Layout {
	t, axis := op.Accessed(), UnitAxis(op)
	if axis < 0 || p.Memory.Space(op.Args[1]) != Global {
		return l
	}
	along, size := linear.Shape(t.Shape()).Axis(axis), t.Kind.Size()
	run := l.Vector(along, 16/size)
	for run < t.Dim(axis) && along[linear.Log2(run)]&l.Lane.Mask() != 0 {
		run *= 2
	}
	if run == t.Dim(axis) || run*size >= wideRun || t.Bytes() < chunkBytes {
		return l
	}
	if staged := stage(t, axis, l); staged != nil && len(p.Products) > 0 && p.stagingFits() {
		p.Staged[op] = staged
		return l
	}
	return p.coalesced(op)
}

// stage finds the box of a tile that one warp can hand over at once.
func stage(t ir.Type, inner int, l linear.Layout) *StagedStore {
	shape, size := linear.Shape(t.Shape()), t.Kind.Size()
	chunk := make(linear.Shape, len(shape))
	var boxed uint32
	grow := func(axis int, wanted func() bool) {
		for _, bit := range shape.Axis(axis)[linear.Log2(chunk[axis]):] {
			if bit&l.Warp.Mask() != 0 || !wanted() {
				return
			}
			boxed, chunk[axis] = boxed|bit, 2*chunk[axis]
		}
	}
	for axis := range shape {
		chunk[axis] = 1
		grow(axis, func() bool { return shape.Axis(axis).Mask()&l.Lane.Mask()&^boxed != 0 })
	}
	grow(inner, func() bool { return chunk[inner]*size < 128 && chunk.Len()*size < chunkBytes })
	for axis := range shape {
		if axis != inner {
			grow(axis, func() bool { return chunk.Len()*size < chunkBytes })
		}
	}
	if l.Lane.Mask()&^boxed != 0 || l.Lane.Kernel() != 0 || chunk[inner]*size < 16 || chunk.Len()*size > chunkBytes || t.Kind == ir.Bool {
		return nil
	}
	return &StagedStore{Slabs: linear.Slabs{Shape: chunk, Size: size, Inner: inner}, Chunk: linear.Bits(boxed)}
}

// storeByTMA lets TMA copy out the staged stores that nothing in the block has to see or follow.
func storeByTMA(p *Plan) (changed bool) {
	for _, op := range p.collect(ir.TileStore) {
		staged := p.Staged[op]
		if staged == nil {
			continue
		}
		before, after := p.around(op)
		if own := p.Memory.touchedBy(op); own.conflicts(after) || own.writes&before.writes != 0 {
			p.note(op, "no TMA: the block may touch the same memory again")
		} else if staged.Map = p.transfer(op, staged.Slabs); staged.Map != nil {
			changed = true
			p.refreshEarly(op, staged.Map)
		}
	}
	return changed
}

// refreshEarly refreshes a listed array's map as soon as the array is chosen, rather than while the tensor cores wait.
func (p *Plan) refreshEarly(store *ir.Op, t *Transfer) {
	w, at := store.Access().Window, store
	if !w.Array.Listed {
		return
	}
	if def := w.Ordinal.Def; def != nil {
		at = following(def)[0]
	}
	p.before(at, func(b *ir.Builder) { b.Op(ir.Scheduled, RefreshMap{t.Map}, []*ir.Value{w.Ordinal}) })
}
