package engine

import (
	"errors"
	"os"
	"slices"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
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

// NewShared allocates zeroed memory that the given devices may use too.
func (d *Device) NewShared(bytes int, peers []*Device) (*view.Buffer, error) {
	return d.newBuffer(bytes, peers, func() (device.Memory, error) { return d.backend.AllocShared(bytes) })
}

// GPU is the device behind d, or nil if that is no GPU.
func (d *Device) GPU() *cuda.Device {
	gpu, _ := d.backend.(*cuda.Device)
	return gpu
}

// Card names d's GPU for other processes. It is empty for any other device.
func (d *Device) Card() (string, error) {
	if err := d.enter(); err != nil {
		return "", err
	}
	defer d.leave()
	if d.GPU() == nil {
		return "", nil
	}
	return d.GPU().UUID()
}

// CanImport says why d's kernels cannot share what another process exports from a card, or is nil.
func (d *Device) CanImport(card string) error {
	if d.GPU() == nil || card == "" {
		return errors.New("only cuda devices map the memory of other processes, while cpu and sim need Local for that")
	}
	return d.GPU().CanImport(card)
}

// NewExported allocates zeroed memory, and returns a file by which other processes Import it.
func (d *Device) NewExported(bytes int) (b *view.Buffer, f *os.File, err error) {
	b, err = d.newBuffer(bytes, nil, func() (m device.Memory, err error) {
		m, f, err = d.GPU().AllocExported(bytes)
		return m, err
	})
	return b, f, err
}

// Import maps the memory that another process has exported, and keeps it whatever that process does.
func (d *Device) Import(f *os.File, bytes int) (*view.Buffer, error) {
	return d.newBuffer(0, nil, func() (device.Memory, error) { return d.GPU().Import(f, bytes) })
}

// MapFile gives d's kernels a file in the host's memory, where other devices and processes may map it too.
func (d *Device) MapFile(f *os.File, bytes int) (*view.Buffer, error) {
	return d.newBuffer(0, nil, func() (device.Memory, error) { return d.backend.MapFile(f, bytes) })
}

// Reclaim gives up d's freed and unreachable arrays, which may keep another process's memory taken.
func (d *Device) Reclaim() error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	return d.backend.OutsideCapture(d.reclaim)
}

// Discard frees b, if nothing has yet, with no wait for the work that uses it.
func Discard(b *view.Buffer) {
	a := allocationOf(b)
	a.freed.Store(true)
	a.freeInBackground()
}

// Excuse gives the error for uses of b once it is freed.
func Excuse(b *view.Buffer, why error) { allocationOf(b).excuse.Store(&why) }

// Check returns the error that a launch on d would give for an array in b.
func (d *Device) Check(b *view.Buffer) error { return allocationOf(b).usableOn(d) }

// Load compiles and loads k, as its first launch would.
func (d *Device) Load(k tile.Kernel) error {
	if _, ok := k.(Call); ok {
		return nil
	}
	l, err := d.enterWith(k)
	if err != nil {
		return err
	}
	defer d.leaveWith(&l)
	return d.prepare(&l, func() {})
}

// Lend lets another library use buffers, on streams of its own, from d's next Sync until takeBack.
// Their memory outlasts Free; if it is still lent when d closes, it outlasts that too.
func (d *Device) Lend(buffers ...*view.Buffer) (takeBack func(), err error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	err = d.Main().using(buffers, func() error {
		for _, b := range buffers {
			allocationOf(b).holds.Add(1)
		}
		return nil
	})
	return func() {
		if d.enter() == nil {
			defer d.leave()
			for _, b := range buffers {
				allocationOf(b).drop()
			}
		}
	}, err
}

// MayWait reports whether the work that no Sync has seen end has a kernel that may be waiting for another.
func (s *Stream) MayWait() bool {
	if !s.mu.TryLock() {
		return true // whoever has it may be waiting for that kernel
	}
	defer s.mu.Unlock()
	waits := func(o origin) bool { return o.kernel != nil && o.effects.Waits }
	for in := range s.log.graphs {
		if slices.ContainsFunc(in.origins, waits) {
			return true
		}
	}
	return slices.ContainsFunc(s.log.commands, waits)
}
