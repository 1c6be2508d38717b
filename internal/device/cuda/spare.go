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

// stockStreams is for a GPU whose kernels will wait for each other. Now and then the
// driver makes a stream only once the GPU is idle, which they would keep it from being.
func (g *gpu) stockStreams() error {
	const stock = 64
	for range stock {
		stream, err := g.takeStream()
		if err != nil {
			return err
		}
		defer g.putStream(stream)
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
