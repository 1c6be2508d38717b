package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// stagedStore has each warp pass its part of a tile, chunk by chunk, through
// buffers of its own. No warp waits for another, and TMA copies the last chunks
// out while the next block starts.
func (l *lowerer) stagedStore(op *ir.Op, s *schedule.StagedStore) {
	f, inChunk := l.fragment(op.Args[0]), linear.Identity(op.Accessed().Len())
	for i, bit := range inChunk {
		inChunk[i] = s.Chunk.Preimage(bit)
	}
	layout := f.layout.Without(^s.Chunk.Mask())
	staging := l.plus(l.Add(l.smem, l.times(l.warp, l.plan.Shared.StagingPerWarp)), l.plan.Shared.Staging)
	warpPart, byTMA, how := l.apply(f.layout.Warp, l.warp), l.Bool(false), "16-byte stores"
	var tensorMap *ir.Value
	if s.Map != nil {
		byTMA, how = l.suitsTMA(op, s.Slabs.Inner), "TMA"
		tensorMap = l.tensorMap(s.Map.Map, op.Access().Window.Ordinal)
	}
	l.note(op, "%v is stored by %s, each warp's %v at a time through %d buffers", op.Accessed(), how, s.Slabs.Shape, s.Buffers)
	first := l.is(l.lane, 0)
	l.when(l.is(l.masked(l.warp, int(f.layout.Warp.Kernel())), 0), func() {
		for i, chunk := range images(f.layout.Register.Without(s.Chunk.Mask())) {
			b := buffer{base: l.plus(staging, i%s.Buffers*l.plan.Shared.StagingPerWarp/s.Buffers), offsets: inChunk.Then(s.Slabs.Offsets())}
			if i == 0 && len(l.plan.Staged) > 1 {
				l.awaitStores(0) // another store may have taken its turns otherwise
			} else {
				l.awaitStores(s.Buffers - 1)
			}
			l.syncWarp()
			l.writeShared(fragment{layout, f.along(layout.Register, chunk)}, b, l.Bool(true))
			if s.Map != nil {
				l.fenceAsync()
			}
			l.syncWarp()
			part := l.Xor(warpPart, l.u32(int(chunk)))
			l.branch(byTMA, func() {
				l.When(first, func() {
					l.forBoxes(op, s.Map, s.Slabs, s.Chunk, part, func(offset int, at values) {
						l.do(fmt.Sprintf("cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group [$0, %s], [$1];", len(at), vectorOf(2, len(at))),
							append(values{tensorMap, l.plus(b.base, offset)}, at...)...)
					})
				})
			}, func() {
				l.copyOut(op, s, part, b.base)
			})
			if s.Map != nil {
				l.do("cp.async.bulk.commit_group;")
			}
		}
	})
}

// copyOut has a warp's lanes copy a chunk, which starts at the index part, to memory.
func (l *lowerer) copyOut(op *ir.Op, s *schedule.StagedStore, part, from *ir.Value) {
	k, w := op.Accessed().Kind, l.windowOf(op)
	byVectors := l.takesVectors(w, s.Slabs.Inner, 16/k.Size(), k.Size())
	w = l.moved(w, linear.Identity(w.shape.Len()), part)
	copyRuns := func(n int) func() values {
		return func() values {
			l.forRuns(s.Slabs, from, w, s.Chunk, dealing{l.lane, linear.Lanes, n, 1}, func(runs []run) {
				address, inside := l.reach(runs[0].window, 0)
				l.st("st.global", address, inside, l.unpack(k, l.ld("ld.shared", k, n, runs[0].shared, l.Bool(true), nil))...)
			})
			return nil
		}
	}
	l.either(byVectors, copyRuns(16/k.Size()), copyRuns(1))
}

// awaitStores waits until TMA has read the buffers of all but the latest stores.
func (l *lowerer) awaitStores(pending int) {
	for _, s := range l.plan.Staged {
		if s.Map != nil {
			l.do(fmt.Sprintf("cp.async.bulk.wait_group.read %d;", pending))
			return
		}
	}
}

// finishStores keeps shared memory until TMA has read it.
func (l *lowerer) finishStores() { l.awaitStores(0) }
