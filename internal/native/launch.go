// Package native runs a kernel's blocks and threads as ordinary Go: blocks on
// goroutines, the threads of a block as coroutines, and faults as panics.
package native

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/diag"
)

// Block is what is inside a tile.Block.
type Block struct{ id, counts [3]int }

func (b Block) ID() [3]int     { return b.id }
func (b Block) Counts() [3]int { return b.counts }

type launch struct {
	counts  [3]int
	body    func(Block)
	next    atomic.Int64    // the first block that no worker has taken
	workers []atomic.Uint64 // their goroutines' ids
	fault   atomic.Pointer[diag.Fault]
}

// Run calls body for each block, on all cores, and returns the first fault, a *diag.Fault.
func Run(counts [3]int, body func(Block)) error {
	blocks := counts[0] * counts[1] * counts[2]
	workers := min(blocks, max(runtime.GOMAXPROCS(0), minWorkers))
	l := &launch{counts: counts, body: body, workers: make([]atomic.Uint64, workers)}
	l.next.Store(int64(workers))
	var running sync.WaitGroup
	for w := range workers {
		running.Go(func() {
			debug.SetPanicOnFault(true) // an array may wrap read-only memory
			l.workers[w].Store(goroutineID())
			for i := w; i < blocks && l.fault.Load() == nil; i = int(l.next.Add(1)) - 1 {
				l.runBlock(i)
			}
		})
	}
	running.Wait()
	if fault := l.fault.Load(); fault != nil {
		l.finishFailing()
		return fault
	}
	return nil
}

func (l *launch) runBlock(i int) {
	nx, ny := l.counts[0], l.counts[1]
	b := Block{[3]int{i % nx, i / nx % ny, i / nx / ny}, l.counts}
	defer func() {
		if fault := faultOf(recover(), -1); fault != nil {
			fault.Block = b.id
			if l.fault.CompareAndSwap(nil, fault) {
				l.startFailing()
			}
		}
	}()
	l.body(b)
}
