// Package search finds, for each query, the vectors whose inner products with it are greatest.
// For vectors of length 1 those are its nearest neighbours.
//
// The search is exact, and yet never stores the matrix of all scores. The k best vectors lie in the k
// groups whose own best scores are greatest. So the product keeps one score for each group, and
// only the chosen groups are scored again.
package search

import (
	"cmp"
	"embed"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// A Search has the memory for a batch of queries, and serves one batch after another.
type Search struct {
	// Scores and IDs are the results, [queries, k], with the best first. An ID is a row of the vectors.
	// A score that would be NaN is -Inf.
	Scores tile.Array[float32]
	IDs    tile.Array[int]

	vectors               tile.Array[tile.BF16]
	leading, leadingFew   tile.Array[float32] // the best score of each group, and of the chosen ones
	chosen                tile.Array[int]
	candidates            tile.Array[float32] // the scores in those
	candidateIDs, winners tile.Array[int]
}

// New takes finite vectors, as the rows of a matrix.
func New(dev *gotile.Device, vectors tile.Array[tile.BF16], queries, k int) (s *Search, err error) {
	if vectors.Rank() != 2 || k < 1 || k > vectors.Dim(0) {
		return nil, fmt.Errorf("search: the vectors must be a matrix, and k, which is %d, from 1 to its number of rows", k)
	}
	floats := func(n int) tile.Array[float32] { return matrix[float32](dev, queries, n, &err) }
	ints := func(n int) tile.Array[int] { return matrix[int](dev, queries, n, &err) }
	groups := tile.CeilDiv(vectors.Dim(0), group)
	few := min(k, groups)
	s = &Search{floats(k), ints(k), vectors, floats(groups), floats(few), ints(few), floats(few * group), ints(few * group), ints(k)}
	return s, err
}

// matrix keeps the first error in err.
func matrix[T any](dev *gotile.Device, rows, columns int, err *error) tile.Array[T] {
	a, own := gotile.Empty[T](dev, rows, columns)
	*err = cmp.Or(*err, own)
	return a
}

// Run queues the search for the rows of queries.
func (s *Search) Run(q gotile.Queue, queries tile.Array[tile.BF16]) error {
	if queries.Rank() != 2 || queries.Dim(0) != s.IDs.Dim(0) || queries.Dim(1) != s.vectors.Dim(1) {
		return fmt.Errorf("search: the queries must be a matrix of %d by %d", s.IDs.Dim(0), s.vectors.Dim(1))
	}
	return cmp.Or(
		q.Launch(scoreGroups{queries, s.vectors, s.leading, min(64*tile.CeilDiv(max(queries.Dim(0), 1), 64), 128)}),
		arrays.TopK(q, s.leadingFew, s.chosen, s.leading),
		q.Launch(scoreChosen{queries, s.vectors, s.chosen, s.candidates, s.candidateIDs}),
		arrays.TopK(q, s.Scores, s.winners, s.candidates),
		arrays.Gather(q, s.IDs, s.candidateIDs, s.winners, 1),
	)
}
