package peer

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// queue waits for q, and then for the call: NCCL's calls are made and watched by the host.
func (n network) queue(q gotile.Queue, c call) error {
	if err := q.Sync(); err != nil {
		return fmt.Errorf("between machines a collective waits for its queue: %w", err)
	}
	return n.run(c)
}

func (n network) prepare(c call) (func() error, error) {
	return func() error { return n.relay(c) }, nil
}

// relay hands NCCL a packed copy of src, and unpacks what it gets back into dst.
func (n network) relay(c call) error {
	outBytes := c.src.bytes()
	if c.kind == allReduce {
		outBytes = n.size * stretchOf(c.src, n.size)
	}
	return n.withScratch(max(c.dst.bytes(), outBytes), outBytes, func(in, out tile.Array[byte]) error {
		if err := n.device.Launch(mover(c.src.packedIn(bufferOf(out)), c.src)); err != nil {
			return err
		} else if err := n.fill(in, out, &c); err != nil {
			return err
		} else if err := n.device.Launch(mover(c.dst, c.dst.packedIn(bufferOf(in)))); err != nil {
			return err
		}
		return n.device.Sync()
	})
}

// fill puts the result of a call at the start of in.
func (n network) fill(in, out tile.Array[byte], c *call) error {
	switch c.kind {
	case allGather:
		return n.gather(in, out)
	case allToAll:
		return n.scatter(in, out)
	case broadcast:
		return n.carry(in, out, func(comm communicator, to, from uint64) error { return comm.Broadcast(to, from, out.Len(), c.root) })
	case reduceScatter:
		return n.sumParts(in, out, numberOf(c.src.elem))
	}
	number := numberOf(c.src.elem)
	if number.nccl != 0 {
		return n.carry(in, out, func(comm communicator, to, from uint64) error {
			return comm.AllReduce(to, from, c.src.Len(), number.nccl)
		})
	} else if err := n.sumParts(in, out, number); err != nil {
		return err
	}
	return n.gather(in, in.Chunk(0, n.rank, in.Len()/n.size))
}

// sumParts leaves, in each part of in, the sum of this rank's part of every rank's out.
func (n network) sumParts(in, out tile.Array[byte], of number) error {
	if err := n.scatter(in, out); err != nil {
		return err
	}
	return n.device.Launch(of.sum(engine.ViewOf(in.Reshape(n.size, in.Len()/n.size)).Reinterpret(1, of.size)))
}

// withScratch calls f with two arrays of the given lengths.
func (g *Group) withScratch(inBytes, outBytes int, f func(in, out tile.Array[byte]) error) error {
	var arrays [2]tile.Array[byte]
	for i, bytes := range []int{inBytes, outBytes} {
		a, err := gotile.Empty[byte](g.device, bytes)
		if err != nil {
			return err
		}
		defer gotile.Free(a)
		arrays[i] = a
	}
	return f(arrays[0], arrays[1])
}
