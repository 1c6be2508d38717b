package main

import (
	"errors"
	"slices"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// A bench is one rank's part of a run.
type bench struct {
	options
	*peer.Group
	nccl *worker // or nil
}

// A measurement has the medians for one call.
type measurement struct {
	launches, bytes                        int // the bytes that all ranks must read and write
	host, blocking, queued, replayed, nccl time.Duration
}

func (b *bench) measure(r row) (m measurement, err error) {
	dev, ranks, n := b.Device(), b.Size(), tile.CeilDiv(r.tokens*r.width, 8*b.Size())*8
	input := repeated(ranks, n, func(row int) []tile.BF16 { return noise(b.Rank(), row) })
	src, errSrc := gotile.FromSlice(dev, input, ranks, n)
	defer gotile.Free(src)
	dst, errDst := gotile.FromSlice(dev, input, ranks, n)
	defer gotile.Free(dst)
	before := dev.Stats().Launches
	if err := errors.Join(errSrc, errDst, r.queued(dev, b.Group, dst, src), b.Barrier(), gotile.Read(input, dst)); err != nil {
		return m, err
	} else if !slices.Equal(input, r.expected(ranks, b.Rank(), n)) {
		return m, errors.New("the result is wrong")
	}
	m.launches, m.bytes = dev.Stats().Launches-before, r.rows(ranks)*n*2

	calls := min(max(1<<28/src.Len(), 4), b.calls)
	queue := func(q gotile.Queue) error {
		return times(calls, func() error { return r.queued(q, b.Group, dst, src) })
	}
	graph, err := dev.Capture(queue)
	if err != nil {
		return m, err
	}
	defer graph.Close()
	sides := map[*time.Duration][]time.Duration{}
	turn := func(side *time.Duration, work func() error) {
		// A rank that started early would count its wait for the others.
		err = errors.Join(err, b.Barrier(), peer.BarrierAsync(dev, b.Group), dev.Sync())
		start := time.Now()
		if err = errors.Join(err, work()); side != &m.host {
			err = errors.Join(err, dev.Sync())
		}
		sides[side] = append(sides[side], time.Since(start))
	}
	for round := 0; round <= b.rounds && err == nil; round++ {
		turn(&m.host, func() error { return queue(dev) })
		turn(&m.queued, func() error { return queue(dev) })
		turn(&m.replayed, func() error { return graph.Launch(dev) })
		turn(&m.blocking, func() error { return times(calls, func() error { return r.blocking(b.Group, dst, src) }) })
		if b.nccl != nil && err == nil {
			var took time.Duration
			took, err = b.nccl.time(r.name, n, calls)
			sides[&m.nccl] = append(sides[&m.nccl], took)
		}
	}
	if err != nil {
		return m, err
	}
	for side, turns := range sides {
		*side = median(turns[1:]) / time.Duration(calls) // the first builds the graphs
	}
	return m, b.Barrier()
}

// copyRate is the bytes that rank 0 reads and writes in a second, alone.
func (b *bench) copyRate() (rate float64, err error) {
	if dev, n := b.Device(), max(1<<27/b.shrink/b.shrink, 1); b.Rank() == 0 {
		const calls = 16
		src, errSrc := gotile.FromSlice(dev, repeated(1, n, func(int) []tile.BF16 { return noise(0, 0) }))
		defer gotile.Free(src)
		dst, errDst := gotile.Empty[tile.BF16](dev, n)
		defer gotile.Free(dst)
		err = errors.Join(errSrc, errDst)
		turns := make([]time.Duration, b.rounds+1)
		for i := range turns {
			start := time.Now()
			err = errors.Join(err, times(calls, func() error { return ops.Copy(dev, dst, src) }), dev.Sync())
			turns[i] = time.Since(start)
		}
		rate = float64(calls*4*n) / median(turns[1:]).Seconds()
	}
	return rate, errors.Join(err, b.Barrier())
}

func times(n int, f func() error) (err error) {
	for i := 0; i < n && err == nil; i++ {
		err = f()
	}
	return err
}

func median(turns []time.Duration) time.Duration {
	slices.Sort(turns)
	return turns[len(turns)/2]
}
