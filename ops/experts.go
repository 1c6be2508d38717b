package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// Experts holds the weights of some MLPs. Expert e makes Down[e]·(silu(gate·x) * (up·x)) of a token x.
type Experts[T any] struct {
	GateUp tile.Array[T] // [experts, 2·hidden, d]: the rows of gate, and then those of up
	Down   tile.Array[T] // [experts, d, hidden]
}

// MixtureOfExperts sets each row of out to the weighted sum of what its token's experts make of that row of x.
// Both are [tokens, d], and out may be x. The routes come from [Route], or from any kernel of your own.
//
// They are read on the device, and no token is dropped, however unevenly they fall. A route to expert -1 adds nothing,
// whatever its weight, as suits padding or an expert on another GPU. Any other number that is no expert's is a fault.
// There are at most 2,048 experts, and k is at most 256. The result of SwiGLU, and that of each expert, is rounded to T, and passes through a temporary array.
// It takes four or five launches.
func MixtureOfExperts[T tile.F16 | tile.BF16 | float32](q gotile.Queue, out, x tile.Array[T], w Experts[T], routes Routes) error {
	if err := checkExperts(out, x, w, routes); err != nil || out.Len() == 0 {
		return err
	}
	s, p := &steps{q: q}, planExperts(cardOf(q), w, routes)
	experts, d, width, pairs := w.Down.Dim(0), w.Down.Dim(1), w.Down.Dim(2), routes.Experts.Len()
	sorted := sortRoutes(s, routes.Experts, experts, p.up.m)
	hidden, results := temporary[T](s, pairs, width), temporary[T](s, pairs, d)
	s.launch(swiGLU[T]{expertProduct[T]{hidden, x, w.GateUp.Reshape(experts, 2, width, d), sorted.bands, p.up}, sorted.tokens})
	s.launch(downProduct[T]{expertProduct[T]{results, hidden, w.Down, sorted.bands, p.down}})
	s.launch(combiner[T]{out, results, sorted.rows, routes.Weights, routes.Experts.Dim(1), p.combined})
	return s.finish("MixtureOfExperts")
}

// expertProduct multiplies rows that are sorted by expert, each by its expert's weights.
type expertProduct[T tile.Float] struct {
	out, x, weights tile.Array[T]
	bands           tile.Array[band]
	tiles           expertTiles `tile:"const"`
}

// Grid has enough blocks for any routes. Those at its end find nothing to do.
func (k expertProduct[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.out.Dim(1), k.tiles.n), k.bands.Len())
}

// findInBands returns a block's expert, where its rows start and must end, and its tile of columns.
// Neighbouring blocks go down a band, so that they fetch a tile of weights from memory once.
func findInBands(bands tile.Array[band], b tile.Block, rows int) (expert, first, end, column int) {
	own, m := bands.At(b.ID(1)), uint32(rows)
	turn, height := uint32((b.ID(1)-int(own.firstTile))*b.Count(0)+b.ID(0)), max(1, (uint32(own.end-own.first)+m-1)/m)
	return int(own.expert), int(own.first) + int(turn%height*m), int(own.end), int(turn / height)
}

type swiGLU[T tile.Float] struct {
	expertProduct[T] // its weights are [experts, 2, hidden, d]
	tokens           tile.Array[int32]
}

func (k swiGLU[T]) Run(b tile.Block) {
	t := k.tiles
	expert, first, end, j := findInBands(k.bands, b, t.m)
	if first >= end {
		return
	}
	tokens := tile.As[int](k.tokens.Slice(0, first, end).Tiled(t.m).Pad(-1).Load(0)).Reshape(t.m, 1)
	weights, sums := k.weights.Index(0, expert).Tiled(2, t.n, t.k), tile.Zeros[float32](t.m, 2*t.n)
	for s := range weights.Count(2) {
		x := k.x.Gather(tile.Convert[T](0), tokens, tile.Iota(1, 1, t.k).Add(tile.Full(s*t.k)))
		sums = tile.MMA(x, weights.Load(0, j, s).Reshape(2*t.n, t.k).T(), sums)
	}
	hidden := tile.Map2(sums.Extract(1, 0, t.n), sums.Extract(1, 1, t.n), func(gate, up float32) T {
		return tile.Convert[T](gate * mathf.FastRcp(1+mathf.FastExp2(-math.Log2E*gate)) * up)
	})
	k.out.Slice(0, first, end).Tiled(t.m, t.n).Store(hidden, 0, j)
}

type downProduct[T tile.Float] struct{ expertProduct[T] }

func (k downProduct[T]) Run(b tile.Block) {
	t := k.tiles
	expert, first, end, j := findInBands(k.bands, b, t.m)
	if first >= end {
		return
	}
	// The last tile of an expert takes in rows of the next, since TMA clips only at an array's edge. Their sums are not stored.
	at := place{span{start: first}, span{start: j * t.n}}
	sums := sumTile[float32](k.x, k.weights.Index(0, expert).T(), tiling{m: t.m, n: t.n, k: t.k}, at, 0, t.k, k.x.Dim(1))
	k.out.Slice(0, first, end).Tiled(t.m, t.n).Store(tile.As[T](sums), 0, j)
}

// combiner adds up each token's results in a fixed order.
type combiner[T tile.Float] struct {
	out, results tile.Array[T]
	rows         tile.Array[int32]
	weights      tile.Array[float32]
	routes       int `tile:"const"` // of a token
	width        int `tile:"const"` // of a tile
}

func (k combiner[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.out.Dim(1), k.width), k.out.Dim(0))
}

// Hints leaves all of a column to one thread, and that the registers for it.
func (k combiner[T]) Hints() tile.Hints {
	return tile.Hints{Warps: max(1, k.width/8/tile.WarpSize), Occupancy: 4}
}

func (k combiner[T]) Run(b tile.Block) {
	j, token := b.ID(0), b.ID(1)
	rows := tile.As[int](k.rows.T().Tiled(k.routes, 1).Load(0, token))
	weights := tile.Map2(k.weights.T().Tiled(k.routes, 1).Load(0, token), rows, func(weight float32, row int) float32 {
		if row < 0 {
			return 0
		}
		return weight
	})
	results := k.results.Chunk(1, j, k.width).Gather(tile.Convert[T](0), rows, tile.Iota(1, 1, k.width))
	k.out.Tiled(1, k.width).Store(tile.As[T](tile.As[float32](results).Mul(weights).Sum(0)), token, j)
}
