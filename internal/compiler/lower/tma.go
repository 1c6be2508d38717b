package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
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
			if op.Code != ir.TileLoad {
				atEdge = l.And(atEdge, l.divides(perRun, whole))
			}
		}
		const far = 1 << 30                                                              // coordinates have 32 bits
		if op.Code == ir.TileLoad && clips.IsInt(1) && origin.IsInt(0) && dim == whole { // all of the axis, as is usual: any tile will do
			ok = l.And(ok, l.And(l.Lt(l.Int(ir.I64, 0), dim), l.Lt(l.Convert(ir.U64, l.plus(offset, far/2)), l.Int(ir.U64, 2*far))))
			continue
		}
		starts := l.Lt(l.Convert(ir.U64, offset), l.Convert(ir.U64, dim))
		if op.Code == ir.TileLoad { // it may also start before the argument, as the halo of a convolution does, or after it
			before := l.And(l.Lt(l.Int(ir.I64, -t.Dim(axis)), offset), l.And(l.Lt(offset, l.Int(ir.I64, 0)), l.And(clips, l.is(origin, 0))))
			after := l.And(atEdge, l.Lt(l.Convert(ir.U64, l.Or(offset, l.Add(origin, offset))), l.Int(ir.U64, far)))
			starts = l.Or(starts, l.And(l.Or(before, after), l.Lt(l.Int(ir.I64, 0), dim)))
		}
		ends := l.Or(atEdge, l.Le(l.plus(offset, t.Dim(axis)), dim))
		ok = l.And(ok, l.And(starts, ends))
	}
	return ok
}

// tensorMaps returns the addresses of an access's maps.
func (l *lowerer) tensorMaps(op *ir.Op) values {
	indices := tmaOf(op).Maps
	return each(len(indices), func(i int) *ir.Value { return l.tensorMap(indices[i], plan.WindowOf(op).Ordinal) })
}

// mapFor picks the one for the box that starts at an index.
func (l *lowerer) mapFor(op *ir.Op, maps values, inner int, index uint32) *ir.Value {
	shape, whole := op.Accessed().Shape(), l.Recipe.TensorMaps[tmaOf(op).Maps[0]].Box[0]
	if int(shape.Coordinate(inner).Apply(index))+whole > shape[inner] {
		return maps[1]
	}
	return maps[0]
}

// tensorMap returns the address of a tensor map. An array in a list has its own, by ordinal.
func (l *lowerer) tensorMap(index int, ordinal *ir.Value) *ir.Value {
	if l.Recipe.TensorMaps[index].Listed {
		return l.offset(l.TensorMapTable(index), l.times(l.scalar(ordinal), 128))
	}
	return l.TensorMap(index)
}

func tmaOf(op *ir.Op) *ir.TMA { return ir.TMAOf(op) }

// corner returns the coordinates, in its tensor map, of the first element of a tile.
func (l *lowerer) corner(op *ir.Op) values {
	a, axes := op.Access(), l.Recipe.TensorMaps[tmaOf(op).Maps[0]].Axes
	return each(len(axes), func(i int) *ir.Value {
		at := l.Convert(ir.U32, l.scalar(a.Window.Origin[axes[i]]))
		if axis := slices.Index(a.Window.Axes, axes[i]); axis >= 0 {
			at = l.Add(at, l.Convert(ir.U32, l.scalar(a.Offsets[axis])))
		}
		return at
	})
}

// forBoxes calls copy with the first index in the slabs, and the coordinates, of each
// box of a transfer. m maps an index of the slabs to one of the tile, which part displaces.
func (l *lowerer) forBoxes(op *ir.Op, corner values, s linear.Slabs, m linear.Map, part *ir.Value, copy func(box uint32, coordinates values)) {
	t, shape, axes := tmaOf(op), op.Accessed().Shape(), plan.WindowOf(op).Axes
	for _, box := range s.Shape.Held(t.Boxes) {
		copy(box, each(len(corner), func(i int) *ir.Value {
			axis := slices.Index(axes, l.Recipe.TensorMaps[t.Maps[0]].Axes[i])
			if axis < 0 {
				return corner[i]
			}
			return l.plus(l.Add(corner[i], l.apply(shape.Coordinate(axis), part)), int(shape.Coordinate(axis).Apply(m.Apply(box))))
		}))
	}
}

// freshMaps is tensorMaps for a load. It refreshes those of a listed array if it is another than last time.
func (l *lowerer) freshMaps(load *ir.Op) values {
	maps := l.tensorMaps(load)
	if last := l.fenced[load]; last != nil {
		l.When(l.Ne(l.read(last, 0), maps[0]), func() {
			for _, tensorMap := range maps {
				l.RefreshMap(tensorMap)
			}
		})
		l.set(last, 0, maps[0])
	}
	return maps
}

// loadByTMA starts the loads of some tiles of a stage, from the given one on, and then arrives at its barrier for so many warps.
func (l *lowerer) loadByTMA(c *channel, stage *ir.Value, arrivals int, loads []*ir.Op, first int) {
	full, bytes := l.fullBarrier(c, stage), 0
	maps := each(len(loads), func(i int) values {
		bytes += loads[i].Accessed().Bytes()
		return l.freshMaps(loads[i])
	})
	l.When(l.elected(), func() {
		l.Expect(full, bytes)
		for i, load := range loads {
			l.loadBoxes(load, maps[i], l.corner(load), l.tileAddress(c, stage, first+i), full)
		}
		if arrivals > 0 {
			l.ArriveFor(full, arrivals)
		}
	})
}

// loadBoxes starts the copies of a tile or a page: all, or the CTA's half.
func (l *lowerer) loadBoxes(load *ir.Op, maps, corner values, to, full *ir.Value) {
	s, half := load.Accessed().Slabs(), tmaOf(load).Half
	part := l.times(l.rank(), int(half))
	to = l.Add(to, l.times(l.rank(), s.Place(half)))
	l.forBoxes(load, corner, s, s.Shape.Identity(), part, func(box uint32, at values) {
		l.LoadBox(l.plus(to, s.Place(box)), l.mapFor(load, maps, s.Inner, box), full, at, half != 0)
	})
}
