package ops

import "github.com/gotile/gotile/tile"

// bandHeight tiles of an expert's rows run together. Those stay in L2 while its weights pass.
const bandHeight = 16

// A band is the rows from first to end, which are one expert's, and start with the firstTile-th tile of rows.
type band struct{ expert, first, end, firstTile int32 }

// sorter is a counting sort, which gives each route a row among those of its expert. Atomics
// decide which one, and no result shows that, since a product treats all of its rows alike.
type sorter struct {
	routes, rows tile.Array[int32] // [tokens, k]: the expert of each route, and the row that it gets, or -1
	tokens       tile.Array[int32] // of each row
	bands        tile.Array[band]  // of each tile of rows; those after the last are empty
	counts       tile.Array[int32] // [blocks, experts]: the routes of each block, if there are several
	experts      int
	share        int // a block's tokens
	chosen       int `tile:"const"` // k
	width        int `tile:"const"` // of a tile that has all experts
	height       int `tile:"const"` // of a tile of rows
}

const sortingThreads = 1024

func sortRoutes(s *steps, routes tile.Array[int32], experts, height int) sorter {
	const mostBlocks = 128 // each reads the counts of all
	tokens, chosen, pairs := routes.Dim(0), routes.Dim(1), routes.Len()
	k := sorter{
		routes: routes, rows: temporary[int32](s, tokens, chosen), tokens: temporary[int32](s, pairs),
		bands:   temporary[band](s, (pairs+min(experts, pairs)*(height-1))/height),
		experts: experts, share: max(sortingThreads/chosen, tile.CeilDiv(tokens, mostBlocks)),
		chosen: chosen, width: tileExtent(experts, 32, mostExperts), height: height,
	}
	if tokens > k.share {
		k.counts = temporary[int32](s, tile.CeilDiv(tokens, k.share), experts)
		s.launch(counter{k})
	}
	s.launch(k)
	return k
}

func (k sorter) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.routes.Dim(0), k.share)) }

func (k sorter) Hints() tile.Hints {
	return tile.Hints{Warps: sortingThreads / tile.WarpSize, Occupancy: 1}
}

// eachRoute gives each of a block's routes a thread.
func (k sorter) eachRoute(b tile.Block, visit func(token, i, expert int)) {
	first := b.ID(0) * k.share
	b.Threads(min(k.share, k.routes.Dim(0)-first)*k.chosen, func(t tile.Thread) {
		token, i := first+t.ID()/k.chosen, t.ID()%k.chosen
		visit(token, i, int(k.routes.At(token, i)))
	})
}

// count returns how many of a block's routes each expert has.
func (k sorter) count(b tile.Block) tile.Tile[int32] {
	counts := tile.Shared[int32](b, k.width)
	k.eachRoute(b, func(_, _, expert int) {
		if expert < -1 || expert >= k.experts {
			panic("ops.MixtureOfExperts: a route names an expert that is not there")
		} else if expert >= 0 {
			tile.AtomicAdd(counts.Ptr(expert), 1, tile.Relaxed)
		}
	})
	return counts.Tiled(k.width).Load(0)
}

type counter struct{ sorter }

func (k counter) Run(b tile.Block) {
	k.counts.Index(0, b.ID(0)).Tiled(k.width).Store(k.count(b), 0)
}

// totals returns how many routes each expert has in all blocks, and in those before this one.
func (k sorter) totals(b tile.Block) (all, before tile.Tile[int32]) {
	if k.counts.Rank() == 0 {
		return k.count(b), tile.Zeros[int32](k.width)
	}
	step := min(64, 8*sortingThreads/k.width)
	sums, experts := tile.Shared[int32](b, 2, k.width), tile.Iota(1, 1, k.width) // a Sum over so many warps takes longer
	for i := range tile.CeilDiv(k.counts.Dim(0), step) {
		counts := k.counts.Tiled(step, k.width).Load(i, 0)
		side := tile.Map(tile.Iota(0, step, 1), func(row int) int { return min(1, max(0, i*step+row+1-b.ID(0))) })
		sums.ScatterAdd(counts, side, experts)
	}
	before = sums.Index(0, 0).Tiled(k.width).Load(0)
	return before.Add(sums.Index(0, 1).Tiled(k.width).Load(0)), before
}

// An allotment is the rows of an expert, and its tiles. Both end before the given one.
type allotment struct{ rows, end, endTile int32 }

// allot gives each expert so many rows, after those of the experts before it.
func allot(rows tile.Tile[int32], height int32) tile.Tile[allotment] {
	return tile.Map(rows, func(n int32) allotment { return allotment{n, n, (n + height - 1) / height} }).
		Scan(0, func(x, y allotment) allotment { return allotment{y.rows, x.end + y.end, x.endTile + y.endTile} })
}

// bandOf returns that of the i-th tile of rows. There are width shares, which is a power of two.
func bandOf(shares tile.Array[allotment], width int, i, height int32) band {
	expert := 0
	for step := width / 2; step > 0; step /= 2 {
		if shares.At(expert+step-1).endTile <= i {
			expert += step
		}
	}
	a := shares.At(expert)
	if i >= a.endTile {
		return band{}
	}
	start := a.endTile - (a.rows+height-1)/height
	skipped := (i - start) / bandHeight * bandHeight
	first := a.end - a.rows + skipped*height
	return band{int32(expert), first, first + min(a.end-first, bandHeight*height), start + skipped}
}

func (k sorter) Run(b tile.Block) {
	height := int32(k.height)
	all, before := k.totals(b)
	allotted := allot(all, height)
	shares, next := tile.Shared[allotment](b, k.width), tile.Shared[int32](b, k.width)
	shares.Tiled(k.width).Store(allotted, 0)
	next.Tiled(k.width).Store(tile.Map2(allotted, before, func(a allotment, before int32) int32 { return a.end - a.rows + before }), 0)

	k.eachRoute(b, func(token, i, expert int) {
		row := int32(-1)
		if expert >= 0 {
			row = tile.AtomicAdd(next.Ptr(expert), 1, tile.Relaxed)
			k.tokens.Set(int32(token), int(row))
		}
		k.rows.Set(row, token, i)
	})

	bands := k.bands.Slice(0, b.ID(0)*k.bands.Len()/b.Count(0), (b.ID(0)+1)*k.bands.Len()/b.Count(0))
	b.Threads(bands.Len(), func(t tile.Thread) {
		bands.Set(bandOf(shares, k.width, int32(b.ID(0)*k.bands.Len()/b.Count(0)+t.ID()), height), t.ID())
	})
}
