package peer_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// A trial is a collective between two windows of one array on each rank. They have rows of n elements.
type trial[T tile.Number] struct {
	kind             string
	n, root          int
	dstRows, srcRows int
	dst, src         []window // by rank, since only shapes must agree
}

type window struct{ start, step int }

func drawTrial[T tile.Number](random *rand.Rand, size, most int) trial[T] {
	c := trial[T]{kind: []string{"AllReduce", "Broadcast", "AllGather", "ReduceScatter", "AllToAll"}[random.IntN(5)], dstRows: 1, srcRows: 1}
	if c.kind == "AllGather" || c.kind == "AllToAll" {
		c.dstRows = size
	}
	if c.kind == "ReduceScatter" || c.kind == "AllToAll" {
		c.srcRows = size
	}
	c.n, c.root = int(math.Pow(float64(most/max(c.dstRows, c.srcRows)), math.Cbrt(random.Float64())))-1, random.IntN(size)
	if random.IntN(2) == 0 {
		c.n &^= 15
	}
	for range size {
		draw := func() window {
			return window{[]int{0, 0, c.n, size * c.n, random.IntN(c.n + 1)}[random.IntN(5)], 1 + random.IntN(6)/5}
		}
		dst, src := draw(), draw()
		if c.kind == "AllReduce" || c.kind == "Broadcast" {
			dst = src
		}
		c.dst, c.src = append(c.dst, dst), append(c.src, src)
	}
	return c
}

func (c trial[T]) length() int { return (len(c.dst) + 2*max(c.dstRows, c.srcRows)) * c.n }

func (c trial[T]) view(a tile.Array[T], w window, rows int) tile.Array[T] {
	return a.Slice(0, w.start, w.start+w.step*rows*c.n).Step(0, w.step).Reshape(rows, c.n)
}

// call blocks if q is nil.
func (c trial[T]) call(q gotile.Queue, g *peer.Group, a tile.Array[T]) error {
	dst, src := c.view(a, c.dst[g.Rank()], c.dstRows), c.view(a, c.src[g.Rank()], c.srcRows)
	switch waits := q == nil; {
	case c.kind == "AllReduce" && waits:
		return peer.AllReduce(g, dst)
	case c.kind == "AllReduce":
		return peer.AllReduceAsync(q, g, dst)
	case c.kind == "Broadcast" && waits:
		return peer.Broadcast(g, dst, c.root)
	case c.kind == "Broadcast":
		return peer.BroadcastAsync(q, g, dst, c.root)
	case c.kind == "AllGather" && waits:
		return peer.AllGather(g, dst, src.Index(0, 0))
	case c.kind == "AllGather":
		return peer.AllGatherAsync(q, g, dst, src.Index(0, 0))
	case c.kind == "ReduceScatter" && waits:
		return peer.ReduceScatter(g, dst.Index(0, 0), src)
	case c.kind == "ReduceScatter":
		return peer.ReduceScatterAsync(q, g, dst.Index(0, 0), src)
	case waits:
		return peer.AllToAll(g, dst, src)
	}
	return peer.AllToAllAsync(q, g, dst, src)
}

// noise is what a rank's array holds before a call. Sums of its floats round, so that their order shows.
func noise[T tile.Number](salt, rank, i int) T {
	return tile.Convert[T](float32(int32(uint32(i+7919*rank+104729*salt)*2654435761)) / (1 << 25))
}

// after is what it must hold afterwards, also outside dst. float32 adds all the types of these tests as they do.
func (c trial[T]) after(salt, rank int) []T {
	want := series(c.length(), func(i int) T { return noise[T](salt, rank, i) })
	sent := func(from, i int) T {
		return noise[T](salt, from, c.src[from].start+c.src[from].step*(min(rank, c.srcRows-1)*c.n+i%c.n))
	}
	for i := range c.dstRows * c.n {
		v := sent(i/c.n, i)
		if c.kind == "Broadcast" {
			v = sent(c.root, i)
		} else if strings.Contains(c.kind, "Reduce") {
			total := tile.Convert[float32](v)
			for from := 1; from < len(c.src); from++ {
				total += tile.Convert[float32](sent(from, i))
			}
			v = tile.Convert[T](total)
		}
		want[c.dst[rank].start+c.dst[rank].step*i] = v
	}
	return want
}

// A way is how a rank makes its calls. Those that are queued and those that are replayed meet each other.
type way int

const (
	blocking way = iota
	queued
	replayed
)

// drawn checks so many random collectives of up to most elements. All are made, and then made again on new data, before any is checked.
func drawn[T tile.Number](g *peer.Group, seed uint64, count, most int, ways ...way) error {
	dev, random := g.Device(), rand.New(rand.NewPCG(seed, 0))
	trials := series(count, func(int) trial[T] { return drawTrial[T](random, g.Size(), most) })
	arrays := series(count, func(i int) tile.Array[T] { return must(gotile.New[T](dev, trials[i].length())) })
	callAll := func(q gotile.Queue) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = trials[i].call(q, g, arrays[i])
		}
		return err
	}
	stream := must(dev.NewStream())
	defer stream.Close()
	var graph *gotile.Graph
	defer func() { graph.Close() }()
	for salt, w := range ways {
		var err error
		for i, a := range arrays {
			err = errors.Join(err, gotile.Write(a, series(a.Len(), func(j int) T { return noise[T](salt+i, g.Rank(), j) })))
		}
		switch {
		case w == blocking:
			err = errors.Join(err, callAll(nil))
		case w == queued || g.Rank() == 1:
			err = errors.Join(err, callAll(stream), stream.Sync())
		case graph == nil:
			graph = must(dev.Capture(callAll))
			fallthrough
		default:
			err = errors.Join(err, graph.Launch(dev), dev.Sync())
		}
		if err != nil {
			return err
		}
		for i, c := range trials {
			if !slices.Equal(must(gotile.ToSlice(arrays[i])), c.after(salt+i, g.Rank())) {
				return fmt.Errorf("seed %d, way %d: %T %+v is wrong", seed, w, c, c)
			}
		}
	}
	return nil
}

func TestDrawnCollectives(t *testing.T) {
	peer.SetChannels(t, 3)
	for _, name := range gotiletest.Devices() {
		seeds, count, most := uint64(6), 6, 100_000
		if name == "sim" {
			seeds, count, most = 2, 5, 6000
		} else if strings.Contains(name, ":sm_") {
			continue
		} else if name != "cpu" {
			seeds, most = 3, 3_000_000
		}
		for seed := range seeds {
			check := []func(*peer.Group, uint64, int, int, ...way) error{drawn[float32], drawn[tile.BF16], drawn[int16]}[seed%3]
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				onEach(t, local(t, name, 1+int(seed+2)%5), func(g *peer.Group) error {
					return check(g, seed, count, most, blocking, replayed, replayed)
				})
			})
		}
	}
}
