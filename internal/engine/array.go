package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// ViewOf shows what is inside an array.
func ViewOf[T any](a tile.Array[T]) view.View { return (*view.Packed)(unsafe.Pointer(&a)).Unpack() }

// ArrayOf undoes ViewOf.
func ArrayOf[T any](v view.View) tile.Array[T] {
	return *(*tile.Array[T])(unsafe.Pointer(new(v.Pack())))
}

// Bytes returns the memory of plain data.
func Bytes[T any](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*SizeOf[T]())
}

// SizeOf is the size of an element.
func SizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// RowMajor returns a view with no Buffer yet, and the bytes that it needs.
func RowMajor(elem reflect.Type, shape []int) (v view.View, bytes int, err error) {
	if !signature.Plain(elem) {
		return v, 0, fmt.Errorf("gotile: device memory cannot hold %v: use numbers, bools, or arrays and structs of those", elem)
	} else if len(shape) > view.MaxRank {
		return v, 0, fmt.Errorf("gotile: shape %v has %d axes, and the limit is %d", shape, len(shape), view.MaxRank)
	}
	v.Axes, bytes = len(shape), int(elem.Size())
	stride := 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		extent := shape[axis]
		if extent < 0 {
			return v, 0, fmt.Errorf("gotile: shape %v has a negative extent", shape)
		} else if extent > math.MaxInt/2/max(int(elem.Size()), 1)/stride {
			return v, 0, fmt.Errorf("gotile: shape %v of %v is too large for any memory", shape, elem)
		}
		v.Dims[axis], v.Strides[axis] = extent, stride
		stride, bytes = stride*max(extent, 1), bytes*extent
	}
	return v, bytes, nil
}

// New allocates a row-major array.
func (d *Device) New(elem reflect.Type, shape []int, zero bool) (view.View, error) {
	v, bytes, err := RowMajor(elem, shape)
	if err == nil && d != nil && d.allocator != nil { // newPooled refuses a nil Device
		v.Buffer, err = d.allocator(bytes, zero)
	}
	if err == nil && v.Buffer == nil {
		v.Buffer, err = d.newPooled(bytes, zero)
	}
	if err != nil {
		return view.View{}, err
	}
	return v, nil
}

func (d *Device) newPooled(bytes int, zero bool) (*view.Buffer, error) {
	return d.newBuffer(bytes, nil, func() (device.Memory, error) { return d.allocs.Alloc(bytes, zero) })
}

// Pin allocates host memory for copies on streams.
func (d *Device) Pin(elem reflect.Type, count int) (b *view.Buffer, data unsafe.Pointer, err error) {
	_, bytes, err := RowMajor(elem, []int{count})
	if err != nil {
		return nil, nil, err
	}
	b, err = d.newBuffer(bytes, nil, func() (device.Memory, error) {
		m, err := d.backend.Pin(bytes)
		data = unsafe.Pointer(unsafe.SliceData(m.Host))
		return m, err
	})
	return b, data, err
}

// newBuffer adopts what alloc returns. The bytes are for the error, if memory runs out.
func (d *Device) newBuffer(bytes int, peers []*Device, alloc func() (device.Memory, error)) (*view.Buffer, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	d.awaitSweep()
	var m device.Memory
	err := d.backend.OutsideCapture(func() (err error) {
		m, err = d.retrying(bytes, alloc)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.adopt(m, peers), nil
}

// holding calls f with b's device open and its memory held.
func holding(b *view.Buffer, f func(a *allocation) error) error {
	defer runtime.KeepAlive(b) // or its cleanup could come first
	a := allocationOf(b)
	if a.device == nil {
		return prefixed(errZeroArray)
	} else if a == &a.device.borrowed {
		return errors.New("gotile: the array is borrowed from another library, and serves only for launches")
	} else if err := a.device.enter(); err != nil {
		return err
	}
	defer a.device.leave()
	if err := a.hold(nil); err != nil {
		return prefixed(err)
	}
	err := f(a)
	return cmp.Or(err, a.drop())
}

// Free gives up a buffer, and with it all its views.
func Free(b *view.Buffer) error {
	return holding(b, func(a *allocation) error {
		if a.freed.Swap(true) {
			return prefixed(errFreed)
		}
		return nil
	})
}
