// Package cuda is the device that is an NVIDIA GPU. It alone touches the
// driver, which it loads at run time.
//
// driver.go lists the driver's functions, and context.go calls them on a thread
// that has the GPU's context. The rest is a file for each kind of thing that the
// driver has: gpu, memory, module, stream, graph and so on. Constants and structs
// of cuda.h are declared where they are used.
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
	ordinal int
	info    device.Info
	context uintptr
	pool    uintptr // 0 where the system has no stream-ordered allocator

	staging staging

	mu           sync.Mutex
	spareStreams []uintptr
	mailboxes    [][]byte
}

var gpus struct {
	sync.Mutex
	byOrdinal map[int]*gpu
}

// Device implements device.Device.
type Device struct {
	*gpu
	target string

	mu      sync.Mutex
	modules []uintptr
}

// Count returns the number of GPUs, which is 0 without a working driver.
func Count() int {
	count, _ := loadDriver()
	return count
}

// Open opens a GPU. An empty target is the one that suits it.
func Open(ordinal int, target string) (*Device, error) {
	count, err := loadDriver()
	if err != nil {
		return nil, err
	}
	if ordinal >= count {
		return nil, fmt.Errorf("there is no GPU %d: the driver sees %d, counted from 0", ordinal, count)
	}
	gpus.Lock()
	defer gpus.Unlock()
	g := gpus.byOrdinal[ordinal]
	if g == nil {
		if g, err = newGPU(ordinal); err != nil {
			return nil, err
		}
		if gpus.byOrdinal == nil {
			gpus.byOrdinal = map[int]*gpu{}
		}
		gpus.byOrdinal[ordinal] = g
	}
	if target == "" {
		target = g.info.Target
	} else if target != "sm_80" && target != g.info.Target {
		return nil, fmt.Errorf("%s cannot run %s code: use sm_80", g.info.Name, target)
	}
	return &Device{gpu: g, target: target}, nil
}

// Values of CUdevice_attribute.
const (
	attrMultiprocessors = 16
	attrMajor           = 75
	attrMinor           = 76
	attrMemoryPools     = 115
)

func newGPU(ordinal int) (*gpu, error) {
	var card, multiprocessors, major, minor, pools int32
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&card)), uintptr(ordinal)); err != nil {
		return nil, err
	}
	attribute := func(value *int32, which uintptr) error {
		return cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(value)), which, uintptr(card))
	}
	g := &gpu{ordinal: ordinal}
	var name [256]byte
	if err := errors.Join(
		cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(card)),
		cuDeviceTotalMem.call(uintptr(unsafe.Pointer(&g.info.Memory)), uintptr(card)),
		attribute(&multiprocessors, attrMultiprocessors), attribute(&major, attrMajor), attribute(&minor, attrMinor),
		attribute(&pools, attrMemoryPools),
	); err != nil {
		return nil, brokenDriver(err)
	}
	g.info.Name, g.info.Multiprocessors, g.info.Target = goString(&name[0]), int(multiprocessors), "sm_80"
	if major < 8 {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and gotile needs 8.0 or later; set GOTILE_DEVICE=cpu to go without it", g.info.Name, major, minor)
	} else if major == 9 && minor == 0 {
		g.info.Target = "sm_90a"
	}
	if err := cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&g.context)), uintptr(card)); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", g.info.Name, err)
	}
	if pools != 0 {
		return g, g.OutsideCapture(g.createPool) // another library may be capturing
	}
	return g, nil
}

// poolProps is CUmemPoolProps.
type poolProps struct {
	allocType, handleTypes, locationType, locationID int32
	_                                                [9]uint64
}

// createPool makes a pool of gotile's own, since the default one's settings are everyone's.
func (g *gpu) createPool() error {
	const pinned, onDevice, allowInternalDependencies, releaseThreshold = 1, 1, 3, 4
	props := poolProps{allocType: pinned, locationType: onDevice, locationID: int32(g.ordinal)}
	if err := g.call(cuMemPoolCreate, uintptr(unsafe.Pointer(&g.pool)), uintptr(unsafe.Pointer(&props))); err != nil {
		return err
	}
	// A hidden wait for another stream could deadlock kernels that wait for each other.
	keep, no := uint64(math.MaxUint64), int32(0)
	return errors.Join(
		g.call(cuMemPoolSetAttribute, g.pool, releaseThreshold, uintptr(unsafe.Pointer(&keep))),
		g.call(cuMemPoolSetAttribute, g.pool, allowInternalDependencies, uintptr(unsafe.Pointer(&no))))
}

func (d *Device) Info() device.Info {
	info := d.info
	info.Target = d.target
	return info
}

func (d *Device) Close() (err error) {
	for _, m := range d.modules {
		err = errors.Join(err, d.call(cuModuleUnload, m))
	}
	return err
}
