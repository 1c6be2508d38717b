package schedule

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

const (
	registerFile   = 65536 // of a multiprocessor
	maxRegisters   = 248   // of a thread, as a multiple of 8
	spareRegisters = 32    // what a thread needs beside those that wgmma works on
	producerNeeds  = 56
)

// shareRegisters divides the register file among the threads of the CTAs that share a multiprocessor.
func shareRegisters(p *Plan) {
	warps := p.Warps / p.Span
	if p.Producer != nil {
		warps += ProducerWarps
	}
	// Each quarter of a multiprocessor has its own registers.
	each := func(ctas int) int { return registerFile / linear.Lanes / ((warps*ctas + 3) &^ 3) &^ 7 }
	ctas, wanted := 1, p.Signature.Hints.Occupancy
	if p.stripWarps > 0 && wanted <= 0 {
		wanted = maxWarps / warps
	}
	for ctas < min(wanted, 16) && each(ctas+1) >= 64 && warps*(ctas+1) <= 48 {
		ctas++
	}
	p.Recipe.Threads, p.Recipe.Occupancy = warps*linear.Lanes, ctas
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
