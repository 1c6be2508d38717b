package cuda

import (
	"errors"
	"unsafe"
)

// takeStream returns an idle stream that nothing else uses.
func (g *gpu) takeStream() (stream uintptr, err error) {
	g.mu.Lock()
	if n := len(g.spareStreams); n > 0 {
		stream, g.spareStreams = g.spareStreams[n-1], g.spareStreams[:n-1]
	}
	g.mu.Unlock()
	if stream == 0 {
		err = g.call(cuStreamCreate, uintptr(unsafe.Pointer(&stream)), nonBlocking)
	}
	return stream, err
}

func (g *gpu) putStream(stream uintptr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spareStreams = append(g.spareStreams, stream)
}

// ReserveStreams is for a GPU whose kernels will wait for each other. A stream or a graph takes a place in a
// table of the driver's, which grows only once the GPU is idle, and keeps its size. So this grows it now.
func (g *gpu) ReserveStreams() error {
	const places = 512
	for range places {
		var stream uintptr
		if err := g.call(cuStreamCreate, uintptr(unsafe.Pointer(&stream)), nonBlocking); err != nil {
			return err
		}
		defer g.call(cuStreamDestroy, stream)
	}
	return nil
}

// onSpareStream calls queue in g's context with a stream that nothing else uses, and waits for what it queued.
func (g *gpu) onSpareStream(queue func(stream uintptr) error) error {
	return g.OutsideCapture(func() error {
		stream, err := g.takeStream()
		if err != nil {
			return err
		}
		defer g.putStream(stream)
		return errors.Join(queue(stream), cuStreamSynchronize.call(stream))
	})
}
