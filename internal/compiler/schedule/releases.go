package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// placeReleases releases each stage after its last use, and on every way out before that.
func placeReleases(p *Plan) {
	for op := range blockOps(p.Body) {
		for _, v := range op.Args {
			if slot := SlotOf(v); slot != nil && p.runsAhead(op) {
				slot.Ring.ReadByWgmma = true
			} else if slot != nil {
				slot.Ring.ReadByThreads = true
			}
		}
	}
	for _, op := range p.collect(ir.Scheduled) {
		acquire, ok := scheduled[Acquire](op)
		if !ok || p.held[acquire.Ring] {
			continue
		}
		rest := following(op)
		end := p.pastLastRead(op.Results, rest)
		release := func(b *ir.Builder) { b.Op(ir.Scheduled, Release(acquire), nil) }
		p.before(rest[end], release)
		for _, jump := range escapes(rest[:end]...) {
			p.onEscape(jump, release)
		}
	}
}

// pastLastRead returns how many of ops must run before some tiles in a ring are no longer read.
func (p *Plan) pastLastRead(tiles []*ir.Value, ops []*ir.Op) (end int) {
	reading := slices.Clone(tiles) // and the sums of the products that read them until their Wait
	for i, op := range ops {
		if uses(op, reading...) {
			end = i + 1
		}
		if p.runsAhead(op) && uses(op, tiles...) || op.Code == ir.MMA && slices.Contains(reading, op.Args[2]) {
			reading = append(reading, op.Result())
		}
	}
	return end
}
