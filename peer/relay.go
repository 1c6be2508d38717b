package peer

import (
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// launchesOf puts a call between the kernels that watch it. NCCL cannot tell calls apart, so the ranks first gather their hashes.
func (n *network) launchesOf(c *call) ([]tile.Kernel, error) {
	slots := tile.Reinterpret[byte](n.watch.calls)
	kernels := []tile.Kernel{depart{n.watch, c.hash()}, n.gather(slots, slots.Index(0, n.rank))}
	if !c.empty() {
		relayed, err := n.relay(c)
		if err != nil {
			return nil, err
		}
		kernels = append(kernels, relayed...)
	}
	return append(kernels, arrive{n.watch}), nil
}

// relay hands NCCL a packed copy of src, and unpacks what it gets back into dst.
func (n *network) relay(c *call) ([]tile.Kernel, error) {
	outBytes := c.src.bytes()
	if c.kind == allReduce {
		outBytes = n.size * stretchOf(c.src, n.size)
	}
	out, err := n.srcScratch.bytes(n.device, outBytes)
	if err != nil {
		return nil, err
	}
	in, err := n.dstScratch.bytes(n.device, max(c.dst.bytes(), outBytes))
	if err != nil {
		return nil, err
	}
	kernels := append([]tile.Kernel{mover(c.src.packedIn(bufferOf(out)), c.src)}, n.fill(in, out, c)...)
	return append(kernels, mover(c.dst, c.dst.packedIn(bufferOf(in)))), nil
}

// fill puts the result of a call at the start of in.
func (n *network) fill(in, out tile.Array[byte], c *call) []tile.Kernel {
	switch c.kind {
	case allGather:
		return []tile.Kernel{n.gather(in, out)}
	case allToAll:
		return []tile.Kernel{n.scatter(in, out)}
	case broadcast:
		return []tile.Kernel{n.carry(in, out, func(comm communicator, to, from uint64) error { return comm.Broadcast(to, from, out.Len(), c.root) })}
	}
	number := numberOf(c.src.elem)
	if c.kind == allReduce && number.nccl != 0 {
		return []tile.Kernel{n.carry(in, out, func(comm communicator, to, from uint64) error {
			return comm.AllReduce(to, from, c.src.Len(), number.nccl)
		})}
	}
	// This leaves, in each part of in, the sum of this rank's part of every rank's out.
	parts := in.Reshape(n.size, in.Len()/n.size)
	sum := []tile.Kernel{n.scatter(in, out), number.sum(engine.ViewOf(parts).Reinterpret(1, number.size))}
	if c.kind == reduceScatter {
		return sum
	}
	return append(sum, n.gather(in, parts.Index(0, n.rank)))
}

// gather gives all of out to each rank, and scatter gives each its own part. Both fill in with one part from each.
func (n *network) gather(in, out tile.Array[byte]) tile.Kernel {
	return n.carry(in, out, func(c communicator, to, from uint64) error { return c.AllGather(to, from, out.Len()) })
}

func (n *network) scatter(in, out tile.Array[byte]) tile.Kernel {
	return n.carry(in, out, func(c communicator, to, from uint64) error { return c.AllToAll(to, from, out.Len()/n.size) })
}

// carry stands for one call of NCCL. In a graph that is made once, when the graph is first launched.
func (n *network) carry(in, out tile.Array[byte], call func(c communicator, to, from uint64) error) tile.Kernel {
	queue := func(stream uintptr) error {
		return n.do(n.timeout, request{
			call: func(c communicator) error {
				if err := c.Fork(stream); err != nil {
					return err
				}
				return call(c, operandOf(in).address(), operandOf(out).address())
			},
			then: func(c communicator) error { return c.Join(stream) },
		})
	}
	return engine.Call{Command: &device.Call{Queue: queue}, Buffers: []*view.Buffer{bufferOf(in), bufferOf(out)}}
}
