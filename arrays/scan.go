package arrays

import (
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// Scan sets each element of dst to that of src, combined with all before it along axis. dst may be src.
func Scan[T any](q gotile.Queue, dst, src tile.Array[T], op Op[T], axis int) error {
	return run(q, "Scan", func(c *call) {
		checkFunction(named(c, "dst", dst), "op", op)
		checkScan(c, dst, src, axis)
		scan(c, dst, src, folding[T, T]{same[T]{}, op}, same[T]{}, axis, 0)
	})
}

// ExclusiveScan is like [Scan], but leaves out each element itself, and so starts with op's identity.
func ExclusiveScan[T any](q gotile.Queue, dst, src tile.Array[T], op Op[T], axis int) error {
	return run(q, "ExclusiveScan", func(c *call) {
		checkFunction(named(c, "dst", dst), "op", op)
		if checkScan(c, dst, src, axis); overlap.InPlace(dst, src) { // a block reads the end of another's tile
			src = copied(c, src)
		}
		scan(c, dst, src, folding[T, T]{same[T]{}, op}, same[T]{}, axis, 1)
	})
}

// CumSum is [Scan] by addition, in the type that [Sum] adds in.
func CumSum[To, From tile.Number](q gotile.Queue, dst tile.Array[To], src tile.Array[From], axis int) error {
	return run(q, "CumSum", func(c *call) {
		checkScan(c, dst, src, axis)
		sums := [...]func(*call, tile.Array[To], tile.Array[From], int){cumSum[float32, To, From], cumSum[float64, To, From], cumSum[int32, To, From], cumSum[int64, To, From]}
		sums[sumType[To, From]()](c, dst, src, axis)
	})
}

func cumSum[Acc Real, To, From tile.Number](c *call, dst tile.Array[To], src tile.Array[From], axis int) {
	scan(c, dst, src, folding[From, Acc]{conversion[From, Acc]{}, Add[Acc]{}}, conversion[Acc, To]{}, axis, 0)
}

func checkScan[Out, In any](c *call, dst tile.Array[Out], src tile.Array[In], axis int) {
	out, in := named(c, "dst", dst), named(c, "src", src)
	in.needAxis(axis)
	out.needShape(in.shape)
	apartOrSame(out, in)
}

// scan moves src along by lag elements first.
func scan[Out, Acc, In any](c *call, dst tile.Array[Out], src tile.Array[In], f folding[In, Acc], finish Func[Acc, Out], axis, lag int) {
	if dst.Len() == 0 {
		return
	}
	// With the axis first, a tile's turn comes after that of the one before it.
	order := []int{axis}
	for other := range src.Rank() {
		if other != axis {
			order = append(order, other)
		}
	}
	dst, src = dst.Permute(order...), src.Permute(order...)
	dims := slices.Insert(merged(1, src.Rank(), src, dst), 0, src.Dim(0))
	k := scanner[Out, Acc, In]{dst: dst.Reshape(dims...), src: src.Reshape(dims...), folding: f, finish: finish, lag: lag}
	k.shape = tileShape(k.src, chainRoom(c, src.Len(), max(sizeOf[In](), sizeOf[Acc]())), 0, 256)
	tiles := tile.CeilDiv(dims[0], k.shape[0])
	k.chain = newChain(c, f.op, tiles, tileCount(k.src, k.shape)/tiles*k.lines(), k.lines())
	c.launch(k)
}

// scanner scans along axis 0.
type scanner[Out, Acc, In any] struct {
	dst     tile.Array[Out]
	src     tile.Array[In]
	folding folding[In, Acc]
	finish  Func[Acc, Out]
	chain   chain[Acc]
	shape   extents `tile:"const"` // of a tile
	lag     int     `tile:"const"`
}

// Hints asks for more blocks than the assembler would fit, since they wait. A struct may need its registers.
func (k scanner[Out, Acc, In]) Hints() tile.Hints {
	switch _, halves := bitsOf(*new(Acc)); {
	case halves == 0 || k.chain.window == 0:
		return tile.Hints{}
	case halves == 1 && k.lines() == 1:
		return tile.Hints{Occupancy: 4}
	}
	return tile.Hints{Occupancy: 3}
}

// lines returns how many a tile has.
func (k scanner[Out, Acc, In]) lines() int {
	lines := 1
	for axis := 1; axis < k.src.Rank(); axis++ {
		lines *= k.shape[axis]
	}
	return lines
}

func (k scanner[Out, Acc, In]) Grid() tile.Grid { return tile.Blocks(tileCount(k.src, k.shape)) }

func (k scanner[Out, Acc, In]) Run(b tile.Block) {
	link, op := k.chain.link(b, k.lines()), k.folding.op
	p := placeOf(k.src, k.shape, link.turn)
	start := p.locate(tile.Coord{})
	start[0] -= k.lag
	x := inside(p, k.src.Tiled(k.shape[:p.rank]...).LoadAt(start[:p.rank]...), op.Identity(), func(v In, at tile.Coord) Acc {
		if k.lag > 0 && start[0]+at[0] < 0 {
			return op.Identity()
		}
		return k.folding.lift.Apply(v)
	})
	totals := x.Reduce(0, op.Apply).Reshape(k.lines())
	link.announce(totals)
	if x = x.Scan(0, op.Apply); link.window > 0 { // meanwhile the other posts arrive
		x = tile.Map2(link.before(totals).Reshape(k.shape[1:p.rank]...), x, op.Apply)
	}
	store(p, k.dst, tile.Map(x, k.finish.Apply))
}
