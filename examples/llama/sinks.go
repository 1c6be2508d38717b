package main

import (
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// store is the sink that only writes.
type store[T tile.Float] struct{ out tile.Array[T] } // [tokens, outputs]

func (s store[T]) put(y tile.Tile[float32], token, i int) {
	s.out.Index(0, token).Tiled(y.Dim(0)).Store(tile.As[T](y), i)
}

// residual adds to what is there.
type residual[T tile.Float] store[T]

func (s residual[T]) put(y tile.Tile[float32], token, i int) {
	old := s.out.Index(0, token).Tiled(y.Dim(0)).Load(i)
	store[T](s).put(y.Add(tile.As[float32](old)), token, i)
}

// swiGLU takes pairs (gate, up), and writes silu(gate)·up.
type swiGLU[T tile.Float] store[T]

func (s swiGLU[T]) put(y tile.Tile[float32], token, i int) {
	gate, up := unzip(y)
	out := tile.Map2(gate, up, func(gate, up float32) float32 { return gate * up / (1 + mathf.Exp(-gate)) })
	store[T](s).put(out.Reshape(out.Dim(0)), token, i)
}

// turn is a rotation in the plane.
type turn struct{ cos, sin float32 }

// rotary takes queries, keys and values side by side. It turns the pairs of the
// first two by the token's position, and puts the last two in the cache.
type rotary[T tile.Float] struct {
	queries  tile.Array[T]    // [tokens, heads·depth]
	cache    tile.Array[T]    // [positions, 2·key heads·depth]
	turns    tile.Array[turn] // [positions, depth/2]
	position tile.Array[int]  // of token 0
	depth    int              `tile:"const"`
}

func (s rotary[T]) put(y tile.Tile[float32], token, i int) {
	n, position := y.Dim(0), s.position.At()+token
	firstKey := s.queries.Dim(1)
	firstValue := firstKey + s.cache.Dim(1)/2

	pairs := tile.Map(tile.Iota(0, n/2, 1), func(pair int) int {
		if column := i*n + 2*pair; column < firstValue {
			return column % s.depth / 2
		}
		return -1 // gathers the pad, which turns nothing
	})
	turns := s.turns.Index(0, position).Gather(turn{cos: 1}, pairs)
	u, v := unzip(y)
	even := tile.Map3(u, v, turns, func(u, v float32, t turn) float32 { return u*t.cos - v*t.sin })
	odd := tile.Map3(u, v, turns, func(u, v float32, t turn) float32 { return v*t.cos + u*t.sin })
	turned := tile.As[T](even.Concat(1, odd).Reshape(n))

	// Each store drops what lies outside its view.
	s.queries.Index(0, token).Tiled(n).Store(turned, i)
	s.cache.Index(0, position).Tiled(n).StoreAt(turned, i*n-firstKey)
}

// unzip returns the even and the odd elements of y, as columns.
func unzip(y tile.Tile[float32]) (even, odd tile.Tile[float32]) {
	pairs := y.Reshape(y.Dim(0)/2, 2)
	return pairs.Extract(1, 0, 1), pairs.Extract(1, 1, 1)
}
