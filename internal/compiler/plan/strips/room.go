package strips

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// The bytes of a row that a thread may hold.
const (
	easyBytes  = 128 // in 64 registers, with which all warps of a multiprocessor are at work
	tightBytes = 160 // likewise, with fewer loads made ahead
	moreBytes  = 192 // in 80
	bareBytes  = 224 // likewise, of narrow elements, if no more are loaded
	mostBytes  = 256 // in 128
)

// room is the registers that a block can have.
type room struct {
	*target.Target
	ctas    int  // the most that it can be spread over
	size    int  // of an element
	streams bool // the row's readers load more strips as they go
}

func (r room) mostWarps() int { return r.ctas * r.CTAWarps }

// needs returns what each thread of so many warps needs for a row of so many bytes.
func (r room) needs(bytes, warps int) int {
	each := (bytes-1)/(warps*linear.Lanes) + 1
	if r.size > registerBytes { // the arithmetic takes twice the registers
		return each + 80
	}
	return each
}

func (r room) holds(bytes int) bool { return r.needs(bytes, r.mostWarps()) <= tightBytes }

// warpsFor returns the warps that hold a row best. The CTAs of a cluster wait for
// each other, so they do better with more registers than with more of them, or more warps, unless they wait for loads too.
func (r room) warpsFor(bytes int) (warps int) {
	for warps = 1; warps < r.mostWarps(); warps *= 2 {
		limit := easyBytes
		if r.isCluster(warps) && r.streams {
			limit = moreBytes
		} else if r.isCluster(warps) {
			limit = mostBytes
		} else if warps > plan.SpanWarps {
			limit = tightBytes
		}
		if r.needs(bytes, warps) <= limit {
			break
		}
	}
	return warps
}

// occupancy returns the CTAs that should share a multiprocessor, or 0 to leave that to the assembler.
func (r room) occupancy(bytes, warps int) int {
	inCTA := warps / plan.SpanOf(r.Target, warps)
	ctas := func(registers int) int { return min(r.Registers/(registers*inCTA*linear.Lanes), 16) }
	switch needs := r.needs(bytes, warps); {
	case r.ctas == 1 && inCTA < warps:
		return 0
	case needs <= tightBytes:
		return ctas(64)
	case needs > mostBytes || !r.isCluster(warps):
		return 0
	case needs <= moreBytes || needs <= bareBytes && !r.streams && r.size < registerBytes:
		return ctas(80)
	}
	return ctas(128)
}

// crowds reports whether a row takes over three quarters of the registers that a hinted occupancy leaves.
func (r room) crowds(bytes, warps, occupancy int) bool {
	return 4*bytes*occupancy > 3*r.Registers*registerBytes*plan.SpanOf(r.Target, warps)
}

// isTight reports whether a row leaves few registers for anything else.
func (r room) isTight(bytes, warps int) bool {
	needs := r.needs(bytes, warps)
	return easyBytes < needs && needs <= tightBytes
}

// isCluster reports whether so many warps are a whole cluster of small CTAs.
func (r room) isCluster(warps int) bool { return r.ctas > 1 && warps == r.ctas*plan.SpanWarps }
