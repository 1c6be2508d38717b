package ops

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// RaggedMatMul computes c = a·b[g] for each group g of rows, as a mixture of experts does, for shapes [M,N], [M,K] and [G,K,N].
// Group g is the rows from ends[g-1], or 0, up to ends[g]. G is at most 2,048, and M at most 2³⁰.
//
// ends stays on the device. If it falls, or passes M, that is a Fault. Rows past its last are left as they are.
// A first launch makes a small table of the groups' tiles.
func RaggedMatMul[T tile.F16 | tile.BF16 | float32](q gotile.Queue, c, a, b tile.Array[T], ends tile.Array[int32]) error {
	const op = "RaggedMatMul"
	err := cmp.Or(checkRagged(op, c, a, b, ends), checkApart(op, overlap.Out("c", c), overlap.In("a", a), overlap.In("b", b), overlap.In("ends", ends)))
	if err != nil || c.Len() == 0 || ends.Len() == 0 {
		return err
	}
	s, t := &steps{q: q}, tilesOfExperts[T](cardOf(q), tile.CeilDiv(c.Dim(0), ends.Len()))
	s.launch(downProduct[T]{expertProduct[T]{c, a, b.T(), bandsOf(s, ends, c.Dim(0), t.m), t}})
	return s.finish(op)
}

// RaggedMatMulBackward computes the gradient of [RaggedMatMul]'s b from that of its c: db[g] is aᵀ·dc over the rows of group g.
// The gradient of a is a RaggedMatMul of dc and b.T().
func RaggedMatMulBackward[T tile.F16 | tile.BF16 | float32](q gotile.Queue, db, dc, a tile.Array[T], ends tile.Array[int32]) error {
	const op = "RaggedMatMulBackward"
	err := cmp.Or(checkRagged(op, dc, a, db, ends), checkApart(op, overlap.Out("db", db), overlap.In("dc", dc), overlap.In("a", a), overlap.In("ends", ends)))
	if err != nil || db.Len() == 0 {
		return err
	}
	return q.Launch(raggedSums[T]{db, dc, a, ends, tilesOfExperts[T](cardOf(q), a.Dim(1))})
}

func checkRagged[T any](op string, c, a, b tile.Array[T], ends tile.Array[int32]) error {
	m, n, k := fromEnd(c, 2), fromEnd(c, 1), fromEnd(a, 1)
	if err := checkEnds(op, ends, c); err != nil {
		return err
	} else if !hasShape(c, m, n) || !hasShape(a, m, k) || !hasShape(b, ends.Len(), k, n) {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [M,N], [M,K] and [%d,K,N], but they are %s, %s and %s", op, ends.Len(), describe(c), describe(a), describe(b))
	}
	return nil
}

func checkEnds[T any](op string, ends tile.Array[int32], c tile.Array[T]) error {
	if groups := fromEnd(ends, 1); !hasShape(ends, groups) || groups > mostExperts || fromEnd(c, 2) > mostRoutes {
		return fmt.Errorf("ops.%s: ends needs the shape [G], with at most %d groups of %d rows in all, but it is %s and c is %s", op, mostExperts, mostRoutes, describe(ends), describe(c))
	}
	return nil
}

// checkGroup is kernel code.
func checkGroup(start, end, rows int) {
	if start < 0 || end < start || end > rows {
		panic("ops: the ends of the groups fall, or pass the last row")
	}
}

type raggedSums[T tile.Float] struct {
	db, dc, a tile.Array[T]
	ends      tile.Array[int32]
	tiles     expertTiles `tile:"const"`
}

func (k raggedSums[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.db.Dim(1), k.tiles.m), tile.CeilDiv(k.db.Dim(2), k.tiles.n), k.ends.Len())
}

func (k raggedSums[T]) Run(b tile.Block) {
	t, i, j, g := k.tiles, b.ID(0), b.ID(1), b.ID(2)
	start, end := 0, int(k.ends.At(g))
	if g > 0 {
		start = int(k.ends.At(g - 1))
	}
	checkGroup(start, end, k.a.Dim(0))
	as, dcs := k.a.Slice(0, start, end).Tiled(t.k, t.m), k.dc.Slice(0, start, end).Tiled(t.k, t.n)
	sums := tile.Zeros[float32](t.m, t.n)
	for s := range as.Count(0) {
		sums = tile.MMA(as.Load(s, i).T(), dcs.Load(s, j), sums)
	}
	k.db.Index(0, g).Tiled(t.m, t.n).Store(tile.As[T](sums), i, j)
}

// banding cuts groups of rows into tiles. It has a band for the most tiles that any ends can give.
type banding struct {
	bands  tile.Array[band]
	ends   tile.Array[int32]
	rows   int
	width  int   `tile:"const"` // of a tile that has all groups
	height int32 `tile:"const"` // of a tile of rows
}

func bandsOf(s *steps, ends tile.Array[int32], rows, height int) tile.Array[band] {
	bands := temporary[band](s, (rows+min(ends.Len(), rows)*(height-1))/height)
	s.launch(banding{bands, ends, rows, tileExtent(ends.Len(), 32, mostExperts), int32(height)})
	return bands
}

func (k banding) Grid() tile.Grid { return k.bands.Tiled(sortingThreads).Grid() }

func (k banding) Run(b tile.Block) {
	ends := k.ends.Tiled(k.width)
	sizes := tile.Map3(ends.LoadAt(-1), ends.Load(0), tile.Iota(0, k.width), func(start, end int32, g int) int32 {
		if g >= k.ends.Len() {
			return 0
		}
		checkGroup(int(start), int(end), k.rows)
		return end - start
	})
	shares, bands := tile.Shared[allotment](b, k.width), k.bands.Chunk(0, b.ID(0), sortingThreads)
	shares.Tiled(k.width).Store(allot(sizes, k.height), 0)
	b.Threads(bands.Len(), func(t tile.Thread) {
		bands.Set(bandOf(shares, k.width, int32(b.ID(0)*sortingThreads+t.ID()), k.height), t.ID())
	})
}
