package schedule

import (
	"math/bits"

	"github.com/gotile/gotile/internal/ir"
)

const (
	warpSize      = 32
	mostPerThread = 256 // elements of a tile, whatever the hint: code grows with them
	maxWarps      = 32
	registerFile  = 65536 // of a multiprocessor
	maxRegisters  = 248   // of a thread, as a multiple of 8
	producerNeeds = 56    // registers
)

// chooseWarps sizes the CTA for the largest tile, product or body of threads.
func chooseWarps(p *Plan) {
	tiles, products, threads, least, perThread := 1, 0, 1, 1, 16
	if len(p.collect(ir.Reduce)) > 0 {
		perThread = 32
	}
	for op := range blockOps(p.Body) {
		for _, v := range op.Results {
			// 16 elements a thread make wide accesses and leave room for many CTAs.
			// Where they are reduced, more make up for the shuffles.
			n := v.Type.Len()
			least = max(least, n/(mostPerThread*warpSize))
			tiles = max(tiles, n/(perThread*warpSize), min(4, n/(4*warpSize)))
		}
		switch op.Code {
		case ir.MMA:
			products = max(products, p.warpsFor(op))
		case ir.Threads:
			n := op.Args[0]
			if !n.IsConst() {
				threads = max(threads, 8)
				break
			}
			needed := int(min(n.Int()+warpSize-1, maxWarps*warpSize) / warpSize)
			if threads = max(threads, min(needed, 8)); Meets(op) {
				least = max(least, needed)
			}
		}
	}
	warps := max(tiles, threads)
	if products > 0 {
		warps = max(products, tiles/8)
	}
	if p.stripWarps > 0 {
		warps = p.stripWarps
	}
	if hint := p.Signature.Hints.Warps; hint > 0 {
		warps = hint
	}
	p.Warps = ceilPowerOfTwo(min(max(warps, least), maxWarps))
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

func (p *Plan) warpsFor(op *ir.Op) int {
	m, n, _ := extents(op)
	switch {
	case p.Hopper && warpgroupShape(op):
		// A warpgroup holds up to 128 sums a thread. Two keep the tensor cores busier than one.
		return max(min(m/16, 8), m*n/(128*warpSize))
	case tensorShape(op):
		return max(min(m*n/(16*8), 4), min(m*n/(64*warpSize), 8))
	}
	return max(1, min(m*n/(4*warpSize), 4), min(m*n/(32*warpSize), 8))
}

// Meets reports whether the threads of a Threads wait for each other.
func Meets(threads *ir.Op) bool {
	for op := range threads.All() {
		if IsMeeting(op) {
			return true
		}
	}
	return false
}

// IsMeeting reports whether op is Sync or a warp function.
func IsMeeting(op *ir.Op) bool {
	return op.Code == ir.Sync || op.Code == ir.SyncWarp || op.Code == ir.Ballot || op.Code == ir.Shuffle
}

// shareRegisters divides the register file among the threads of the CTAs that share a multiprocessor.
func shareRegisters(p *Plan) {
	warps := p.Warps / p.Span
	if p.Producer != nil {
		warps += ProducerWarps
	}
	// Each quarter of a multiprocessor has its own registers.
	each := func(ctas int) int { return registerFile / warpSize / ((warps*ctas + 3) &^ 3) &^ 7 }
	ctas, wanted := 1, p.Signature.Hints.Occupancy
	if p.stripWarps > 0 && wanted <= 0 {
		wanted = maxWarps / warps
	}
	for ctas < min(wanted, 16) && each(ctas+1) >= 64 && warps*(ctas+1) <= 48 {
		ctas++
	}
	p.Recipe.Threads, p.Recipe.Occupancy = warps*warpSize, ctas
	p.entryRegisters = min(each(ctas), maxRegisters)
	p.BodyRegisters = p.entryRegisters
	switch {
	case p.Producer == nil && ctas == 1 && len(p.collect(ir.MMA)) == 0:
		p.Recipe.Occupancy = 0
	case p.Producer != nil && p.Hopper && p.Warps%4 == 0 && each(ctas) < maxRegisters:
		// The producer is content with less where the body has little.
		producer := max(32, min(producerNeeds, each(ctas)/3&^7))
		if body := (each(ctas)*warps - producer*ProducerWarps) / p.Warps &^ 7; body > p.BodyRegisters {
			p.BodyRegisters, p.ProducerRegisters = min(body, maxRegisters), producer
		}
	}
}
