package peer

import (
	"fmt"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
)

// network is the transport between machines: NCCL, on packed copies of the arrays.
type network struct{ *Group }

func (g network) allGather(dst, src operand) error {
	return g.exchange(dst, src, dst.bytes(), func(in, out *view.Buffer) error {
		return g.comm.AllGather(in.Address, out.Address, src.bytes())
	})
}

func (g network) allToAll(dst, src operand) error {
	return g.exchange(dst, src, dst.bytes(), func(in, out *view.Buffer) error {
		return g.comm.AllToAll(in.Address, out.Address, src.bytes()/g.size)
	})
}

func (g network) allReduce(a operand) error {
	adder, bytes := adderOf(a.elem), a.bytes()
	if adder.nccl != 0 {
		return g.exchange(a, a, bytes, func(in, out *view.Buffer) error {
			return g.comm.AllReduce(in.Address, out.Address, a.Len(), adder.nccl)
		})
	}
	return g.exchange(a, a, g.size*bytes, func(in, out *view.Buffer) error {
		if err := g.comm.AllGather(in.Address, out.Address, bytes); err != nil {
			return err
		}
		terms := make([]view.View, g.size)
		for rank := range terms {
			terms[rank] = flat(in, rank*bytes, bytes, int(a.elem.Size()))
		}
		return g.device.Launch(adder.kernel(terms))
	})
}

// exchange packs src into out, has queue fill in, and unpacks the start of that into dst.
func (g network) exchange(dst, src operand, inBytes int, queue func(in, out *view.Buffer) error) error {
	var buffers [2]*view.Buffer
	for i, bytes := range []int{inBytes, src.bytes()} {
		a, err := gotile.Empty[byte](g.device, bytes)
		if err == nil {
			_, err = gotile.Pointer(a) // NCCL's use of it must count too
		}
		if err != nil {
			return err
		}
		defer gotile.Free(a)
		buffers[i] = engine.ViewOf(a).Buffer
	}
	in, out := buffers[0], buffers[1]
	if err := g.pack(out, src); err != nil {
		return err
	}
	if err := g.watch(func() error {
		if err := queue(in, out); err != nil {
			return err
		}
		return g.device.Sync()
	}); err != nil {
		return err
	}
	if err := g.unpack(dst, 0, in); err != nil {
		return err
	}
	return g.device.Sync()
}

// watch calls f, which waits for the other ranks inside NCCL, and gives up on it if one of them is gone.
func (g *Group) watch(f func() error) (err error) {
	comm, done := g.comm, make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err = <-done:
	case <-g.member.Broken():
		err = g.member.Err()
	case <-time.After(g.timeout):
		err = fmt.Errorf("NCCL did not finish within %v", g.timeout)
	}
	if err == nil {
		return g.confirm(nil) // so that no rank leaves while another still watches
	} else if comm != nil {
		go comm.Close() // which ends its kernels
	}
	return g.abandon(err)
}
