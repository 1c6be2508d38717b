package engine

import (
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/view"
)

// Reach lets d's kernels use what peer allocates with NewShared.
func (d *Device) Reach(peer *Device) error {
	for _, each := range []*Device{d, peer} {
		if err := each.enter(); err != nil {
			return err
		}
		defer each.leave()
	}
	return d.backend.Reach(peer.backend)
}

// NewShared allocates zeroed memory that the given devices, and other processes, may use too.
func (d *Device) NewShared(bytes int, peers []*Device) (*view.Buffer, error) {
	return d.newBuffer(bytes, peers, func() (device.Memory, error) { return d.backend.AllocShared(bytes) })
}

// GPU is the device behind d, or nil if that is no GPU.
func (d *Device) GPU() *cuda.Device {
	gpu, _ := d.backend.(*cuda.Device)
	return gpu
}

// Import maps the shared memory of another process.
func (d *Device) Import(h cuda.Handle, bytes int) (*view.Buffer, error) {
	return d.newBuffer(0, nil, func() (device.Memory, error) { return d.GPU().Import(h, bytes) })
}

// Check returns the error that a launch on d would give for an array in b.
func (d *Device) Check(b *view.Buffer) error { return allocationOf(b).usableOn(d) }

// Claim counts b as used by whatever another library queues on d's own stream before b is freed.
func (d *Device) Claim(b *view.Buffer) error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	return d.Main().using([]*view.Buffer{b}, func() error { return nil })
}
