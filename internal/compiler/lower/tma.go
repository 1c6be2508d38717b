package lower

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// suitsTMA reports whether TMA does to this very tile what the access means. TMA
// clips at the edge of the argument, not of the view, pads only with zeros, dies
// on a start that is off 16 bytes, and stores whole runs of 16 bytes.
func (l *lowerer) suitsTMA(op *ir.Op, inner int) *ir.Value {
	a, t, ok := op.Access(), op.Accessed(), l.Bool(true)
	clips, perRun := l.Bool(true), 16/t.Kind.Size()
	if op.Code == ir.TileLoad {
		clips = l.isZero(l.scalar(op.Args[0]))
	}
	for axis, of := range a.Window.Axes {
		offset, dim := l.scalar(a.Offsets[axis]), l.scalar(a.Dims[axis])
		origin, whole := l.scalar(a.Window.Origin[of]), l.scalar(a.Window.Dims[of])
		atEdge := l.And(clips, l.Eq(l.Add(origin, dim), whole))
		if axis == inner {
			ok = l.And(ok, l.divides(perRun, l.Add(origin, offset)))
			if op.Code == ir.TileStore {
				atEdge = l.And(atEdge, l.divides(perRun, whole))
			}
		}
		starts := l.Lt(l.Convert(ir.U64, offset), l.Convert(ir.U64, dim))
		if op.Code == ir.TileLoad { // it may also start before the argument, as the halo of a convolution does
			overlaps := l.And(l.Lt(l.Int(ir.I64, -t.Dim(axis)), offset), l.And(l.Lt(offset, l.Int(ir.I64, 0)), l.Lt(l.Int(ir.I64, 0), dim)))
			starts = l.Or(starts, l.And(overlaps, l.And(clips, l.is(origin, 0))))
		}
		ends := l.Or(atEdge, l.Le(l.plus(offset, t.Dim(axis)), dim))
		ok = l.And(ok, l.And(starts, ends))
	}
	return ok
}

// tensorMap returns the address of a tensor map. An array in a list has its own, by ordinal.
func (l *lowerer) tensorMap(index int, ordinal *ir.Value) *ir.Value {
	if l.Recipe.TensorMaps[index].Listed {
		return l.offset(l.eval(ir.Pure, ir.U64, fmt.Sprintf("ld.param.u64 $0, [map%d];", index)), l.times(l.scalar(ordinal), 128))
	}
	return l.eval(ir.Pure, ir.U64, "cvta.param.u64 $0, $1;", l.eval(ir.Pure, ir.U64, fmt.Sprintf("mov.u64 $0, map%d;", index)))
}

// fenceTensorMap drops what TMA remembers of the address of a map that the host wrote.
func (l *lowerer) fenceTensorMap(address *ir.Value) {
	l.do("fence.proxy.tensormap::generic.acquire.sys [$0], 128;", address)
}

// forBoxes calls copy with the coordinates and the offset in the slabs of each
// box of a transfer. m maps an index of the slabs to one of the tile, which part displaces.
func (l *lowerer) forBoxes(op *ir.Op, t *schedule.Transfer, s linear.Slabs, m linear.Map, part *ir.Value, copy func(offset int, coordinates values)) {
	a, shape := op.Access(), linear.Shape(op.Accessed().Shape())
	for _, box := range images(t.Boxes) {
		axes := l.Recipe.TensorMaps[t.Map].Axes
		copy(int(s.Plain().Apply(box)), each(len(axes), func(i int) *ir.Value {
			at := l.Convert(ir.U32, l.scalar(a.Window.Origin[axes[i]]))
			if axis := slices.Index(a.Window.Axes, axes[i]); axis >= 0 {
				at = l.Add(l.Add(at, l.Convert(ir.U32, l.scalar(a.Offsets[axis]))), l.apply(shape.Coordinate(axis), part))
				at = l.plus(at, int(shape.Coordinate(axis).Apply(m.Apply(box))))
			}
			return at
		}))
	}
}

// loadByTMA starts the loads of some slots of a stage, and then arrives at its barrier for so many threads.
func (l *lowerer) loadByTMA(stage *ir.Value, arrivals int, slots ...*schedule.Slot) {
	full, bytes := l.fullBarrier(slots[0].Ring, stage), 0
	maps := each(len(slots), func(i int) *ir.Value {
		slot := slots[i]
		tensorMap := l.tensorMap(slot.Map.Map, l.loads[slot].Access().Window.Ordinal)
		if last := l.fenced[slot]; last != nil {
			l.When(l.Ne(l.read(last, 0), tensorMap), func() { l.fenceTensorMap(tensorMap) })
			l.set(last, 0, tensorMap)
		}
		bytes += slot.Slabs.Bytes()
		return tensorMap
	})
	l.When(l.elected(), func() {
		l.do(fmt.Sprintf("mbarrier.expect_tx.relaxed.cta.shared.b64 [$0], %d;", bytes), full)
		for i, slot := range slots {
			half, multicast, both := l.times(l.rank(), int(slot.Map.Half)), "", ""
			if slot.Map.Half != 0 {
				multicast, both = ".multicast::cluster", ", 3"
			}
			to := l.Add(l.slotAddress(slot, stage), l.times(l.rank(), int(slot.Slabs.Plain().Apply(slot.Map.Half))))
			l.forBoxes(l.loads[slot], slot.Map, slot.Slabs, linear.Identity(slot.Slabs.Shape.Len()), half, func(offset int, at values) {
				l.do(fmt.Sprintf("cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s [$0], [$1, %s], [$2]%s;", len(at), multicast, vectorOf(3, len(at)), both),
					append(values{l.plus(to, offset), maps[i], full}, at...)...)
			})
		}
		if arrivals > 0 {
			l.do(fmt.Sprintf("mbarrier.arrive.shared.b64 _, [$0], %d;", arrivals), full)
		}
	})
}
