// Package strips works through very long rows a strip at a time, so that more rows fit in a multiprocessor.
//
// Only what must be stays in registers, such as a load as narrow as it came. Each reduction and each store
// computes what it needs from that anew. webs.go finds the tiles that are cut alike, hold.go decides which
// are held and room.go by how many warps, cut.go writes the strips, pass.go has neighbouring readers share what they compute,
// and reduce.go has reductions that are ready together share one exchange.
package strips

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

const (
	longRow       = 1 << 14 // elements that are held at once, in however many tiles
	shortRow      = 1 << 10 // elements of a tile that is never cut for its own sake
	registerBytes = 4
	mostStrips    = 32 // of a tile: code grows with them
)

// Cut cuts long rows into strips, and asks for the warps that hold them.
func Cut(k plan.Kernel) bool {
	webs := findWebs(k.Code())
	if webs.longestCut() == 0 && webs.elements() < longRow || k.Code().Collect(ir.MMA) != nil {
		return false
	}
	h, spans := decideHolds(k.Code(), webs), plan.ObstacleToSpan(k.Code()) == nil
	peak, least := h.peak(), plan.SpanWarps
	if peak.elements < longRow {
		if op := webs.obstacle(longRow); op != nil {
			noteObstacle(k, op)
		}
		if least = 2; !spans || !h.reducesAwkwardRow() {
			return false
		}
	}
	ctas := 1
	if k.Target.Has(target.Clusters) && spans {
		ctas = k.Target.ClusterCTAs
	}
	r := room{k.Target, ctas, h.narrowest(), h.streams()}
	if !r.holds(peak.bytes) && h.reload() {
		k.Note(peak.at, "the row does not fit in registers, and is read again for each use")
		peak = h.peak()
	}
	warps, perThread := k.Hints.Warps, plan.VectorBytes/h.narrowest()
	if warps <= 0 {
		warps = max(least, r.warpsFor(peak.bytes), webs.longestCut()/(mostStrips*linear.Lanes*perThread))
	}
	warps = min(linear.Ceil(warps), r.mostWarps())
	if r.crowds(peak.bytes, warps, k.Hints.Occupancy) {
		h.reread()
		peak = h.peak()
	}
	threads := warps * linear.Lanes
	strip := threads * perThread
	if op := webs.obstacle(4 * strip); op != nil {
		noteObstacle(k, op)
		return false
	}
	webs.divide(strip)
	k.Note(peak.at, "long rows are cut into strips of %d elements; %d bytes stay in the registers of %d warps", strip, peak.bytes, warps)
	newCutter(k, h, threads, r.isTight(peak.bytes, warps)).run()
	if k.Hints.Warps <= 0 {
		k.Hints.Warps = warps
	}
	if k.Hints.Occupancy <= 0 {
		k.Hints.Occupancy = r.occupancy(peak.bytes, warps)
	}
	return true
}

func noteObstacle(k plan.Kernel, op *ir.Op) {
	k.Note(op, "long rows are not cut into strips, so few fit in a multiprocessor: this %v needs a whole row at once; use it on shorter tiles", op.Code)
}
