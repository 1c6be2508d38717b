package engine

import (
	"fmt"
	"math"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
)

// Wrap makes an array of another library's memory. With nil strides it is row-major.
func (d *Device) Wrap(elem reflect.Type, first unsafe.Pointer, shape, strides []int) (view.View, error) {
	v, bytes, err := RowMajor(elem, shape)
	size := int(elem.Size())
	switch {
	case err != nil:
		return view.View{}, err
	case strides != nil && len(strides) != len(shape):
		return view.View{}, fmt.Errorf("gotile: shape %v needs %d strides, not %v", shape, len(shape), strides)
	case first == nil && bytes > 0:
		return view.View{}, fmt.Errorf("gotile: cannot wrap a nil pointer as shape %v", shape)
	case uintptr(first)%uintptr(elem.Align()) != 0:
		return view.View{}, fmt.Errorf("gotile: cannot wrap address %p: %v needs a multiple of %d", first, elem, elem.Align())
	}
	for axis, stride := range strides {
		if limit := math.MaxInt / 32 / max(size, 1) / max(shape[axis], 1); stride > limit || stride < -limit {
			return view.View{}, fmt.Errorf("gotile: strides %v reach too far for any memory", strides)
		}
		v.Strides[axis] = stride
	}
	lo, hi := signature.Span(&v, size)
	v.Offset = -lo
	if v.Buffer, err = d.newBuffer(0, nil, func() (device.Memory, error) { return d.backend.Wrap(unsafe.Add(first, lo), hi-lo) }); err != nil {
		return view.View{}, err
	}
	return v, nil
}

// Expose returns the address of v's first element, for another library.
func Expose(v *view.View) (p unsafe.Pointer, err error) {
	err = holding(v.Buffer, func(a *allocation) error {
		p = pointerTo(a.memory.Address + uint64(v.Offset))
		if a.exposed.Swap(true) {
			return nil
		}
		a.device.exposed.absorb(a.own.appendTo(nil))
		return prefixed(a.device.allocs.Wait()) // the other library cannot wait for the allocation itself
	})
	return p, err
}

// pointerTo takes an address on the GPU or in a heap, none of which moves.
func pointerTo(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// A Loan is the Owner of a buffer that Borrow has made.
type Loan struct {
	ReadOnly string      // why no kernel may write it, if that is so
	Written  atomic.Bool // a kernel that may write it has been queued

	buffer     view.Buffer
	allocation *allocation
	inner      *view.Buffer // keeps the allocation, if that is the loan's own
}

// Borrow is a Wrap for bindings that make their arrays anew at each call. It checks
// nothing, and its view serves only for launches. The address is that of index 0.
func (d *Device) Borrow(address uint64, elemSize int, shape, strides []int) (v view.View, l *Loan, err error) {
	v.Axes = copy(v.Dims[:], shape)
	copy(v.Strides[:], strides)
	lo, hi := signature.Span(&v, elemSize)
	v.Offset, address = -lo, address+uint64(lo)
	l = &Loan{allocation: &d.borrowed}
	l.buffer, v.Buffer = view.Buffer{Address: address, Bytes: hi - lo, Owner: l}, &l.buffer
	if d.GPU() == nil && !d.isNative() { // the simulator checks each access against the memory that it has been told of
		l.inner, err = d.newBuffer(0, nil, func() (device.Memory, error) { return d.backend.Wrap(pointerTo(address), hi-lo) })
		l.allocation = allocationOf(l.inner)
	}
	return v, l, err
}

// An Allocator is asked for the memory of each new array. It returns nil to leave that to the device's pool.
type Allocator func(bytes int, zero bool) (*view.Buffer, error)

// SetAllocator is for bindings, before any other use of d.
func (d *Device) SetAllocator(a Allocator) { d.allocator = a }

// WrapStream returns a Stream on another library's CUDA stream.
func (d *Device) WrapStream(handle uintptr) (*Stream, error) { return d.wrapStream(handle, false) }

// BorrowStream is a WrapStream for bindings, which cannot know when the stream is destroyed. Only
// Launch, Capturing and Mark use the handle; what waits for the Stream waits for the whole GPU.
func (d *Device) BorrowStream(handle uintptr) (*Stream, error) { return d.wrapStream(handle, true) }

func (d *Device) wrapStream(handle uintptr, borrowed bool) (s *Stream, err error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	err = d.backend.OutsideCapture(func() error {
		queue, err := d.backend.WrapStream(handle)
		if err != nil {
			return prefixed(err)
		}
		s, err = d.addStream(&Stream{queue: queue, foreign: true, borrowed: borrowed})
		return err
	})
	return s, err
}

// Capturing reports whether the owner of a wrapped stream is capturing it.
func (s *Stream) Capturing() bool { return s.queue.Capturing() }

// capturing is Capturing, where the handle of a borrowed stream may be no good.
func (s *Stream) capturing() bool { return !s.borrowed && s.queue.Capturing() }

// InGraphs reports whether the owner's graphs may need s.
func (s *Stream) InGraphs() bool { return s.inGraphs.Load() }

// Mark returns a call that reports, with no wait, whether the work queued so far on a GPU's stream is done.
func (s *Stream) Mark() (done func() bool, err error) { return cuda.Mark(s.queue) }
