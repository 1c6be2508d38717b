package ops

import (
	"fmt"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

const (
	mostExperts = 2048    // of which a block keeps a table
	mostChosen  = 256     // by one token
	mostRoutes  = 1 << 30 // of all tokens together, so that rows have 32 bits
)

// expertTiles is a step of [m,k]·[k,n], where the rows are tokens. SwiGLU takes 2n columns to make n.
type expertTiles struct{ m, n, k int }

type expertPlan struct {
	up, down expertTiles // their m is the same
	combined int         // the columns of a token that a block adds up
}

// planExperts knows only how many routes an expert has on average.
func planExperts[T tile.Float](c card, w Experts[T], routes Routes) expertPlan {
	t := tilesOfExperts[T](c, tile.CeilDiv(routes.Experts.Len(), w.Down.Dim(0)))
	return expertPlan{expertTiles{t.m, t.n / 2, t.k}, t, min(tileExtent(w.Down.Dim(1), 128, 1024), 16384/tileExtent(routes.Experts.Dim(1), 1, mostChosen))}
}

// tilesOfExperts suit groups that have so many rows on average.
func tilesOfExperts[T any](c card, mean int) expertTiles {
	m, n, k := 128, 256, 64
	switch {
	case c.host:
		m, n, k = tileExtent(2*mean, 1, 64), 128, 256
	case sizeOf[T]() == 4:
		m, n, k = 32, 64, 16
	case c.cramped():
		m, n, k = tileExtent(2*mean, 16, 64), 128, 32
	case c.compact:
		m, n, k = tileExtent(2*mean, 16, 64), 128, 64
	case mean <= 40:
		m, n = 64, 128
	}
	return expertTiles{m, n, k}
}

func checkExperts[T any](out, x tile.Array[T], w Experts[T], routes Routes) error {
	const op = "MixtureOfExperts"
	if x.Rank() != 2 || !sameShape(out, x) || !routes.areFor(x.Dim(0)) {
		return fmt.Errorf("ops.%s: out and x must be [tokens,d] and both routes [tokens,k], but out is %s, x is %s, %s", op, describe(out), describe(x), routes.describe())
	}
	if w.GateUp.Rank() != 3 || w.Down.Rank() != 3 || w.GateUp.Dim(0) != w.Down.Dim(0) ||
		w.GateUp.Dim(1) != 2*w.Down.Dim(2) || w.GateUp.Dim(2) != x.Dim(1) || w.Down.Dim(1) != x.Dim(1) {
		return fmt.Errorf("ops.%s: x is %s, so GateUp must be [experts,2·hidden,%d] and Down [experts,%[3]d,hidden], but they are %s and %s",
			op, describe(x), x.Dim(1), describe(w.GateUp), describe(w.Down))
	}
	if n := w.Down.Dim(0); n < 1 || n > mostExperts || routes.Experts.Dim(1) < 1 || routes.Experts.Dim(1) > mostChosen || routes.Experts.Len() > mostRoutes {
		return fmt.Errorf("ops.%s: it takes 1 to %d experts, 1 to %d routes a token and at most %d in all, but there are %d experts and the routes are %s",
			op, mostExperts, mostChosen, mostRoutes, n, describe(routes.Experts))
	}
	return checkApart(op, overlap.Out("out", out), overlap.Reusable("x", x), overlap.In("GateUp", w.GateUp), overlap.In("Down", w.Down),
		overlap.In("Experts", routes.Experts), overlap.In("Weights", routes.Weights))
}
