package schedule

import "github.com/gotile/gotile/internal/ir"

const (
	maxSpan     = 8       // the largest cluster that every Hopper card has
	oneCTAHolds = 1 << 15 // elements: half of a multiprocessor's registers
	spanWarps   = 16      // of each CTA, so that two share a multiprocessor
)

// span spreads a block over a cluster of CTAs, if its tiles are too large for the
// registers of one, or a hint asks for that. The cluster's warps then count as one
// CTA's, with a copy of scratch in each, so it suits kernels that only reduce.
func span(p *Plan) bool {
	largest := 1
	for op := range p.Body.All() {
		switch op.Code {
		case ir.MMA, ir.Shared, ir.Threads, ir.Loop, ir.Scan, ir.Sort, ir.Permute:
			return false
		}
		for _, v := range op.Results {
			largest = max(largest, v.Type.Len())
		}
	}
	ctas := 1
	if hint := p.Signature.Hints.Cluster[0]; hint > 0 {
		ctas = ceilPowerOfTwo(min(hint, maxSpan))
	} else if largest > oneCTAHolds {
		ctas = min(maxSpan, 2*largest/oneCTAHolds)
	}
	if !p.Hopper || ctas == 1 {
		return false
	}
	if p.Signature.Hints.Warps <= 0 {
		p.Warps = min(p.Warps, spanWarps)
	}
	p.Span, p.Recipe.Cluster, p.Warps = ctas, ctas, ctas*p.Warps
	return true
}
