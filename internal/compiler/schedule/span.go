package schedule

import "github.com/gotile/gotile/internal/ir"

const (
	maxSpan   = 8  // the largest cluster that every Hopper card has
	spanWarps = 16 // of each CTA, so that two share a multiprocessor
)

// span spreads a block over a cluster of CTAs, if its rows are too long for the
// registers of one, or a hint asks for that. The cluster's warps then count as one
// CTA's, with a copy of scratch in each, so it suits kernels that only reduce.
func span(p *Plan) bool {
	for op := range p.Body.All() {
		switch op.Code {
		case ir.MMA, ir.Shared, ir.Threads, ir.Loop, ir.Scan, ir.Sort, ir.Permute:
			return false
		}
	}
	hints := p.Signature.Hints
	ctas := p.stripWarps / spanWarps
	if hints.Cluster[0] > 0 {
		ctas = hints.Cluster[0]
	}
	if !p.Hopper || ctas <= 1 {
		return false
	}
	p.Span = ceilPowerOfTwo(min(ctas, maxSpan))
	if hints.Warps <= 0 && p.stripWarps > 0 {
		p.Warps = max(1, min(p.stripWarps/p.Span, maxWarps))
	}
	p.Recipe.Cluster, p.Warps = p.Span, p.Span*p.Warps
	return true
}
