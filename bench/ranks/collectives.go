package main

import (
	"math/rand/v2"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

type array = tile.Array[tile.BF16]

// A collective is given two arrays of [ranks, n], and uses what it needs of them.
type collective struct {
	name     string
	blocking func(g *peer.Group, dst, src array) error
	queued   func(q gotile.Queue, g *peer.Group, dst, src array) error
	// want is element i of a row of a rank's dst, from that element of any rank's rows. dst starts as a copy of src.
	want func(of func(rank, row int) float32, ranks, rank, row int) float32
	// rows is how many all ranks together must read and write.
	rows func(ranks int) int
}

var collectives = []collective{{
	"AllReduce",
	func(g *peer.Group, dst, _ array) error { return peer.AllReduce(g, dst) },
	func(q gotile.Queue, g *peer.Group, dst, _ array) error { return peer.AllReduceAsync(q, g, dst) },
	func(of func(int, int) float32, ranks, _, row int) float32 { return sum(of, ranks, row) },
	func(n int) int { return 2 * n * n },
}, {
	"ReduceScatter",
	func(g *peer.Group, dst, src array) error { return peer.ReduceScatter(g, dst.Index(0, 0), src) },
	func(q gotile.Queue, g *peer.Group, dst, src array) error {
		return peer.ReduceScatterAsync(q, g, dst.Index(0, 0), src)
	},
	func(of func(int, int) float32, ranks, rank, row int) float32 {
		if row > 0 {
			return of(rank, row)
		}
		return sum(of, ranks, rank)
	},
	func(n int) int { return n*n + n },
}, {
	"AllGather",
	func(g *peer.Group, dst, src array) error { return peer.AllGather(g, dst, src.Index(0, 0)) },
	func(q gotile.Queue, g *peer.Group, dst, src array) error {
		return peer.AllGatherAsync(q, g, dst, src.Index(0, 0))
	},
	func(of func(int, int) float32, _, _, row int) float32 { return of(row, 0) },
	func(n int) int { return n + n*n },
}, {
	"AllToAll", peer.AllToAll[tile.BF16], peer.AllToAllAsync[tile.BF16],
	func(of func(int, int) float32, _, rank, row int) float32 { return of(row, rank) },
	func(n int) int { return 2 * n * n },
}, {
	"Broadcast",
	func(g *peer.Group, dst, _ array) error { return peer.Broadcast(g, dst, 0) },
	func(q gotile.Queue, g *peer.Group, dst, _ array) error { return peer.BroadcastAsync(q, g, dst, 0) },
	func(of func(int, int) float32, _, _, row int) float32 { return of(0, row) },
	func(n int) int { return n * n },
}}

func sum(of func(rank, row int) float32, ranks, row int) (total float32) {
	for rank := range ranks {
		total += of(rank, row)
	}
	return total
}

// period is that of every row of an input, so that the host makes and checks a long one quickly. It is a prime.
const period = 4099

// noise returns the start of a row of a rank's input.
func noise(rank, row int) []tile.BF16 {
	random, values := rand.New(rand.NewPCG(uint64(rank), uint64(row))), make([]tile.BF16, period)
	for i := range values {
		values[i] = tile.Convert[tile.BF16](random.NormFloat64())
	}
	return values
}

// repeated returns rows of n elements, from their starts.
func repeated(rows, n int, start func(row int) []tile.BF16) []tile.BF16 {
	data := make([]tile.BF16, rows*n)
	for row := range rows {
		for rest, values := data[row*n:][:n], start(row); len(rest) > 0; {
			rest = rest[copy(rest, values):]
		}
	}
	return data
}

// expected is the whole of a rank's dst after one call.
func (c collective) expected(ranks, rank, n int) []tile.BF16 {
	inputs := make([][]tile.BF16, ranks*ranks)
	for i := range inputs {
		inputs[i] = noise(i/ranks, i%ranks)
	}
	return repeated(ranks, n, func(row int) []tile.BF16 {
		values := make([]tile.BF16, period)
		for i := range values {
			of := func(rank, row int) float32 { return inputs[rank*ranks+row][i].Float32() }
			values[i] = tile.Convert[tile.BF16](c.want(of, ranks, rank, row))
		}
		return values
	})
}
