package pipeline

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

// search returns the quickest schedule that it finds.
func (g *graph) search() *schedule {
	g.link()
	g.findTiles()
	s := &search{graph: g, tried: map[string]bool{}, budget: g.TileRegisters()}
	for _, n := range g.nodes {
		if n.Code == ir.Wait {
			s.waits = append(s.waits, n)
		}
	}
	s.try(make([]delay, len(s.waits)))
	if g.loop != nil && s.mayLag() {
		s.tryCuts()
		s.tryNeighbours()
	}
	s.explain()
	return s.best
}

// delay says how much of a product is put off to the next trip.
type delay uint8

const (
	prompt   delay = iota
	inFlight       // the wait for it
	deferred       // all of it
)

type search struct {
	*graph
	waits  []*node // one for each product
	budget int     // of registers, for tiles
	tried  map[string]bool
	best   *schedule
	delays []delay // of the best
	// missed is the quickest schedule that could not be had, and obstacle says why.
	missed   int
	obstacle string
}

// mayLag reports whether the trip's head can be copied, and can run while products do.
func (s *search) mayLag() bool {
	for _, op := range s.head {
		if op.Holds(ir.Shared, ir.Threads, ir.Local) || op.Holds(ir.Loop) && op.Holds(ir.MMA, ir.Consume) ||
			slices.ContainsFunc(ir.Escapes(op), func(jump *ir.Op) bool { return jump.Repeats(s.loop) }) {
			s.Note(s.product(s.waits[0]).Op, "is not pipelined across trips: %s has an inner loop, threads, or a continue; move that out of the loop", plan.Line(op))
			return false
		}
	}
	return len(s.nodes) <= window
}

// tryCuts tries each way to cut the products, in their order, into prompt, in flight and deferred.
func (s *search) tryCuts() {
	const mostCuts = 6
	n := len(s.waits)
	for late := n; late >= max(0, n-mostCuts); late-- {
		for flying := late; flying >= max(0, n-mostCuts); flying-- {
			s.try(slices.Concat(make([]delay, flying), slices.Repeat([]delay{inFlight}, late-flying), slices.Repeat([]delay{deferred}, n-late)))
		}
	}
}

// tryNeighbours changes one product's delay at a time, for as long as that gains.
func (s *search) tryNeighbours() {
	for start := (*schedule)(nil); start != s.best; {
		start = s.best
		for i := range s.waits {
			for d := range deferred + 1 {
				delays := slices.Clone(s.delays)
				delays[i] = d
				s.try(delays)
			}
		}
	}
}

// worthwhile is the share of its cycles that a schedule must save for each product that it defers.
const worthwhile = 0.03

func (s *search) try(delays []delay) {
	if len(delays) == 1 && delays[0] == deferred && s.Warps() >= 8 && s.Hints.Defer != tile.On { // another warpgroup fills the time as well, at no cost
		return
	}
	lag := s.lagsFor(delays)
	if s.Hints.Defer == tile.Off && s.defers(lag) {
		return
	}
	key := fmt.Sprint(lag)
	// The assembler serialises all products if sums that were in flight at the end of a trip are then read.
	if s.tried[key] || slices.ContainsFunc(s.waits, func(wait *node) bool {
		return lag[wait.index] > lag[s.product(wait).index] && !plan.InTensorMemory(s.product(wait).Op) && (!s.isTakenOver(wait) || s.losesFactor(wait))
	}) {
		return
	}
	s.tried[key] = true
	for _, eager := range []bool{false, true} {
		// Greed can take registers early that are needed later, so less is offered until it fits.
		for _, less := range []int{0, 16, 32, 64} {
			next := s.list(lag, policy{s.budget - less, eager})
			if next == nil {
				return
			}
			if obstacle := s.obstacleTo(next); obstacle != "" {
				if s.missed == 0 || next.cycles < s.missed {
					s.missed, s.obstacle = next.cycles, obstacle
				}
			}
			if s.isPossible(next) && (s.best == nil || s.score(next) < s.score(s.best)) {
				s.best, s.delays = next, delays
			}
			if next.registers <= s.budget {
				break
			}
		}
	}
}

// score is the cycles of a schedule, with what spills would add. The count of registers is no more than an estimate.
func (s *search) score(of *schedule) float64 {
	const doubling = 8 // registers over the budget
	factor := 1 + float64(max(0, of.registers-s.budget))/doubling
	for _, wait := range s.waits {
		factor += worthwhile * (float64(of.lags[s.product(wait).index]) + float64(of.lags[wait.index])/4)
	}
	// Sums that stay in flight keep their registers. Others the assembler may copy on each trip, or spill.
	for _, n := range s.nodes {
		if n.takes != nil && n.takes.Result() != n.Args[2] && of.lags[n.takes.index] == of.lags[s.product(n.takes).index] {
			factor += 2 * worthwhile
		}
	}
	if s.Hints.Defer == tile.On && !s.defers(of.lags) {
		factor *= 1 << 20
	}
	return float64(of.cycles) * factor
}

