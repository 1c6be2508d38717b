package tile

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/native"
)

// Mode changes an atomic, which by default is acquire-release across the device. Modes are constants.
type Mode uint8

const (
	// Relaxed makes an atomic order no other access.
	Relaxed Mode = 1 << iota
	// System makes an atomic work across devices and processes.
	System
)

// AtomicAdd adds v to *p, and returns the old value. T has 32 or 64 bits, as for
// all atomics, or is F16 or BF16. A GPU may flush subnormal float32s to zero here.
func AtomicAdd[T Number](p *T, v T, mode ...Mode) T { return update(p, v, operator[T](add)) }

// AtomicMax stores max(*p, v), and returns the old value.
func AtomicMax[T Number](p *T, v T, mode ...Mode) T { return update(p, v, operator[T](maximum)) }

// AtomicMin stores min(*p, v), and returns the old value.
func AtomicMin[T Number](p *T, v T, mode ...Mode) T { return update(p, v, operator[T](minimum)) }

// AtomicSwap stores v, and returns the old value.
func AtomicSwap[T Number](p *T, v T, mode ...Mode) T {
	return update(p, v, func(_, v T) T { return v })
}

// AtomicOr stores *p | v, and returns the old value.
func AtomicOr[T Integer](p *T, v T, mode ...Mode) T {
	return update(p, v, func(old, v T) T { return old | v })
}

// AtomicAnd stores *p & v, and returns the old value.
func AtomicAnd[T Integer](p *T, v T, mode ...Mode) T {
	return update(p, v, func(old, v T) T { return old & v })
}

// AtomicXor stores *p ^ v, and returns the old value.
func AtomicXor[T Integer](p *T, v T, mode ...Mode) T {
	return update(p, v, func(old, v T) T { return old ^ v })
}

// AtomicCAS stores new if *p is old. It returns what *p was.
func AtomicCAS[T Integer](p *T, old, new T, mode ...Mode) T {
	return update(p, new, func(found, new T) T {
		if found != old {
			runtime.Gosched() // the caller is likely to be waiting for another block
			return found
		}
		return new
	})
}

// AtomicLoad returns *p.
func AtomicLoad[T Number](p *T, mode ...Mode) T {
	native.Poll()
	runtime.Gosched() // the caller is likely to be waiting for another block
	return load(p)
}

// AtomicStore stores v.
func AtomicStore[T Number](p *T, v T, mode ...Mode) { AtomicSwap(p, v) }

func atomicAdder[T any]() func(*T, T) {
	plus := operator[T](add)
	return func(p *T, v T) { update(p, v, plus) }
}

// update stores f(*p, v) atomically, and returns the old value.
func update[T any](p *T, v T, f func(old, v T) T) T {
	native.Poll()
	for {
		if old := load(p); swapIfSame(p, old, f(old, v)) {
			return old
		}
	}
}

// shortAtomics guards the elements that are too small for package atomic.
var shortAtomics sync.Mutex

func load[T any](p *T) T {
	switch sizeOf[T]() {
	case 4:
		return cast[T](atomic.LoadUint32((*uint32)(unsafe.Pointer(p))))
	case 8:
		return cast[T](atomic.LoadUint64((*uint64)(unsafe.Pointer(p))))
	}
	shortAtomics.Lock()
	defer shortAtomics.Unlock()
	return *p
}

func swapIfSame[T any](p *T, old, new T) bool {
	switch sizeOf[T]() {
	case 4:
		return atomic.CompareAndSwapUint32((*uint32)(unsafe.Pointer(p)), cast[uint32](old), cast[uint32](new))
	case 8:
		return atomic.CompareAndSwapUint64((*uint64)(unsafe.Pointer(p)), cast[uint64](old), cast[uint64](new))
	}
	shortAtomics.Lock()
	defer shortAtomics.Unlock()
	same := bitsOf(*p) == bitsOf(old)
	if same {
		*p = new
	}
	return same
}
