package tile

import (
	"slices"
	"unsafe"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

// Threads runs body for t.ID() = 0..n-1, and returns when all are done. n may be
// a run-time value of any size, but a body that calls Sync or a warp function
// needs a constant n of at most 1024. A body reads captured variables, does not
// write them, and holds no tiles.
func (b Block) Threads(n int, body func(t Thread)) {
	inlinedPair(func() *int {
		running := native.InTurn(n)
		if running == nil {
			native.Threads(n, cast[func(native.Thread)](body))
		}
		return running
	}, func(running *int) {
		if running == nil {
			return
		}
		for id := 0; id < n; native.Poll() {
			for end := id + min(n-id, 1024); id < end; id++ {
				*running = id
				body(Thread{native.Thread{ID: id, Count: n}})
			}
		}
		*running = -1
	})
}

// Shared returns memory of the block, of constant shape, fresh and zeroed at each
// call. It is where tile code and thread code meet. A kernel may have 224 KiB in all on
// cpu and on cards of the data centre from Hopper on, and 96 KiB on the others.
func Shared[T any](b Block, shape ...int) Array[T] {
	native.Poll()
	n := view.Count(shape)
	if n < 0 {
		diag.Fail("%v is not the shape of a Shared array", slices.Clone(shape))
	}
	memory := allocate[uint64](CeilDiv(n*sizeOf[T](), 8) + 1) // words, to be aligned for any Reinterpret
	clear(memory)
	return arrayOf[T](view.View{Buffer: blockMemory, Host: unsafe.Pointer(&memory[0])}.RowMajor(shape))
}

// Thread is one of the threads of a call of [Block.Threads].
//
// Sync and the warp functions (SyncWarp, Ballot and [Shuffle]) do not wait for
// threads that have returned. Meeting at different calls is a fault.
type Thread struct{ inside native.Thread }

// ID returns the thread's number, from 0 to Count()-1.
func (t Thread) ID() int { return t.inside.ID }

// Count returns the number of threads.
func (t Thread) Count() int { return t.inside.Count }

// Lane returns ID() % WarpSize.
func (t Thread) Lane() int { return t.ID() % WarpSize }

// Warp returns ID() / WarpSize.
func (t Thread) Warp() int { return t.ID() / WarpSize }

// Sync waits for all the threads, and makes each one's earlier stores visible to the others.
func (t Thread) Sync() {
	inlined(func() bool {
		t.inside.Arrive()()
		t.inside.Resume()
		return true
	})
}

// SyncWarp is like Sync, among the threads of t's warp.
func (t Thread) SyncWarp() { t.inside.Exchange(nil) }

// Ballot returns a bit for each lane of t's warp, set if that lane is there and passed true.
func (t Thread) Ballot(v bool) uint32 {
	var votes uint32
	for lane, vote := range t.inside.Exchange(v) {
		if vote == true {
			votes |= 1 << lane
		}
	}
	return votes
}

// Shuffle returns v as the given lane of t's warp holds it. Reading a lane that is not there is a fault.
func Shuffle[T any](t Thread, v T, lane int) T {
	offers := t.inside.Exchange(v)
	if lane < 0 || lane >= WarpSize || offers[lane] == nil {
		diag.Fail(diag.AbsentLane, lane)
	}
	return offers[lane].(T)
}
