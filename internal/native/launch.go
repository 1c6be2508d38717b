// Package native runs a kernel's blocks and threads as ordinary Go: blocks on
// goroutines, the threads of a block as coroutines, and faults as panics.
package native

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/gotile/gotile/internal/diag"
)

// Block is what is inside a tile.Block.
type Block struct{ ID, Counts Triple }

// Triple has a number for each axis of a grid. Unlike an array, it stays in registers.
type Triple struct{ X, Y, Z int32 }

func tripleOf(x, y, z int) Triple { return Triple{int32(x), int32(y), int32(z)} }

func (t Triple) array() [3]int { return [3]int{int(t.X), int(t.Y), int(t.Z)} }

// Grid is the blocks of a launch.
type Grid struct {
	Counts [3]int
	Apart  bool // their threads are known to call no Sync and no warp function
}

type launch struct {
	Grid
	body     func(Block)
	next     atomic.Int64 // the first block that no worker has taken
	fault    atomic.Pointer[diag.Fault]
	state    atomic.Int32
	pointers atomic.Bool // see NotePointer
	joins    joins
}

// ErrRunaway is the end of a cancelled launch that goes on in a loop of plain Go, and holds pointers to elements.
var ErrRunaway = errors.New("a cancelled kernel is in a loop that Go cannot end, with pointers into its arrays")

// patience is how long a cancelled launch has to come to a Poll.
const patience = 200 * time.Millisecond

// Run calls body for each block, on all cores, and returns the first fault, a *diag.Fault.
// It returns soon after ctx ends. A block that still runs then ends at its next Poll, and so touches no array but through a pointer.
func Run(ctx context.Context, g Grid, body func(Block)) error {
	if ctx.Err() != nil {
		return nil
	}
	l, done := &launch{Grid: g, body: body}, make(chan struct{})
	go func() {
		defer close(done)
		l.runBlocks()
	}()
	select {
	case <-done:
	case <-ctx.Done():
		l.stop()
		select {
		case <-done:
		case <-time.After(patience):
			if l.pointers.Load() {
				runaways.Add(1)
				go func() { <-done; runaways.Add(-1) }()
				return ErrRunaway
			}
		}
	}
	if fault := l.fault.Load(); fault != nil {
		return fault
	}
	return nil
}

func (l *launch) runBlocks() {
	defer l.end()
	blocks := l.Counts[0] * l.Counts[1] * l.Counts[2]
	crew := make([]*worker, min(blocks, max(runtime.GOMAXPROCS(0), minWorkers)))
	for i := range crew {
		crew[i] = newWorker(l)
		defer crew[i].release()
	}
	l.next.Store(int64(len(crew)))
	together(len(crew), func(i int) { crew[i].run(i, blocks, len(crew)) })
	if l.state.Load() == running {
		l.fault.Store(l.joins.incomplete())
	}
}

// run does its first block, and then takes runs of neighbours, which share memory. The runs get shorter, so that workers end together.
func (w *worker) run(first, blocks, workers int) {
	pprof.SetGoroutineLabels(w.context)
	debug.SetPanicOnFault(true) // an array may wrap read-only memory
	defer w.team.close()
	l := w.launch
	for i, end := first, first+1; i < blocks && l.state.Load() == running; {
		w.runBlock(i)
		w.memory.used = 0
		if i++; i == end {
			length := max(1, (blocks-int(l.next.Load()))/(8*workers))
			end = int(l.next.Add(int64(length)))
			i = end - length
		}
	}
}

func (w *worker) runBlock(i int) {
	l := w.launch
	nx, ny := l.Counts[0], l.Counts[1]
	b := Block{tripleOf(i%nx, i/nx%ny, i/nx/ny), tripleOf(nx, ny, l.Counts[2])}
	defer func() {
		if fault := faultOf(recover(), w.thread); fault != nil {
			fault.Block = b.ID.array()
			if l.fault.CompareAndSwap(nil, fault) {
				l.stop()
			}
		}
	}()
	l.body(b)
}
