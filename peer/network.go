package peer

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// network is the transport between machines: NCCL, on packed copies of the arrays.
type network struct{ *Group }

func (g network) allGather(dst, src operand) error {
	return g.exchange(dst, src, dst.bytes(), func(in, out *view.Buffer) error {
		return g.link.do(func(c communicator) error { return c.AllGather(in.Address, out.Address, src.bytes()) })
	})
}

func (g network) allToAll(dst, src operand) error {
	return g.exchange(dst, src, dst.bytes(), func(in, out *view.Buffer) error {
		return g.link.do(func(c communicator) error { return c.AllToAll(in.Address, out.Address, src.bytes()/g.size) })
	})
}

func (g network) allReduce(a operand) error {
	adder, bytes := adderOf(a.elem), a.bytes()
	if adder.nccl != 0 {
		return g.exchange(a, a, bytes, func(in, out *view.Buffer) error {
			return g.link.do(func(c communicator) error { return c.AllReduce(in.Address, out.Address, a.Len(), adder.nccl) })
		})
	}
	return g.exchange(a, a, g.size*bytes, func(in, out *view.Buffer) error {
		if err := g.link.do(func(c communicator) error { return c.AllGather(in.Address, out.Address, bytes) }); err != nil {
			return err
		}
		terms := make([]view.View, g.size)
		for rank := range terms {
			terms[rank] = flat(in, rank*bytes, bytes, int(a.elem.Size()))
		}
		return g.device.Launch(adder.kernel(terms))
	})
}

// exchange packs src into out, has fill fill in, and unpacks the start of that into dst.
func (g network) exchange(dst, src operand, inBytes int, fill func(in, out *view.Buffer) error) error {
	return lend(g.device, inBytes, src.bytes(), func(inArray, outArray tile.Array[byte]) error {
		in, out := engine.ViewOf(inArray).Buffer, engine.ViewOf(outArray).Buffer
		if err := g.pack(out, src); err != nil {
			return err
		} else if err := fill(in, out); err != nil {
			return err
		} else if err := g.unpack(dst, 0, in); err != nil {
			return err
		}
		return g.device.Sync()
	})
}

// lend calls f with two arrays that NCCL may use on d's queue.
func lend(d *gotile.Device, inBytes, outBytes int, f func(in, out tile.Array[byte]) error) error {
	var arrays [2]tile.Array[byte]
	for i, bytes := range []int{inBytes, outBytes} {
		a, err := gotile.Empty[byte](d, bytes)
		if err != nil {
			return err
		}
		defer gotile.Free(a)
		if err := (*engine.Device)(d).Claim(engine.ViewOf(a).Buffer); err != nil {
			return err
		}
		arrays[i] = a
	}
	return f(arrays[0], arrays[1])
}
