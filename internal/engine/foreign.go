package engine

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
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
		return prefixed(a.device.allocs.Wait()) // the other library cannot wait for the allocation itself
	})
	return p, err
}

// pointerTo takes an address on the GPU or in a heap, none of which moves.
func pointerTo(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// Borrow is a Wrap for bindings that make their arrays anew at each call. It checks
// nothing, and its view serves only for launches. The address is that of index 0.
func (d *Device) Borrow(address uint64, elemSize int, shape, strides []int) (v view.View, err error) {
	v.Axes = copy(v.Dims[:], shape)
	copy(v.Strides[:], strides)
	lo, hi := signature.Span(&v, elemSize)
	v.Offset, address = -lo, address+uint64(lo)
	if d.GPU() != nil || d.isNative() {
		v.Buffer = &view.Buffer{Address: address, Bytes: hi - lo, Owner: &d.borrowed}
		return v, nil
	}
	// The simulator checks each access against the memory that it has been told of.
	v.Buffer, err = d.newBuffer(0, nil, func() (device.Memory, error) { return d.backend.Wrap(pointerTo(address), hi-lo) })
	return v, err
}

// WrapStream returns a Stream on another library's CUDA stream.
func (d *Device) WrapStream(handle uintptr) (s *Stream, err error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	err = d.backend.OutsideCapture(func() error {
		queue, err := d.backend.WrapStream(handle)
		if err != nil {
			return prefixed(err)
		}
		s, err = d.addStream(queue, true)
		return err
	})
	return s, err
}

// captured is what launches need that the owner of a stream has recorded in
// its own graphs. Their replays go unseen, so it is kept until Close.
type captured struct {
	origins []origin
	reports
	memory []device.Memory // tables and ticket counters
	held   []*allocation   // so that an array outlasts even its Free
}

var errCapturing = errors.New("gotile: the stream's owner is capturing it, and meanwhile it takes only launches")

// launchCaptured queues only the kernel on s. All that it needs is done on other streams, and waited for.
func (s *Stream) launchCaptured(k tile.Kernel) error {
	l, err := s.device.prepare(k)
	if err != nil {
		return err
	}
	defer l.args.Release()
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	if s.device.launches.Add(1); l.blocks() == 0 {
		return nil
	}
	c, e := &s.captured, &s.encoder
	for _, v := range l.args.Views {
		a := allocationOf(v.Buffer)
		if err := a.hold(s.queue); err != nil {
			return refuse(k, "%v", err)
		}
		c.held = append(c.held, a)
	}
	var table device.Memory
	if size := l.tableBytes(); size > 0 {
		if table, err = s.allocCaptured(size); err != nil {
			return err
		}
	}
	if err := e.encode(s, &l, capturedBit|uint32(len(c.origins)), table.Address); err != nil {
		return err
	}
	if l.recipe.Tickets { // the owner may replay two of its graphs at once
		counter, err := s.allocCaptured(int(unsafe.Sizeof(abi.Status{}.Tickets)))
		if err != nil {
			return err
		}
		e.header.Tickets = counter.Address
	}
	c.origins = append(c.origins, origin{l.recipe, l.counts})
	c.include(reportsOf(l.recipe))
	if err = s.device.allocs.Wait(); err == nil && len(e.table) > 0 {
		err = s.device.backend.Copy(&device.Copy{Host: e.table, Device: table})
	}
	if err == nil {
		err = s.queue.Do(&e.command)
	}
	return prefixed(err)
}

// allocCaptured returns zeroed memory that lasts until Close.
func (s *Stream) allocCaptured(bytes int) (device.Memory, error) {
	m, err := s.alloc(bytes, true)
	if err == nil {
		s.captured.memory = append(s.captured.memory, m)
	}
	return m, err
}
