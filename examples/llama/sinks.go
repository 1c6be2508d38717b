package main

import (
	"math"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// A sink finishes a projection. Its methods are inlined, so it costs no launch of its own.
type sink interface {
	// put takes tile (i, j) of the result, which is [tokens, outputs].
	put(y tile.Tile[float32], i, j int)
}

// store is the sink that only writes.
type store[T tile.Float] struct{ out tile.Array[T] }

func (s store[T]) put(y tile.Tile[float32], i, j int) {
	s.out.Tiled(y.Dim(0), y.Dim(1)).Store(tile.As[T](y), i, j)
}

// biased adds a bias before the next sink.
type biased[T tile.Float] struct {
	bias tile.Array[T] // [outputs]
	next sink
}

func (s biased[T]) put(y tile.Tile[float32], i, j int) {
	s.next.put(y.Add(tile.As[float32](s.bias.Tiled(y.Dim(1)).Load(j))), i, j)
}

// residual adds to what is there, without loading it. An element gets one addition, so every run gives the same bits.
type residual store[float32]

func (s residual) put(y tile.Tile[float32], i, j int) {
	s.out.Tiled(y.Dim(0), y.Dim(1)).AtomicAdd(y, i, j)
}

// swiGLU takes pairs (gate, up), and writes silu(gate)·up.
type swiGLU[T tile.Float] store[T]

func (s swiGLU[T]) put(y tile.Tile[float32], i, j int) {
	gate, up := unzip(y)
	store[T](s).put(tile.Map2(gate, up, func(gate, up float32) float32 {
		return gate * up * mathf.FastRcp(1+mathf.FastExp2(-gate*math.Log2E))
	}), i, j)
}

// turn is a rotation in the plane.
type turn struct{ cos, sin float32 }

// rotary takes queries, keys and values side by side. It turns the pairs of the
// first two by the token's position, and puts the last two in the cache.
type rotary[T tile.Float] struct {
	places
	queries tile.Array[T] // [tokens, heads·depth]
	cache   tile.Array[T] // [slots, 2·key heads·depth]
	depth   int           `tile:"const"`
}

func (s rotary[T]) put(y tile.Tile[float32], i, j int) {
	m, n := y.Dim(0), y.Dim(1)
	firstKey := s.queries.Dim(1)
	firstValue := firstKey + s.cache.Dim(1)/2

	slots := s.slots.Tiled(m).Pad(-1).Load(i).Reshape(m, 1)
	pairs := tile.Map(tile.Iota(1, 1, n/2), func(pair int) int {
		if column := j*n + 2*pair; column < firstValue {
			return column % s.depth / 2
		}
		return -1 // gathers the pad, which turns nothing
	})
	turns := s.turns.Chunk(0, i, m).Gather(turn{cos: 1}, tile.Iota(0, m, 1), pairs)
	u, v := unzip(y)
	turned := tile.As[T](zip(
		tile.Map3(u, v, turns, func(u, v float32, t turn) float32 { return u*t.cos - v*t.sin }),
		tile.Map3(u, v, turns, func(u, v float32, t turn) float32 { return v*t.cos + u*t.sin })))

	// Each store drops what lies outside its view.
	s.queries.Tiled(m, n).Store(turned, i, j)
	if (j+1)*n > firstKey {
		s.cache.Scatter(turned, slots, tile.Map(tile.Iota(1, 1, n), func(column int) int { return j*n + column - firstKey }))
	}
}

// unzip returns the even and the odd columns of y, and zip undoes that.
func unzip(y tile.Tile[float32]) (even, odd tile.Tile[float32]) {
	m, n := y.Dim(0), y.Dim(1)/2
	pairs := y.Reshape(m, n, 2)
	return pairs.Extract(2, 0, 1).Reshape(m, n), pairs.Extract(2, 1, 1).Reshape(m, n)
}

func zip(even, odd tile.Tile[float32]) tile.Tile[float32] {
	m, n := even.Dim(0), even.Dim(1)
	return even.Reshape(m, n, 1).Concat(2, odd.Reshape(m, n, 1)).Reshape(m, 2*n)
}
