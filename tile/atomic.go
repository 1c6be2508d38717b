package tile

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/bulk"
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
func AtomicAdd[T Number](p *T, v T, mode ...Mode) T { return atomicAdd(p, v, kindOf[T]()) }

// AtomicMax stores max(*p, v), and returns the old value.
func AtomicMax[T Number](p *T, v T, mode ...Mode) T { return combine(p, v, bulk.Max, kindOf[T]()) }

// AtomicMin stores min(*p, v), and returns the old value.
func AtomicMin[T Number](p *T, v T, mode ...Mode) T { return combine(p, v, bulk.Min, kindOf[T]()) }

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

func atomicAdd[T any](p *T, v T, kind bulk.Kind) T {
	switch native.Poll(); kind {
	case bulk.Int32, bulk.Uint32:
		return cast[T](atomic.AddUint32((*uint32)(unsafe.Pointer(p)), cast[uint32](v)) - cast[uint32](v))
	case bulk.Int64, bulk.Uint64:
		return cast[T](atomic.AddUint64((*uint64)(unsafe.Pointer(p)), cast[uint64](v)) - cast[uint64](v))
	}
	return combine(p, v, bulk.Add, kind)
}

func combine[T any](p *T, v T, op bulk.Operation, kind bulk.Kind) T {
	return update(p, v, func(old, v T) T { return fromBits[T](bulk.ApplyBits(op, kind, bitsOf(old), bitsOf(v))) })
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
