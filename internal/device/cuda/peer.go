package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

var (
	cuDeviceGetP2PAttribute = need("cuDeviceGetP2PAttribute")
	cuDeviceGetUuid         = need("cuDeviceGetUuid_v2")
)

// Unreachable is why the kernels of one GPU cannot share the memory of another.
type Unreachable string

func (u Unreachable) Error() string { return string(u) }

// A path is what one GPU can do to the memory of another. Over PCIe it has no atomics, and often no access.
type path struct{ access, atomics bool }

func (p path) check() error {
	if !p.access {
		return Unreachable("the GPUs have no peer access")
	} else if !p.atomics {
		return Unreachable("the GPUs have no native peer atomics, which tile.System needs")
	}
	return nil
}

// pathTo asks the driver about a GPU that this process sees.
func (g *gpu) pathTo(ordinal int) (path, error) {
	const accessSupported, nativeAtomicSupported = 2, 3 // CUdevice_P2PAttribute
	if ordinal == g.card.Ordinal {
		return path{true, true}, nil
	}
	to, err := cardAt(ordinal)
	var access, atomics int32
	err = cmp.Or(err,
		cuDeviceGetP2PAttribute.call(uintptr(unsafe.Pointer(&access)), accessSupported, g.card.handle, to),
		cuDeviceGetP2PAttribute.call(uintptr(unsafe.Pointer(&atomics)), nativeAtomicSupported, g.card.handle, to))
	return path{access != 0, atomics != 0}, err
}

// nativeAtomics reports whether g's atomics are atomic in the memory of the GPU with the given ordinal.
func (g *gpu) nativeAtomics(owner int) (bool, error) {
	p, err := g.pathTo(owner)
	return p.atomics, err
}

// cardAt returns a CUdevice.
func cardAt(ordinal int) (uintptr, error) {
	var card int32
	err := cuDeviceGet.call(uintptr(unsafe.Pointer(&card)), uintptr(ordinal))
	return uintptr(card), err
}

func uuidAt(ordinal int) (string, error) {
	var id [16]byte
	card, err := cardAt(ordinal)
	if err == nil {
		err = cuDeviceGetUuid.call(uintptr(unsafe.Pointer(&id)), card)
	}
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), err
}

// UUID names g for other processes, which may number the GPUs otherwise.
func (g *gpu) UUID() (string, error) { return uuidAt(g.card.Ordinal) }

// CanImport says why g's kernels cannot share what another process exports from a GPU, or is nil.
func (g *gpu) CanImport(uuid string) error {
	const fileDescriptorsSupported = 103 // CUdevice_attribute
	if g.card.attribute(fileDescriptorsSupported) == 0 {
		return Unreachable("the driver cannot share this GPU's memory between processes")
	}
	p, err := g.pathToUUID(uuid)
	return cmp.Or(err, p.check())
}

func (g *gpu) pathToUUID(uuid string) (path, error) {
	for ordinal := range Count() {
		if seen, err := uuidAt(ordinal); err != nil {
			return path{}, err
		} else if seen == uuid {
			return g.pathTo(ordinal)
		}
	}
	own, err := g.UUID()
	if err != nil {
		return path{}, err
	}
	p, err := hiddenPath(own, uuid)
	if err != nil {
		return p, fmt.Errorf("%s is hidden from this process (%w): let every rank see all GPUs", uuid, err)
	}
	return p, nil
}

// Reach's error is an Unreachable if the hardware is why.
func (g *gpu) Reach(peer device.Device) error {
	const errTooManyPeers = 711
	other, ok := peer.(*Device)
	if !ok {
		return errors.New("peers must be devices of one kind")
	} else if other.gpu == g {
		return nil
	}
	if p, err := g.pathTo(other.card.Ordinal); err != nil || p.check() != nil {
		return cmp.Or(err, p.check())
	}
	switch err := g.call(cuCtxEnablePeerAccess, other.context, 0); {
	case isCode(err, errTooManyPeers):
		return Unreachable("the GPUs have as many peers as they can")
	case err != nil && !isCode(err, errPeerAlreadyEnabled):
		return fmt.Errorf("GPU %d cannot reach the memory of GPU %d: %w", g.card.Ordinal, other.card.Ordinal, err)
	}
	return nil
}

func (g *gpu) AllocShared(bytes int) (device.Memory, error) {
	m := device.Memory{Bytes: bytes, Origin: device.Shared}
	if err := g.call(cuMemAlloc, uintptr(unsafe.Pointer(&m.Address)), padded(bytes)); err != nil {
		return m, err
	}
	err := g.zero(m)
	if err != nil {
		g.releaseShared(m)
	}
	return m, err
}

// zero returns when m is zeroed.
func (g *gpu) zero(m device.Memory) error {
	return g.onSpareStream(func(stream uintptr) error {
		return cuMemsetD8Async.call(uintptr(m.Address), 0, padded(m.Bytes), stream)
	})
}

// releaseShared gives up Shared or Imported memory.
func (g *gpu) releaseShared(m device.Memory) error {
	if length, mapped := mappings.LoadAndDelete(m.Address); mapped {
		return g.unmap(m.Address, length.(uintptr))
	}
	return g.call(cuMemFree, uintptr(m.Address))
}
