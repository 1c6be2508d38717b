package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// stagedStore has each warp pass its part of a tile, chunk by chunk, through
// buffers of its own. No warp waits for another, and TMA copies the last chunks
// out while the next block starts.
func (l *lowerer) stagedStore(op *ir.Op, s *ir.Staged) {
	tma, slabs, area := tmaOf(op), s.Chunk.Slabs(), l.source.Buffer(ir.Staging)
	perWarp := area.Bytes / l.warps
	f, inChunk := l.fragment(op.Args[0]), op.Accessed().Shape().Identity()
	for i, bit := range inChunk {
		inChunk[i] = s.Bits.Preimage(bit)
	}
	layout := f.layout.Without(^s.Bits.Mask())
	staging := l.plus(l.Add(l.smem, l.times(l.warp, perWarp)), area.Offset)
	warpPart, byTMA := l.apply(f.layout.Warp, l.warp), l.Bool(false)
	var maps, corner values
	if tma != nil {
		byTMA = l.suitsTMA(op, slabs.Inner)
		maps, corner = l.tensorMaps(op), l.corner(op)
	}
	l.when(l.is(l.masked(l.warp, int(f.layout.Warp.Kernel())), 0), func() {
		batches, turns := plan.Batches(op), 1
		if len(batches) <= s.Buffers && op.OutermostLoop() != nil { // one fence serves them all
			turns = len(batches)
		}
		for start := 0; start < len(batches); start += turns {
			eachChunk := func(do func(first uint32, part, buffer *ir.Value)) {
				for turn := start; turn < start+turns; turn++ {
					for i, first := range batches[turn] {
						do(first, l.Xor(warpPart, l.u32(int(first))), l.plus(staging, turn%s.Buffers*perWarp/s.Buffers+i*s.ChunkBytes()))
					}
				}
			}
			if start == 0 && (turns > 1 || len(batches)%s.Buffers != 0 || len(l.source.StagedStores()) > 1) {
				l.awaitStores(0) // the last store may have ended on any buffer
			} else {
				l.awaitStores(s.Buffers - 1)
			}
			l.SyncWarp()
			eachChunk(func(first uint32, _, to *ir.Value) {
				l.writeShared(fragment{layout, f.along(layout.Register, first)}, buffer{base: to, offsets: inChunk.Then(slabs.Offsets())}, l.Bool(true))
			})
			if tma != nil {
				l.FenceAsync()
			}
			l.SyncWarp()
			l.branch(byTMA, func() {
				l.When(l.elected(), func() {
					eachChunk(func(first uint32, part, from *ir.Value) {
						l.when(l.holds(op.Accessed().Shape(), f.layout, first), func() {
							l.forBoxes(op, corner, slabs, s.Bits, part, func(box uint32, at values) {
								l.StoreBox(l.mapFor(op, maps, slabs.Inner, first), l.plus(from, slabs.Place(box)), at, op.Code == ir.TileAdd)
							})
						})
					})
				})
			}, func() {
				eachChunk(func(_ uint32, part, from *ir.Value) { l.copyOut(op, s, part, from) })
			})
			if tma != nil {
				l.CommitStores()
			}
		}
	})
}

// copyOut has a warp's lanes copy or add a chunk, which starts at the index part, to memory.
func (l *lowerer) copyOut(op *ir.Op, s *ir.Staged, part, from *ir.Value) {
	slabs, k, w := s.Chunk.Slabs(), op.Accessed().Kind, l.windowOf(op)
	byVectors := l.takesVectors(w, slabs.Inner, 16/k.Size(), k.Size())
	w, lane := l.moved(w, w.shape.Identity(), part), l.lane
	if tmaOf(op) != nil { // then this is rare, and what follows from a shuffle is not worked out ahead and kept in registers
		lane = l.shuffle(nvptx.AtLane, lane, lane, l.u32(nvptx.AllLanes))
	}
	copyRuns := func(n int) func() values {
		return func() values {
			batch := 1
			if n > 1 && tmaOf(op) == nil && op.OutermostLoop() != nil { // each trip waits for this, so the reads had better overlap
				batch = plan.ChunkBytes / plan.VectorBytes / linear.Lanes
			}
			l.forRuns(slabs, from, w, s.Bits, dealing{lane, linear.Lanes, n, batch}, func(runs []run) {
				read := each(len(runs), func(i int) values { return l.unpack(k, l.ld(nvptx.Shared, k, n, runs[i].shared, l.Bool(true), nil)) })
				for i, r := range runs {
					if address, inside := l.reach(r.window, r.first); op.Code == ir.TileStore {
						l.st(nvptx.Global, address, inside, read[i]...)
					} else {
						l.when(inside, func() { l.update(relaxedAdd, k, nvptx.Global, address, false, read[i][0]) })
					}
				}
			})
			return nil
		}
	}
	l.either(l.And(byVectors, l.Bool(op.Code == ir.TileStore)), copyRuns(16/k.Size()), copyRuns(1))
}

// awaitStores waits until TMA has read the buffers of all but the latest stores.
func (l *lowerer) awaitStores(pending int) {
	if slices.ContainsFunc(l.source.StagedStores(), func(op *ir.Op) bool { return tmaOf(op) != nil }) {
		l.AwaitStores(pending)
	}
}
