package sim

import (
	"context"
	"fmt"
	"go/token"
	"math"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// launch is one run of a program.
type launch struct {
	*program
	ctas     int
	param    region
	clusters []*cluster // the resident ones
	turn     *warp      // the one that runs
	recent   [8]*region // the allocations used last
	product  product
	ticks    int // the time, for %clock and its like

	between   race.Between
	readOnly  map[uint64]bool // as in device.Launch
	stores    []uint16        // by instruction, for race.Access
	cancelled atomic.Bool

	// A wait on an mbarrier has a time limit. Here it runs out in impatient rounds:
	// one after any round in which nothing moved, and one in roundsPerTimeout.
	impatient bool
	watchdog
}

func (p *program) Run(ctas int, params [][]byte) error {
	return p.Simulate(context.Background(), &device.Launch{CTAs: ctas, Params: params})
}

// Simulate executes a grid. Its error is a *Finding, unless the arguments do not suit the program or memory runs out.
func (p *program) Simulate(ctx context.Context, command *device.Launch) (err error) {
	ctas, params := command.CTAs, command.Params
	if ctx.Err() != nil {
		return nil
	}
	if ctas%p.clusterSize != 0 {
		return fmt.Errorf("sim: %d CTAs are no whole number of clusters of %d", ctas, p.clusterSize)
	}
	if len(params) != len(p.params) {
		return fmt.Errorf("sim: the kernel takes %d parameters, not %d", len(p.params), len(params))
	}
	l := &launch{program: p, ctas: ctas, param: region{bytes: make([]byte, p.paramBytes), space: paramSpace}}
	for i, param := range p.params {
		if len(params[i]) != param.bytes {
			return fmt.Errorf("sim: parameter %d has %d bytes, not %d", i, param.bytes, len(params[i]))
		}
		copy(l.param.bytes[param.offset:], params[i])
	}
	l.readOnly, l.stores = command.ReadOnly, p.numberStores(command.TileStores)
	resident := min(ctas, p.Resident())
	if err := device.Reserve(resident*(p.sharedBytes+p.threads*(p.localBytes+8*p.slots)), func() {
		for range resident / p.clusterSize {
			l.clusters = append(l.clusters, l.newCluster())
		}
	}); err != nil {
		return fmt.Errorf("sim: there is no room for the kernel's threads: %w", err)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Finding:
			err = r
		case outOfMemory:
			err = fmt.Errorf("sim: there is no room to look for races: %w", r.error)
		case interface{ Addr() uintptr }: // another library's memory is not what it was said to be
			err = l.turn.finding(l.turn.live, Illegal, fmt.Sprintf("the memory at %#x is read-only or not mapped", r.Addr()))
		default:
			panic(r)
		}
		for _, c := range l.clusters {
			c.forget()
		}
		l.between.Clear()
	}()
	defer context.AfterFunc(ctx, func() { l.cancelled.Store(true) })()
	l.run()
	return nil
}

// numberStores gives each instruction the place of its line among those given, counted from 1; or 0.
func (p *program) numberStores(lines []token.Position) []uint16 {
	numbers := map[token.Position]uint16{}
	for i, line := range lines {
		numbers[line] = uint16(min(i+1, math.MaxUint16))
	}
	stores := make([]uint16, len(p.code))
	for pc := range p.code {
		if in := p.code[pc].source; strings.HasPrefix(in.Op, "st") || strings.HasPrefix(in.Op, "cp") {
			stores[pc] = numbers[p.position(int32(pc))]
		}
	}
	return stores
}

const roundsPerTimeout = 64

// run gives each resident warp a turn, round after round. CTAs start in order.
func (l *launch) run() {
	for next := 0; !l.cancelled.Load(); {
		running, moved := false, false
		for _, c := range l.clusters {
			if c.running == 0 && next < l.ctas {
				c.start(next)
				next += l.clusterSize
			}
			running = running || c.running > 0
			moved = c.takeTurns() || moved
		}
		if !running {
			return
		}
		if !moved && l.impatient && !l.cancelled.Load() {
			l.failDeadlock()
		}
		l.watch()
		l.impatient = !moved || l.quiet%roundsPerTimeout == 0
	}
}

// takeTurns gives each warp a turn, and reports whether any got anywhere.
func (c *cluster) takeTurns() (moved bool) {
	for _, t := range c.ctas {
		for _, w := range t.warps {
			if w.live != 0 && !t.launch.cancelled.Load() && w.takeTurn() {
				moved = true
			}
		}
	}
	return moved
}
