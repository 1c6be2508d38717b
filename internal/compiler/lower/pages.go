package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// fillByPages fills a stage with Gathers that take pages. In each warp, a lane looks up each page, so that all warps
// agree on whether TMA suits. They then share the pages out, since small copies take longer to start than to make.
func (l *lowerer) fillByPages(c *channel, stage *ir.Value, gathers []*ir.Op) {
	full, suits := l.fullBarrier(c, stage), l.Bool(true)
	corners := each(len(gathers), func(i int) values {
		pages := tmaOf(gathers[i]).Pages
		first := l.apply(pages, l.lane)
		corner, ok := l.pageCorner(gathers[i], l.Select(l.inside(c.Tiles[i].Shape(), first, pages.Mask(), 0), first, l.u32(0)))
		suits = l.And(suits, ok)
		return corner
	})
	suits = l.is(l.Ballot(l.Not(suits)), 0)
	l.awaitEmptyForTMA(c, stage)
	l.branch(suits, func() {
		for i, gather := range gathers {
			l.loadPages(gather, corners[i], l.tileAddress(c, stage, i), full)
		}
	}, func() {
		for i, gather := range gathers {
			l.copyIn(gather, l.tileAddress(c, stage, i))
		}
		l.AwaitCopies()
		l.FenceAsync()
	})
	l.arriveForWarp(full)
	l.SyncWarp()
}

// pageCorner returns the coordinates, in its tensor map, of the page that starts at an index, and whether TMA gives
// there what the Gather means: see suitsTMA. A page that lies outside the view is moved out of the argument.
func (l *lowerer) pageCorner(gather *ir.Op, first *ir.Value) (corner values, suits *ir.Value) {
	picks, t, axes := gather.Picks(), gather.Accessed(), plan.WindowOf(gather).Axes
	e, zero, clips := l.elementsFrom(first), l.Int(ir.I64, 0), l.isZero(l.scalar(gather.Args[0]))
	suits = l.Bool(true)
	for _, of := range l.Recipe.TensorMaps[tmaOf(gather).Maps[0]].Axes {
		origin, axis, side := l.scalar(picks.Origin[of]), slices.Index(picks.Axes, of), 1
		if i := slices.Index(axes, of); i >= 0 {
			side = t.Dim(i)
		}
		at := origin
		if axis >= 0 {
			start, extent := e.of(picks.Indices[axis], 0), l.scalar(picks.Extents[axis])
			outside := l.Or(l.Le(start, l.Int(ir.I64, -side)), l.Le(extent, start))
			starts := l.Or(l.Le(zero, start), l.And(clips, l.is(origin, 0)))
			ends := l.Or(l.Le(start, l.plus(extent, -side)), l.And(clips, l.Eq(l.Add(origin, extent), l.scalar(picks.Dims[of]))))
			suits = l.And(l.And(suits, l.Lt(zero, extent)), l.Select(outside, clips, l.And(starts, ends)))
			at = l.Select(outside, l.Int(ir.I64, -side), l.Add(origin, start))
		}
		corner = append(corner, l.Convert(ir.U32, at))
	}
	return corner, l.And(suits, l.divides(16/t.Kind.Size(), corner[0]))
}

// loadPages starts the copies of the warp's share of a Gather's pages. Each lane has the corner of one.
func (l *lowerer) loadPages(gather *ir.Op, corner values, to, full *ir.Value) {
	s, pages, maps := gather.Accessed().Slabs(), tmaOf(gather).Pages, l.freshMaps(gather)
	for first := 0; first < pages.Size(); first += l.role.Warps {
		page := l.plus(l.warp, first)
		index := l.apply(pages, page)
		l.when(l.And(l.Lt(page, l.u32(pages.Size())), l.inside(s.Shape, index, pages.Mask(), 0)), func() {
			own := each(len(corner), func(i int) *ir.Value {
				if corner[i].IsConst() {
					return corner[i]
				}
				return l.shuffle(nvptx.AtLane, corner[i], page, l.u32(nvptx.AllLanes))
			})
			place := l.apply(s.Plain(), index)
			l.When(l.elected(), func() {
				l.Expect(full, gather.Accessed().Bytes()/s.Shape.Count(pages))
				l.loadBoxes(gather, maps, own, l.Add(to, place), full)
			})
			l.SyncWarp()
		})
	}
}
