// Package host is a device made of goroutines and Go memory. It gives the cpu
// and sim devices the ordering rules of a GPU.
package host

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/native"
)

// Device implements device.Device.
type Device struct {
	device.Loader // nil for the cpu device
	info          device.Info
	used          atomic.Int64
}

// Native returns a device that takes Native commands in place of PTX.
func Native() *Device {
	return &Device{info: device.Info{Name: "cpu", Multiprocessors: runtime.GOMAXPROCS(0), Memory: device.HostMemory()}}
}

// Simulated returns a device around a loader of device.HostModules.
func Simulated(l device.Loader) *Device {
	d := &Device{Loader: l, info: l.Info()}
	if d.info.Memory == 0 || d.info.Memory > device.HostMemory() {
		d.info.Memory = device.HostMemory()
	}
	return d
}

func (d *Device) Info() device.Info    { return d.info }
func (d *Device) Trim() error          { return nil }
func (d *Device) Unload(device.Module) {}
func (d *Device) Close() error         { return nil }

func (d *Device) OutsideCapture(f func() error) error { return f() }

func (d *Device) WrapStream(uintptr) (device.Stream, error) {
	return nil, errors.New("only a cuda device can wrap a CUDA stream")
}

func (d *Device) Reach(peer device.Device) error {
	if p, ok := peer.(*Device); !ok || (p.Loader == nil) != (d.Loader == nil) {
		return errors.New("peers must be devices of one kind")
	}
	return nil
}

func (d *Device) Copy(c *device.Copy) error {
	width := c.Width
	if width == 0 {
		width = len(c.Host)
	}
	for near, far := 0, 0; near < len(c.Host); near, far = near+width, far+c.Pitch {
		if c.ToHost {
			copy(c.Host[near:near+width], c.Device.Host[far:])
		} else {
			copy(c.Device.Host[far:], c.Host[near:near+width])
		}
	}
	return nil
}

func (d *Device) alloc(bytes int, origin device.Origin) (_ device.Memory, err error) {
	if int64(bytes) > d.info.Memory {
		return device.Memory{}, device.ErrOutOfMemory
	}
	var data []byte
	switch {
	case d.used.Add(int64(bytes)) > d.info.Memory:
		err = device.ErrOutOfMemory
	case origin == device.Pinned: // the user's slice of it may outlast it
		data, err = device.TryAligned(bytes, device.Alignment)
	default:
		data, err = device.Allocate(bytes)
	}
	if err != nil {
		d.used.Add(-int64(bytes))
		return device.Memory{}, err
	}
	if d.Loader != nil && origin != device.Pinned {
		device.Map(data)
	}
	return device.Memory{Address: device.AddressOf(data), Bytes: bytes, Host: data, Origin: origin}, nil
}

func (d *Device) AllocShared(bytes int) (device.Memory, error) { return d.alloc(bytes, device.Shared) }
func (d *Device) Pin(bytes int) (device.Memory, error)         { return d.alloc(bytes, device.Pinned) }

func (d *Device) Wrap(p unsafe.Pointer, bytes int) (device.Memory, error) {
	data := unsafe.Slice((*byte)(p), bytes)
	if d.Loader != nil && data != nil {
		device.MapForeign(data)
	}
	return device.Memory{Address: device.AddressOf(data), Bytes: bytes, Host: data, Origin: device.Foreign}, nil
}

func (d *Device) MapFile(f *os.File, bytes int) (device.Memory, error) {
	m, err := device.MapFile(f, bytes)
	if err == nil && d.Loader != nil {
		device.Map(m.Host)
	}
	return m, err
}

func (d *Device) Release(m device.Memory) error {
	if m.Origin == device.File {
		if device.Unmap(m.Host); !native.HasRunaways() {
			device.UnmapFile(m)
		}
		return nil
	}
	if m.Origin == device.Foreign {
		if d.Loader != nil && m.Host != nil {
			device.UnmapForeign(m.Host)
		}
		return nil
	}
	d.used.Add(-int64(m.Bytes))
	if m.Origin == device.Pinned {
		return nil
	}
	if device.Unmap(m.Host); !native.HasRunaways() { // one of which may point into it
		device.Deallocate(m.Host)
	}
	return nil
}
