package paths

import "github.com/gotile/gotile/tile"

// product computes Out = A·B, in tiles of 128×N, through 128 bytes of K a step.
type product[F, Sum, Result tile.Number] struct {
	A, B    tile.Array[F]
	Out     tile.Array[Result]
	N, Step int  `tile:"const"`
	Adds    bool `tile:"const"` // to Out
	Paired  bool `tile:"const"`
}

func (k product[F, Sum, Result]) Grid() tile.Grid { return k.Out.Tiled(128, k.N).Grid() }

func (k product[F, Sum, Result]) Hints() (h tile.Hints) {
	if k.Paired {
		h.Cluster[0] = 2
	}
	return h
}

func (k product[F, Sum, Result]) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	as, bs, out := k.A.Tiled(128, k.Step), k.B.Tiled(k.Step, k.N), k.Out.Tiled(128, k.N)
	sums := tile.Zeros[Sum](128, k.N)
	for s := range as.Count(1) {
		sums = tile.MMA(as.Load(i, s), bs.Load(s, j), sums)
	}
	if k.Adds {
		out.AtomicAdd(tile.As[Result](sums), i, j)
	} else {
		out.Store(tile.As[Result](sums), i, j)
	}
}

// scaledProduct is product with block scales, through 128 bytes of K a step. Both factors have K as their last axis.
type scaledProduct[F tile.Scaled, S tile.Scale] struct {
	A, B             tile.Array[F]
	AScales, BScales tile.Array[S]
	Out              tile.Array[float32]
	Blocks           int `tile:"const"` // in a step
}

func (k scaledProduct[F, S]) Grid() tile.Grid { return tile.Blocks(k.A.Dim(0) / 128) }

func (k scaledProduct[F, S]) Run(b tile.Block) {
	as, bs, i := k.A.Tiled(128, 128), k.B.Tiled(128, 128), b.ID(0)
	aScales, bScales := k.AScales.Tiled(128, k.Blocks), k.BScales.Tiled(128, k.Blocks)
	sums := tile.Zeros[float32](128, 128)
	for s := range as.Count(1) {
		sums = tile.ScaledMMA(as.Load(i, s), aScales.Load(i, s), bs.Load(0, s).T(), bScales.Load(0, s).T(), sums)
	}
	k.Out.Tiled(128, 128).Store(sums, i, 0)
}

// chain has the shape of attention: its sums are read, changed and multiplied again.
type chain struct {
	Q, K, V tile.Array[tile.F16]
	Out     tile.Array[float32]
}

func (k chain) Grid() tile.Grid { return tile.Blocks(k.Q.Dim(0) / 128) }

func (k chain) Run(b tile.Block) {
	query, keys, values := k.Q.Tiled(128, 64).Load(b.ID(0), 0), k.K.Tiled(64, 64), k.V.Tiled(64, 64)
	sums := tile.Zeros[float32](128, 64)
	for j := range keys.Count(0) {
		scores := tile.MMA(query, keys.Load(j, 0).T(), tile.Zeros[float32](128, 64))
		sums = tile.MMA(tile.As[tile.F16](scores.Sub(scores.Max(1))), values.Load(j, 0), sums.Scale(-2))
	}
	k.Out.Tiled(128, 64).Store(sums, b.ID(0), 0)
}

// conversions takes each fp8 number to a float, changes it, and takes it back.
type conversions struct {
	In  tile.Array[tile.E4M3]
	Out tile.Array[tile.E5M2]
}

func (k conversions) Grid() tile.Grid { return k.In.Tiled(16, 256).Grid() }

func (k conversions) Run(b tile.Block) {
	x := tile.As[float32](k.In.Tiled(16, 256).Load(b.ID(0), 0))
	k.Out.Tiled(16, 256).Store(tile.As[tile.E5M2](tile.As[tile.E4M3](x.Scale(1.3))), b.ID(0), 0)
}

// longRows needs rows twice that no single CTA can hold.
type longRows struct{ In, Out tile.Array[int32] }

const longRow = 1 << 16

func (k longRows) Grid() tile.Grid { return tile.Blocks(k.In.Dim(0)) }

func (k longRows) Run(b tile.Block) {
	row := k.In.Tiled(1, longRow).Load(b.ID(0), 0)
	k.Out.Tiled(1, longRow).Store(row.Sub(row.Sum(1)), b.ID(0), 0)
}
