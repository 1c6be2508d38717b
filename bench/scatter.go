package main

import (
	"cmp"
	"math/rand/v2"
	"reflect"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/tile"
)

// scatterRows hold a ScatterAdd of shuffled rows against a Store of the same tiles. The add must also read what it adds to.
func scatterRows(z sizer) []row {
	return []row{
		scatterRow[float32](z, "rows/float32", 0), scatterRow[tile.BF16](z, "rows/bf16", 0),
		scatterRow[float32](z, "product/float32", 768), scatterRow[tile.BF16](z, "product/bf16", 768),
	}
}

// scatterRow adds rows of an array or, given a depth, of a product.
func scatterRow[T tile.Float](z sizer, name string, depth int) row {
	m, n, size := z.of(32768), z.of(2048), int(reflect.TypeFor[T]().Size())
	return row{
		name: "scatter/" + name, unit: traffic, work: 3 * volume(m, n, size), goals: []goal{{"store", 0}, {"eager", 0}},
		setUp: func(s *setup) {
			k := scatterer[T]{Rows: zeros[int](s, m, 1), Out: zeros[T](s, m, n), Adds: true}
			if depth == 0 {
				k.Values = random[T](s, 1, m, n)
			} else {
				k.X, k.W = random[tile.BF16](s, 1, m, z.of(depth)), random[tile.BF16](s, 1, n, z.of(depth))
			}
			rows := rand.New(rand.NewPCG(5, 6)).Perm(m)
			check(gotile.Write(k.Rows, rows))
			s.pose("scattered", map[string]any{"to": rows, "wide": size == 4})
			s.yardstick("gotile", 0, launcher(k))
			compete(s, "from-zero", k.Out, func(q gotile.Queue) error { return cmp.Or(arrays.Fill(q, k.Out, *new(T)), q.Launch(k)) })
			stores := k
			stores.Adds = false
			s.yardstick("store", 0, launcher(stores))
		},
	}
}

// scatterer adds the rows of Values, or else of X·Wᵀ, to the given rows of Out.
type scatterer[T tile.Float] struct {
	Values, Out tile.Array[T]
	X, W        bf16s
	Rows        tile.Array[int]
	Adds        bool `tile:"const"` // or it stores them in order
}

func (k scatterer[T]) height() int {
	if k.Values.Rank() > 0 {
		return 16
	}
	return tileM
}

func (k scatterer[T]) Grid() tile.Grid { return k.Out.T().Tiled(tileN, k.height()).Grid() }

func (k scatterer[T]) values(i, j int) tile.Tile[T] {
	if k.Values.Rank() > 0 {
		return k.Values.Tiled(k.height(), tileN).Load(i, j)
	}
	xs, acc := k.X.Tiled(tileM, tileK), tile.Zeros[float32](tileM, tileN)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(i, s), k.W.Tiled(tileN, tileK).Load(j, s).T(), acc)
	}
	return tile.As[T](acc)
}

func (k scatterer[T]) Run(b tile.Block) {
	j, i := b.ID(0), b.ID(1)
	if x := k.values(i, j); k.Adds {
		k.Out.ScatterAdd(x, k.Rows.Tiled(k.height(), 1).Load(i, 0), tile.Iota(1, 1, tileN).Add(tile.Full(j*tileN)))
	} else {
		k.Out.Tiled(k.height(), tileN).Store(x, i, j)
	}
}
