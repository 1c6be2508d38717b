package search

import (
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

const (
	group = 128 // neighbouring vectors
	depth = 64  // the coordinates of a step
)

// scoreGroups is a matrix product that stores only the greatest score of each query in each group.
type scoreGroups struct {
	Queries, Vectors tile.Array[tile.BF16]
	Best             tile.Array[float32] // [queries, groups]
	Batch            int                 `tile:"const"` // the queries of a block
}

func (k scoreGroups) Grid() tile.Grid { return k.Best.Tiled(k.Batch, 1).Grid() }

func (k scoreGroups) Run(b tile.Block) {
	i, g := b.ID(0), b.ID(1)
	queries, vectors := k.Queries.Tiled(k.Batch, depth), k.Vectors.Tiled(group, depth)
	scores := tile.Zeros[float32](k.Batch, group)
	for step := range queries.Count(1) {
		scores = tile.MMA(queries.Load(i, step), vectors.Load(g, step).T(), scores)
	}
	k.Best.Tiled(k.Batch, 1).Store(upTo(k.Vectors.Dim(0)-g*group, scores, mathf.Inf(-1)).Max(1), i, g)
}

// scoreChosen scores each query against all vectors of its chosen groups.
type scoreChosen struct {
	Queries, Vectors tile.Array[tile.BF16]
	Chosen           tile.Array[int]     // [queries, groups]
	Scores           tile.Array[float32] // [queries, groups·group]
	IDs              tile.Array[int]     // the same
}

func (k scoreChosen) Grid() tile.Grid { return tile.Blocks(k.Chosen.Dim(0), k.Chosen.Dim(1)) }

func (k scoreChosen) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	g, query, vectors := k.Chosen.At(i, j), k.Queries.Tiled(1, depth), k.Vectors.Tiled(group, depth)
	terms := tile.Zeros[float32](group, depth)
	for step := range query.Count(1) {
		terms = terms.Add(tile.As[float32](vectors.Load(g, step)).Mul(tile.As[float32](query.Load(i, step))))
	}
	// TopK puts NaN last, so only what lies past the last vector may be that.
	scores := tile.Map(terms.Sum(1).T(), func(score float32) float32 {
		if mathf.IsNaN(score) {
			return mathf.Inf(-1)
		}
		return score
	})
	k.Scores.Tiled(1, group).Store(upTo(k.Vectors.Dim(0)-g*group, scores, mathf.NaN()), i, j)
	k.IDs.Tiled(1, group).Store(tile.Iota(1, 1, group).Add(tile.Full(g*group)), i, j)
}

// upTo keeps the first n columns of scores. Those past the last vector get a pad, which must lose to all.
func upTo(n int, scores tile.Tile[float32], pad float32) tile.Tile[float32] {
	return tile.MapIndex(scores, func(score float32, at tile.Coord) float32 {
		if at[1] >= n {
			return pad
		}
		return score
	})
}