// defers reports whether some product runs a trip late.
func (g *graph) defers(lag lags) bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return plan.IsAsync(n.Op) && lag[n.index] > 0 })
}

func (s *search) isPossible(of *schedule) bool {
	return of.pinned() == nil && of.stagesNeeded() <= s.stages
}

// obstacleTo says what rules a schedule out, and what to change.
func (s *search) obstacleTo(of *schedule) string {
	switch n, stages := of.pinned(), of.stagesNeeded(); {
	case n != nil:
		return fmt.Sprintf("the next trip needs %s done by %s; put every test that can leave the loop first, and let none depend on a product", plan.Line(n.Op), plan.Line(n.pinned))
	case stages > s.stages && s.stages == s.Hints.Stages:
		return fmt.Sprintf("that takes %d stages, and the hint asks for %d", stages, s.stages)
	case stages > s.stages:
		return fmt.Sprintf("that takes %d stages, and shared memory has room for %d; load smaller tiles", stages, s.stages)
	case of.registers > s.budget:
		return fmt.Sprintf("tiles would take %d registers a thread, and %d are free for them; use smaller tiles", of.registers, s.budget)
	}
	return ""
}

// lagsFor lags what the delays say, all that depends on that, and what is best made just before that.
func (s *search) lagsFor(delays []delay) lags {
	lag := make(lags, len(s.nodes))
	for i, d := range delays {
		if d != prompt {
			lag[s.waits[i].index] = 1
			lag[s.product(s.waits[i]).index] = flag(d == deferred)
		}
	}
	for _, n := range s.nodes {
		if slices.ContainsFunc(n.before, func(e edge) bool { return e.trips == 0 && lag[e.index] == 1 }) {
			lag[n.index] = 1
		}
	}
	for _, n := range slices.Backward(s.nodes) {
		follows := n.light || n.Code == ir.Relayout && plan.IsShared(n.Args[0])
		if follows && len(n.after) > 0 && n.pinned == nil && !slices.ContainsFunc(n.after, func(e edge) bool { return e.trips > 0 || lag[e.index] == 0 }) {
			lag[n.index] = 1
		}
	}
	return lag
}

// pinned returns a node that lags and may not, or nil.
func (s *schedule) pinned() *node {
	for _, n := range s.nodes {
		if s.lags[n.index] > 0 && n.pinned != nil {
			return n
		}
	}
	return nil
}

// stagesFor returns how many stages the channel of a Release must have. With one for each trip that
// is under way the producer can always finish a trip. Where two are held at once, it needs a third to run ahead.
func (s *schedule) stagesFor(release *node) int {
	consume := s.of[release.Args[1].Def]
	switch {
	case s.lags[release.index] == 0:
		return 1
	case consume == nil || s.lags[consume.index] == 0 && slices.Index(s.order, consume) < slices.Index(s.order, release):
		return 3
	}
	return 2
}

func (s *schedule) stagesNeeded() int {
	stages := 1
	for _, n := range s.nodes {
		if n.Code == ir.Release {
			stages = max(stages, s.stagesFor(n))
		}
	}
	return stages
}

// explain notes what became of each product of a loop, and what a quicker schedule would take.
func (s *search) explain() {
	if s.loop == nil {
		return
	}
	for _, wait := range s.waits {
		switch product := s.product(wait); {
		case s.best.lags[product.index] > 0:
			s.Note(product.Op, "is pipelined: it runs a trip late, and overlaps the arithmetic of the loop's next trip")
		case s.best.lags[wait.index] > 0:
			s.Note(product.Op, "is pipelined: it runs on into the loop's next trip")
		}
	}
	if s.missed > 0 && float64(s.missed) < (1-2*worthwhile)*float64(s.best.cycles) {
		s.Note(s.product(s.waits[len(s.waits)-1]).Op, "could be pipelined further, from about %d cycles a trip to %d, but %s", s.best.cycles, s.missed, s.obstacle)
	}
}

// noteFence says why a run that does not end its loop's trip overlaps no other trip.
func (g *graph) noteFence(fence *ir.Op) {
	product := g.nodes[slices.IndexFunc(g.nodes, func(n *node) bool { return plan.IsAsync(n.Op) })].Op
	if fence.Code.Terminates() {
		g.Note(product, "is not pipelined across trips: it lies in the branch at %s; multiply in every trip of the loop", plan.Line(fence.Owner()))
	} else {
		g.Note(product, "is not pipelined across trips: %s, which may leave or has a loop of its own, comes after it; put that before the products", plan.Line(fence))
	}
}
