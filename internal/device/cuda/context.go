package cuda

import (
	"runtime"
	"sync"
	"unsafe"
)

// A visit is a stay of one thread in a context. It is pooled, with room for
// arguments, because all that the driver is given must be on the heap.
type visit struct {
	previous uintptr
	answer   uint32
	restore  bool
	args     [12]uintptr
	params   []*byte // of a launch
	config   launchConfig
}

var visits = sync.Pool{New: func() any { return new(visit) }}

// enter makes g's context current until leave. A thread that had none keeps it.
func (g *gpu) enter() *visit {
	runtime.LockOSThread()
	v := visits.Get().(*visit)
	// If these fail, so does the call that follows, and it says why.
	v.previous = 0
	v.call(cuCtxGetCurrent, uintptr(unsafe.Pointer(&v.previous)))
	if v.previous != g.context {
		v.call(cuCtxSetCurrent, g.context)
	}
	v.restore = v.previous != g.context && v.previous != 0
	return v
}

func (v *visit) leave() {
	if v.restore {
		v.call(cuCtxSetCurrent, v.previous)
	}
	visits.Put(v)
	runtime.UnlockOSThread()
}

// call allocates nothing. Pointers among args must be to the heap, and kept alive.
func (v *visit) call(f *function, args ...uintptr) error {
	return f.call(v.args[:copy(v.args[:], args)]...)
}

// call calls f in g's context.
//
//go:uintptrescapes
func (g *gpu) call(f *function, args ...uintptr) error {
	defer g.enter().leave()
	return f.call(args...)
}
