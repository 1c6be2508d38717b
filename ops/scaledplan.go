package ops

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// A scaledPlan is a way to make a product whose factors have scales.
type scaledPlan struct {
	tiling
	hints    tile.Hints
	stepTime float64 // of a block on Hopper, in microseconds. It only ranks the plans for one job.
}

// parts is how K is split: into so many parts, of so many steps.
type parts struct{ count, steps int }

// of returns the steps of the i-th part. Bounded by all that an array has, they need few checks, and no look at whether the launch is cancelled.
func (p parts) of(i, all int) (first, steps int) {
	return min(max(i*p.steps, 0), all), min(p.steps, all)
}

// quickest returns the plan, and the split, with which the product [m,k]·[k,n] ends soonest. Each of so many groups of rows has its own tiles.
func quickest(on card, m, n, k, groups int, plans []scaledPlan) (best scaledPlan, split parts) {
	const mostParts, blockTime, joinTime, partTime = 16, 1.0, 2.0, 1e-4 // the last for each sum
	least := math.Inf(1)
	for _, p := range plans {
		blocks, steps := tile.CeilDiv(m+min(groups, m)*p.m/2, p.m)*tile.CeilDiv(n, p.n), max(tile.CeilDiv(k, p.k), 1)
		resident := on.multiprocessors * max(p.hints.Occupancy, 1)
		for count := 1; count == 1 || p.splits && count <= mostParts && count*blocks <= 4*resident; count++ {
			each := tile.CeilDiv(steps, count)
			time := blockTime + float64(each)*p.stepTime
			if count > 1 {
				time += joinTime + float64(count*p.m*p.n)*partTime/2
			}
			if time *= float64(tile.CeilDiv(count*blocks, resident)); time < least {
				best, split, least = p, parts{tile.CeilDiv(steps, each), each}, time
			}
		}
	}
	return best, split
}

// blockScaledPlans are for groups of about so many rows. Only a dense product is split, or runs in pairs.
func blockScaledPlans(on card, rows int, dense bool) []scaledPlan {
	plan := func(m, n int, hints tile.Hints, stepTime float64) scaledPlan {
		return scaledPlan{tiling{m: m, n: n, k: scaleBlock, transposed: m%64 != 0, splits: dense && rows <= 1024 && m*n <= 128*128}, hints, stepTime}
	}
	plans, onHopper := []scaledPlan{plan(64, 128, tile.Hints{}, 0.3), plan(128, 128, tile.Hints{}, 0.44)}, !on.compact && !on.tall && !on.host
	switch {
	case rows <= 32 || on.compact && !on.fp8: // threads need registers to widen fp8
		return []scaledPlan{plan(tileExtent(rows, 16, 32), 128, tile.Hints{}, 0.3)}
	case on.cramped():
		return plans[:1]
	case !onHopper:
		return plans
	case dense && rows <= 96: // TMA is slow to fill rows past the edge
		return []scaledPlan{plan(tile.CeilDiv(rows, 16)*16, 128, tile.Hints{}, 0.35)}
	}
	large := func(m, n int, hints tile.Hints, stepTime float64) scaledPlan {
		if dense && rows > 1024 && tile.CeilDiv(rows, m)%2 == 0 { // a block with no neighbour costs more than pairs gain
			hints.Cluster[0] = 2
		}
		return plan(m, n, hints, stepTime)
	}
	return append(plans, large(192, 128, tile.Hints{}, 0.61), large(128, 256, tile.Hints{PingPong: tile.Off}, 0.85))
}
