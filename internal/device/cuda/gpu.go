// Package cuda is the device that is an NVIDIA GPU. It alone touches the
// driver, which it loads at run time.
//
// driver.go lists the driver's functions, and context.go calls them on a thread
// that has the GPU's context. The rest is a file for each kind of thing that the
// driver has: gpu, memory, module, stream, graph and so on. quiet.go and annex.go
// keep the calls that wait for the whole GPU from deadlocking it. Constants and
// structs of cuda.h are declared where they are used.
package cuda

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// gpu is what all Devices on one card share. It lasts as long as the process,
// and works in the card's primary context, as other CUDA libraries do.
type gpu struct {
	home // the primary context
	card Card
	info device.Info
	pool uintptr // 0 where the system has no stream-ordered allocator

	quiet   quiet
	urgent  urgent
	staging staging
	alarms  pinnedPieces
	parcels pinnedPieces

	mu           sync.Mutex
	spareStreams []uintptr
	streams      map[*stream]bool
	modules      map[moduleKey]*Module
	annexes      int
}

var gpus struct {
	sync.Mutex
	byOrdinal map[int]*gpu
}

// Device implements device.Device.
type Device struct {
	*gpu
	target string

	mu     sync.Mutex
	loaded map[*Module]int // how many times
}

// Count returns the number of GPUs, which is 0 without a working driver.
func Count() int {
	count, _ := loadDriver()
	return count
}

// Open opens a GPU, for the code of a target that it can run.
func Open(card Card, target string) (_ *Device, err error) {
	gpus.Lock()
	defer gpus.Unlock()
	g := gpus.byOrdinal[card.Ordinal]
	if g == nil {
		if g, err = newGPU(card); err != nil {
			return nil, err
		}
		if gpus.byOrdinal == nil {
			gpus.byOrdinal = map[int]*gpu{}
		}
		gpus.byOrdinal[card.Ordinal] = g
	}
	return &Device{gpu: g, target: target, loaded: map[*Module]int{}}, nil
}

func newGPU(card Card) (*gpu, error) {
	g := &gpu{card: card, streams: map[*stream]bool{}, modules: map[moduleKey]*Module{}}
	g.alarms.bytes, g.parcels.bytes = alarmBytes, parcelBytes
	if err := cuDeviceTotalMem.call(uintptr(unsafe.Pointer(&g.info.Memory)), card.handle); err != nil {
		return nil, brokenDriver(err)
	}
	g.info.Name, g.info.Multiprocessors = card.Name, card.attribute(attrMultiprocessors)
	if err := cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&g.context)), card.handle); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", g.info.Name, err)
	}
	return g, g.OutsideCapture(func() error { // another library may be capturing
		if g.card.attribute(attrMemoryPools) == 0 || g.createPool() != nil { // a virtual GPU, or ulimit, may refuse one all the same
			g.pool = 0
		}
		// Pinning may hold up the GPU's other work, so the first pieces are made before there is any.
		return errors.Join(g.alarms.grow(g), g.parcels.grow(g), g.urgent.open(g))
	})
}

// poolProps is CUmemPoolProps.
type poolProps struct {
	allocType, handleTypes, locationType, locationID int32
	_                                                [9]uint64
}

// createPool makes a pool of gotile's own, since the default one's settings are everyone's.
func (g *gpu) createPool() error {
	const pinned, onDevice, allowInternalDependencies, releaseThreshold = 1, 1, 3, 4
	props := poolProps{allocType: pinned, locationType: onDevice, locationID: int32(g.card.Ordinal)}
	if err := g.call(cuMemPoolCreate, uintptr(unsafe.Pointer(&g.pool)), uintptr(unsafe.Pointer(&props))); err != nil {
		return err
	}
	// A hidden wait for another stream could deadlock kernels that wait for each other.
	keep, no := uint64(math.MaxUint64), int32(0)
	tryIt := func(stream uintptr) error {
		var address uint64
		if err := cuMemAllocFromPoolAsync.call(uintptr(unsafe.Pointer(&address)), 1, g.pool, stream); err != nil {
			return err
		}
		return cuMemFreeAsync.call(uintptr(address), stream)
	}
	return errors.Join(
		g.call(cuMemPoolSetAttribute, g.pool, releaseThreshold, uintptr(unsafe.Pointer(&keep))),
		g.call(cuMemPoolSetAttribute, g.pool, allowInternalDependencies, uintptr(unsafe.Pointer(&no))),
		g.onSpareStream(tryIt))
}

func (d *Device) Info() device.Info {
	info := d.info
	info.Target = d.target
	return info
}

// Wait returns when all work on the GPU is done, that of other libraries too.
func (g *gpu) Wait() error { return g.call(cuCtxSynchronize) }

func (d *Device) Close() error {
	d.mu.Lock()
	for m, times := range d.loaded {
		d.dropModule(m, times)
	}
	clear(d.loaded)
	d.mu.Unlock()
	d.tidy()
	return nil
}
