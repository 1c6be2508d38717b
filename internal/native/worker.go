package native

import (
	"context"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A worker runs blocks of one launch, one at a time.
type worker struct {
	launch  *launch
	labels  unsafe.Pointer
	context context.Context // has the labels
	memory  *memory
	thread  int // see InTurn
	team    team
}

// Tile operations and atomics are not told their block. So a worker's goroutine, and the threads that it starts,
// carry a set of profiler labels of their own, which is the only thing that Go keeps for a goroutine and its children.
var (
	workers sync.Map                       // from the address of the labels to the *worker
	recent  [1 << 8]atomic.Pointer[worker] // a cache of that
)

// labels returns the address of the calling goroutine's labels. The runtime keeps this name: go.dev/issue/67401.
//
//go:linkname labels runtime/pprof.runtime_getProfLabel
func labels() unsafe.Pointer

func slotOf(labels unsafe.Pointer) *atomic.Pointer[worker] {
	return &recent[uint64(uintptr(labels))*0x9e3779b97f4a7c15>>56]
}

// current returns the worker that the calling goroutine belongs to, or nil on the host.
func current() *worker {
	own := labels()
	if w := slotOf(own).Load(); w != nil && w.labels == own {
		return w
	}
	known, _ := workers.Load(own)
	w, _ := known.(*worker)
	return w
}

// newWorker leaves the calling goroutine with the worker's labels.
// Workers are made before any starts and released after all end, or the race detector would take this for an order among them.
func newWorker(l *launch) *worker {
	w := &worker{launch: l, thread: -1, memory: memories.Get().(*memory), context: pprof.WithLabels(context.Background(), pprof.Labels("gotile", "kernel"))}
	pprof.SetGoroutineLabels(w.context)
	w.labels = labels()
	workers.Store(w.labels, w)
	slotOf(w.labels).Store(w)
	return w
}

func (w *worker) release() {
	slotOf(w.labels).CompareAndSwap(w, nil)
	workers.Delete(w.labels)
	memories.Put(w.memory)
}
