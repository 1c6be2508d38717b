package cuda

import (
	"errors"
	"os"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
)

// Processes share memory as a file, which each of them maps. The driver counts the mappings, and
// frees the memory after the last, so they may unmap, exit or die in any order. With the handles of
// cuIpcGetMemHandle it is undefined for the owner to go first, which a rank that dies cannot help.

var (
	cuMemGetAllocationGranularity  = need("cuMemGetAllocationGranularity")
	cuMemCreate                    = need("cuMemCreate")
	cuMemRelease                   = need("cuMemRelease")
	cuMemExportToShareableHandle   = need("cuMemExportToShareableHandle")
	cuMemImportFromShareableHandle = need("cuMemImportFromShareableHandle")
	cuMemAddressReserve            = need("cuMemAddressReserve")
	cuMemAddressFree               = need("cuMemAddressFree")
	cuMemMap                       = need("cuMemMap")
	cuMemUnmap                     = need("cuMemUnmap")
	cuMemSetAccess                 = need("cuMemSetAccess")
)

// fileDescriptor is a CUmemAllocationHandleType.
const fileDescriptor = 1

// location is CUmemLocation.
type location struct{ kind, id int32 }

func (g *gpu) location() location {
	const onDevice = 1
	return location{onDevice, int32(g.card.Ordinal)}
}

// allocationProps is CUmemAllocationProp.
type allocationProps struct {
	kind, handleTypes int32
	location          location
	_                 [2]uint64
}

// accessDesc is CUmemAccessDesc.
type accessDesc struct {
	location location
	flags    int32
}

// mappings has the length of each, by address.
var mappings sync.Map

// exportable describes memory of g that holds the given bytes and can be exported, and gives its length.
func (g *gpu) exportable(bytes int) (props *allocationProps, length uintptr, err error) {
	const pinned, least = 1, 0
	props = &allocationProps{kind: pinned, handleTypes: fileDescriptor, location: g.location()}
	var granule int
	err = g.call(cuMemGetAllocationGranularity, uintptr(unsafe.Pointer(&granule)), uintptr(unsafe.Pointer(props)), least)
	return props, uintptr(abi.AlignUp(max(bytes, 1), granule)), err
}

// AllocExported returns zeroed memory, and a file by which other processes Import it. The caller closes that.
func (g *gpu) AllocExported(bytes int) (m device.Memory, f *os.File, err error) {
	if int64(bytes) > g.info.Memory {
		return m, nil, device.ErrOutOfMemory
	}
	props, length, err := g.exportable(bytes)
	if err != nil {
		return m, nil, err
	}
	var handle uintptr
	if err := g.call(cuMemCreate, uintptr(unsafe.Pointer(&handle)), length, uintptr(unsafe.Pointer(props)), 0); err != nil {
		return m, nil, err
	}
	defer g.call(cuMemRelease, handle) // the mapping keeps the memory
	m = device.Memory{Bytes: bytes, Origin: device.Shared}
	if m.Address, err = g.mapHandle(handle, length); err != nil {
		return m, nil, err
	}
	var fd int32
	if err = g.zero(m); err == nil {
		err = g.call(cuMemExportToShareableHandle, uintptr(unsafe.Pointer(&fd)), handle, fileDescriptor, 0)
	}
	if err != nil {
		g.releaseShared(m)
		return m, nil, err
	}
	return m, os.NewFile(uintptr(fd), "GPU memory"), nil
}

// Import maps what another process has exported. The mapping outlasts f, and that process.
func (g *gpu) Import(f *os.File, bytes int) (m device.Memory, err error) {
	_, length, err := g.exportable(bytes)
	if err != nil {
		return m, err
	}
	var handle uintptr
	if err := g.call(cuMemImportFromShareableHandle, uintptr(unsafe.Pointer(&handle)), f.Fd(), fileDescriptor); err != nil {
		return m, err
	}
	defer g.call(cuMemRelease, handle)
	m = device.Memory{Bytes: bytes, Origin: device.Imported}
	m.Address, err = g.mapHandle(handle, length)
	return m, err
}

func (g *gpu) mapHandle(handle, length uintptr) (address uint64, err error) {
	const readWrite = 3
	if err := g.call(cuMemAddressReserve, uintptr(unsafe.Pointer(&address)), length, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := g.call(cuMemMap, uintptr(address), length, 0, handle, 0); err != nil {
		g.call(cuMemAddressFree, uintptr(address), length)
		return 0, err
	}
	access := accessDesc{g.location(), readWrite}
	if err := g.call(cuMemSetAccess, uintptr(address), length, uintptr(unsafe.Pointer(&access)), 1); err != nil {
		g.unmap(address, length)
		return 0, err
	}
	mappings.Store(address, length)
	return address, nil
}

func (g *gpu) unmap(address uint64, length uintptr) error {
	return errors.Join(g.call(cuMemUnmap, uintptr(address), length), g.call(cuMemAddressFree, uintptr(address), length))
}

// MapFile serves ranks whose GPUs cannot reach each other.
func (g *gpu) MapFile(f *os.File, bytes int) (device.Memory, error) {
	const portable, mapped, devicePointer = 1, 2, 3 // flags of cuMemHostRegister, and a CUpointer_attribute
	m, err := device.MapFile(f, bytes)
	if err != nil {
		return m, err
	}
	onHost := uintptr(m.Address)
	if err := g.call(cuMemHostRegister, onHost, uintptr(bytes), portable|mapped); err != nil {
		device.UnmapFile(m)
		return m, err
	}
	if err = g.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&m.Address)), devicePointer, onHost); err != nil {
		g.Release(m)
	}
	return m, err
}

// unmapFile needs a quiet GPU.
func unmapFile(m device.Memory) {
	cuMemHostUnregister.call(uintptr(device.AddressOf(m.Host)))
	device.UnmapFile(m)
}
