package peer

import (
	"sync/atomic"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// launchesOf passes through scratch what an exchange cannot take: an array that is
// not contiguous, or one that overlaps the other and is not simply in place.
func (m *mail) launchesOf(c *call) (kernels []tile.Kernel, err error) {
	box := m.mailbox
	box.flags.rank, box.flags.timeout = m.rank, int64(m.timeout)
	if c.empty() {
		return m.appendAudited(nil, barrier{box, c.hash()}), nil
	}
	dst, src, r := c.dst, c.src, m.routeOf(c)
	if !src.contiguous() || dst.contiguous() && overlaps(dst, src) && !r.inPlace(dst, src) {
		if src, err = m.srcScratch.like(m.device, src); err != nil {
			return nil, err
		}
		kernels = append(kernels, mover(src, c.src))
	}
	if c.inPlace() {
		dst = src
	} else if !dst.contiguous() {
		if dst, err = m.dstScratch.like(m.device, dst); err != nil {
			return nil, err
		}
	}
	p, number := m.planFor(c, r, dst, src)
	kernels = m.appendAudited(kernels, number.exchange(box, p, dst.flat(number.size), src.flat(number.size), m.onCPU()))
	if dst.Buffer != c.dst.Buffer {
		kernels = append(kernels, mover(c.dst, dst))
	}
	return kernels, nil
}

func (m *mail) appendAudited(kernels []tile.Kernel, collective tile.Kernel) []tile.Kernel {
	if m.audit == nil {
		return append(kernels, collective)
	}
	return append(kernels, collective, m.audit)
}

// overlaps takes contiguous arrays.
func overlaps(a, b operand) bool {
	distance := int(a.address() - b.address())
	return -a.bytes() < distance && distance < b.bytes()
}

// scratch is kept from call to call, since a Free behind a kernel that waits would hold up one more of the GPU's hardware queues.
type scratch struct{ buffer atomic.Pointer[view.Buffer] }

// bytes leaves room to grow. What is outgrown is collected, once no graph has it.
func (s *scratch) bytes(d *gotile.Device, n int) (tile.Array[byte], error) {
	b := s.buffer.Load()
	if b == nil || b.Bytes < n {
		a, err := gotile.Empty[byte](d, n+n/4)
		if err != nil {
			return a, err
		}
		b = bufferOf(a)
		s.buffer.Store(b)
	}
	return engine.ArrayOf[byte](flat(b, 0, n, 1)), nil
}

func (s *scratch) like(d *gotile.Device, o operand) (operand, error) {
	a, err := s.bytes(d, o.bytes())
	return o.packedIn(bufferOf(a)), err
}
