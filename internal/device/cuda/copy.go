package cuda

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// One core cannot feed the bus from pageable memory, so a large copy goes in
// chunks over several lanes, each with a core and a pinned buffer.
const (
	chunkBytes = 8 << 20
	mostLanes  = 12
)

// A lane is a stream for copies that the host waits for.
type lane struct {
	stream  uintptr
	staging []byte // made when first needed
}

// onLane calls queue in g's context, and waits for what it queued.
func (g *gpu) onLane(queue func(l *lane) error) error {
	defer g.enter().leave()
	l := new(lane)
	g.mu.Lock()
	if n := len(g.lanes); n > 0 {
		l, g.lanes = g.lanes[n-1], g.lanes[:n-1]
	}
	g.mu.Unlock()
	if l.stream == 0 {
		if err := cuStreamCreate.call(uintptr(unsafe.Pointer(&l.stream)), nonBlocking); err != nil {
			return err
		}
	}
	err := errors.Join(queue(l), cuStreamSynchronize.call(l.stream))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lanes = append(g.lanes, l)
	return err
}

func (g *gpu) Copy(c *device.Copy) error {
	defer runtime.KeepAlive(c)
	if c.Width != 0 && c.Width != len(c.Host) {
		return g.onLane(func(l *lane) error { return copyRows(c, l.stream) })
	}
	lanes := min(mostLanes, runtime.GOMAXPROCS(0), len(c.Host)/chunkBytes)
	if lanes < 2 {
		return g.onLane(func(l *lane) error { return copyRun(c.Host, c.Device.Address, c.ToHost, l.stream) })
	}
	var taken atomic.Int64
	var all sync.WaitGroup
	errs := make([]error, lanes)
	for i := range errs {
		all.Go(func() { errs[i] = g.onLane(func(l *lane) error { return g.copyChunks(c, l, &taken) }) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func (g *gpu) copyChunks(c *device.Copy, l *lane, taken *atomic.Int64) (err error) {
	if l.staging == nil {
		if l.staging, err = g.allocPinned(chunkBytes); err != nil {
			return err
		}
	}
	for {
		start := int(taken.Add(chunkBytes) - chunkBytes)
		if start >= len(c.Host) {
			return nil
		}
		chunk := c.Host[start:min(start+chunkBytes, len(c.Host))]
		if !c.ToHost {
			copy(l.staging, chunk)
		}
		if err := errors.Join(copyRun(l.staging[:len(chunk)], c.Device.Address+uint64(start), c.ToHost, l.stream), cuStreamSynchronize.call(l.stream)); err != nil {
			return err
		}
		if c.ToHost {
			copy(chunk, l.staging)
		}
	}
}

func copyRun(host []byte, address uint64, toHost bool, stream uintptr) error {
	if toHost {
		return cuMemcpyDtoHAsync.call(uintptr(unsafe.Pointer(&host[0])), uintptr(address), uintptr(len(host)), stream)
	}
	return cuMemcpyHtoDAsync.call(uintptr(address), uintptr(unsafe.Pointer(&host[0])), uintptr(len(host)), stream)
}

// rows is CUDA_MEMCPY2D.
type rows struct {
	from, to      rowsEnd
	width, height int
}

type rowsEnd struct {
	x, y    int
	kind    uint32
	host    *byte
	address uint64
	array   uintptr
	pitch   int
}

func copyRows(c *device.Copy, stream uintptr) error {
	height := len(c.Host) / c.Width
	if c.Pitch < c.Width || c.Pitch > math.MaxInt32 { // the driver takes no such pitch
		for row := range height {
			if err := copyRun(c.Host[row*c.Width:][:c.Width], c.Device.Address+uint64(row*c.Pitch), c.ToHost, stream); err != nil {
				return err
			}
		}
		return nil
	}
	const onHost, onDevice = 1, 2
	r := rows{
		from:  rowsEnd{kind: onHost, host: &c.Host[0], pitch: c.Width},
		to:    rowsEnd{kind: onDevice, address: c.Device.Address, pitch: c.Pitch},
		width: c.Width, height: height,
	}
	if c.ToHost {
		r.from, r.to = r.to, r.from
	}
	return cuMemcpy2DAsync.call(uintptr(unsafe.Pointer(&r)), stream)
}
