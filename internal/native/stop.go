package native

import "sync/atomic"

// A block must give up once another has faulted or the launch is cancelled.
var (
	// Stopping counts the launches that are told to stop, and still run. While it is 0, Poll has nothing to do.
	Stopping int32
	runaways atomic.Int32 // of those, the ones that hold pointers and are no longer waited for
)

// The states of a launch.
const running, stopped, ended = 0, 1, 2

func (l *launch) stop() {
	if atomic.AddInt32(&Stopping, 1); !l.state.CompareAndSwap(running, stopped) {
		atomic.AddInt32(&Stopping, -1)
	}
}

func (l *launch) end() {
	if !l.state.CompareAndSwap(running, ended) {
		atomic.AddInt32(&Stopping, -1)
	}
}

// Poll leaves the calling block if its launch has faulted or is cancelled.
func Poll() {
	if atomic.LoadInt32(&Stopping) != 0 {
		LeaveIfStopped()
	}
}

// LeaveIfStopped is Poll, less its look at Stopping.
func LeaveIfStopped() {
	if w := current(); w != nil && w.launch.state.Load() == stopped {
		panic(abandoned{})
	}
}

// NotePointer records that the calling block can touch an array with no Poll.
func NotePointer() {
	if w := current(); w != nil && !w.launch.pointers.Load() {
		w.launch.pointers.Store(true)
	}
}

// HasRunaways reports whether a kernel that Run has given up with ErrRunaway still runs.
func HasRunaways() bool { return runaways.Load() != 0 }
