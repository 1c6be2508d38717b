package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/device"
)

// The bus reaches only pinned memory, and one core cannot copy between that and a Go slice
// as fast as the bus goes. So a large copy is shared out in chunks among several goroutines.
// Each has two pinned buffers, and works on one while the bus works on the other.
const (
	leastStaged = 16 << 20 // a smaller copy is left to the driver
	chunkBytes  = 2 << 20  // smaller chunks measured slower
	mostCopiers = 14
)

// staging holds each copier's two buffers, made when first needed. One copy at a time
// has them all, which bounds the pinned memory however many goroutines copy.
type staging struct {
	sync.Mutex
	buffers [mostCopiers][]byte
}

func (g *gpu) copyStaged(c *device.Copy) error {
	g.staging.Lock()
	defer g.staging.Unlock()
	var taken atomic.Int64
	var copiers sync.WaitGroup
	errs := make([]error, min(mostCopiers, runtime.GOMAXPROCS(0), len(c.Host)/chunkBytes))
	for i := range errs {
		copiers.Go(func() { errs[i] = g.runCopier(c, &g.staging.buffers[i], &taken) })
	}
	copiers.Wait()
	return cmp.Or(errs...)
}

// runCopier copies chunks of c until all its bytes are taken.
func (g *gpu) runCopier(c *device.Copy, pinned *[]byte, taken *atomic.Int64) (err error) {
	if *pinned == nil {
		if *pinned, err = g.allocPinned(2 * chunkBytes); err != nil {
			return err
		}
	}
	return g.onSpareStream(func(first uintptr) error {
		return g.onSpareStream(func(second uintptr) error {
			this, other := &slot{stream: first, pinned: (*pinned)[:chunkBytes]}, &slot{stream: second, pinned: (*pinned)[chunkBytes:]}
			for ; ; this, other = other, this {
				if err := this.finish(); err != nil {
					return err
				}
				offset := int(taken.Add(chunkBytes) - chunkBytes)
				if offset >= len(c.Host) {
					return other.finish()
				} else if err := this.start(c, offset); err != nil {
					return err
				}
			}
		})
	})
}

// A slot carries one chunk at a time across the bus.
type slot struct {
	stream uintptr
	pinned []byte
	to     []byte // where the chunk goes that is on its way to the host, if one is
}

func (s *slot) start(c *device.Copy, offset int) error {
	chunk := c.Host[offset:min(offset+chunkBytes, len(c.Host))]
	if c.ToHost {
		s.to = chunk
	} else {
		copy(s.pinned, chunk)
	}
	return copyRun(s.pinned[:len(chunk)], c.Device.Address+uint64(offset), c.ToHost, s.stream)
}

// finish waits for the chunk that was last started, if any.
func (s *slot) finish() error {
	if err := cuStreamSynchronize.call(s.stream); err != nil {
		return err
	}
	copy(s.to, s.pinned)
	s.to = nil
	return nil
}
