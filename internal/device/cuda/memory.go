package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
)

// padded is what is really allocated: the driver has no empty allocations.
func padded(bytes int) uintptr { return uintptr(max(bytes, 1)) }

func (s *stream) Alloc(bytes int, zero bool) (m device.Memory, err error) {
	m.Bytes = bytes
	if int64(bytes) > s.info.Memory {
		return m, device.ErrOutOfMemory
	} else if s.pool != 0 {
		err = s.call(cuMemAllocFromPoolAsync, uintptr(unsafe.Pointer(&m.Address)), padded(bytes), s.pool, s.handle)
	} else {
		err = s.call(cuMemAlloc, uintptr(unsafe.Pointer(&m.Address)), padded(bytes))
	}
	if err == nil && zero && bytes > 0 {
		if err = s.Do((*device.Zero)(&m)); err != nil {
			s.Free(m)
		}
	}
	return m, err
}

func (s *stream) Free(m device.Memory) error {
	if s.pool != 0 {
		return s.call(cuMemFreeAsync, uintptr(m.Address), s.handle)
	}
	s.later(func() { cuMemFree.call(uintptr(m.Address)) }) // by when s is idle
	return nil
}

func (g *gpu) Trim() error {
	if g.pool != 0 {
		g.later(func() { cuMemPoolTrimTo.call(g.pool, 0) })
	}
	g.tidy()
	return nil
}

// Wrap makes sure that the driver knows both ends of the range, since a kernel
// that touches an unknown address takes the whole context down.
func (g *gpu) Wrap(p unsafe.Pointer, bytes int) (device.Memory, error) {
	const devicePointer = 3 // CUpointer_attribute; it fails where this context has no access
	m := device.Memory{Address: uint64(uintptr(p)), Bytes: bytes, Origin: device.Foreign}
	if bytes == 0 {
		return m, nil
	}
	for _, address := range []uint64{m.Address, m.Address + uint64(bytes) - 1} {
		var seen uint64
		if err := g.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&seen)), devicePointer, uintptr(address)); err != nil {
			return m, fmt.Errorf("GPU %d cannot reach address %#x: %w", g.card.Ordinal, address, err)
		}
	}
	return m, nil
}

// Pin registers Go memory, which does not move, so that a slice of it stays valid whatever is closed.
func (g *gpu) Pin(bytes int) (device.Memory, error) {
	const portable = 1
	page := os.Getpagesize()
	pages := abi.AlignUp(max(bytes, 1), page)
	data, err := device.TryAligned(pages, page)
	if err != nil {
		return device.Memory{}, err
	}
	data = data[:bytes]
	m := device.Memory{Address: device.AddressOf(data), Bytes: bytes, Host: data, Origin: device.Pinned}
	return m, g.call(cuMemHostRegister, uintptr(m.Address), uintptr(pages), portable)
}

func (g *gpu) Release(m device.Memory) error {
	switch m.Origin {
	case device.Shared, device.Imported:
		g.later(func() { g.releaseShared(m) })
	case device.Pinned:
		g.later(func() { cuMemHostUnregister.call(uintptr(unsafe.Pointer(unsafe.SliceData(m.Host)))) })
	case device.File:
		g.later(func() { unmapFile(m) })
	}
	return nil
}

// allocPinned returns host memory of the driver's, which is never freed.
func (g *gpu) allocPinned(bytes int) ([]byte, error) {
	const portable, mapped = 1, 2 // so that the kernels of any context can reach it
	var p *byte
	if err := g.call(cuMemHostAlloc, uintptr(unsafe.Pointer(&p)), uintptr(bytes), portable|mapped); err != nil {
		return nil, err
	}
	return unsafe.Slice(p, bytes), nil
}

// pinnedPieces hands out pinned memory in pieces of one size, cut from large blocks, since pinning is slow.
type pinnedPieces struct {
	bytes int
	mu    sync.Mutex
	spare [][]byte
}

func (p *pinnedPieces) grow(g *gpu) error {
	const atOnce = 64
	block, err := g.allocPinned(atOnce * p.bytes)
	p.spare = slices.AppendSeq(p.spare, slices.Chunk(block, p.bytes))
	return err
}

func (p *pinnedPieces) take(g *gpu) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) == 0 {
		if err := g.OutsideCapture(func() error { return p.grow(g) }); err != nil {
			return nil, err
		}
	}
	piece := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	return piece, nil
}

func (p *pinnedPieces) put(piece []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, piece)
}

// CheckSystemAtomics says why g's system-scope atomics are not atomic at an address in another library's memory, or is nil.
// Updates are those that are neither loads nor stores.
func (g *gpu) CheckSystemAtomics(address uint64, updates bool) error {
	const memoryType, isManaged, deviceOrdinal, onHost = 2, 8, 9, 1 // CUpointer_attribute, CUmemorytype
	q := &struct {
		attributes           [3]uint32
		answers              [3]*int32
		kind, managed, owner int32
	}{attributes: [...]uint32{memoryType, isManaged, deviceOrdinal}}
	q.answers = [...]*int32{&q.kind, &q.managed, &q.owner}
	if err := g.call(cuPointerGetAttributes, 3, uintptr(unsafe.Pointer(&q.attributes)), uintptr(unsafe.Pointer(&q.answers)), uintptr(address)); err != nil {
		return err
	}
	switch {
	case q.managed != 0:
		if g.card.attribute(attrConcurrentManaged) == 0 {
			return errors.New("it is managed memory, which this system cannot share while a kernel runs")
		}
	case q.kind == onHost:
		if updates && g.card.attribute(attrHostAtomics) == 0 {
			return errors.New("it is the host's memory, where this GPU can only load and store atomically")
		}
	case q.kind != 0:
		if native, err := g.nativeAtomics(int(q.owner)); err != nil || !native {
			return cmp.Or(err, fmt.Errorf("it is the memory of GPU %d, where GPU %d has no native atomics", q.owner, g.card.Ordinal))
		}
	}
	return nil
}
