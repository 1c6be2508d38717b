package cuda

import (
	"math"
	"runtime"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

func (g *gpu) Copy(c *device.Copy) error {
	defer runtime.KeepAlive(c)
	switch {
	case c.Width != 0 && c.Width != len(c.Host):
		return g.onSpareStream(func(stream uintptr) error { return copyRows(c, stream) })
	case len(c.Host) >= leastStaged && runtime.GOMAXPROCS(0) > 1:
		return g.copyStaged(c)
	}
	return g.onSpareStream(func(stream uintptr) error { return copyRun(c.Host, c.Device.Address, c.ToHost, stream) })
}

// copyRun queues a copy of contiguous bytes.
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
