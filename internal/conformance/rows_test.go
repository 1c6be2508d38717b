package conformance

import (
	"fmt"
	"math"
	"regexp"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

func TestLongRows(t *testing.T) { rowSuite().test(t) }

func rowSuite() (s suite) {
	const cut = "cut into strips"
	for _, c := range []struct {
		form   string
		length int
		says   string
	}{
		{"pieces", 3*piece - 5, cut}, {"branches", piece, cut}, {"ordered", 2 * piece, cut}, {"groups", piece, cut},
		{"search", piece - 3, cut}, {"scanned", piece, "this scan needs a whole row"}, {"uneven", piece + piece/4, cut},
	} {
		s.add(c.form, func(r *rig) {
			r.takes(rowForms{c.form, random[int16](r, 2, c.length), zeros[int32](r, 2, c.length), of(r, 5, -1)}, c.says)
		})
	}
	for _, c := range []struct {
		form           string
		extent, length int
	}{
		{"centred", 5120, 5120}, {"centred", 5120, 5001}, {"centred", 1100, 1102}, {"centred", 50257, 50257}, {"centred", 50257, 50264},
		{"centred", 151936, 151935}, {"centred", 262144, 262144}, {"in order", 5000, 5008}, {"in order", 50257, 50257},
		{"looked up", 18000, 18008}, {"in groups", 35 * 512, 35*512 + 1},
	} {
		s.add(fmt.Sprint(c.form, " ", c.extent, " of ", c.length), func(r *rig) {
			rows := min(3, 1+200000/c.length)
			r.takes(anyRow{c.form, c.extent, random[int16](r, rows, c.length), random[int16](r, rows, c.length), random[int32](r, c.extent)}, cut)
		})
	}
	s.add("span with stages", func(r *rig) {
		k := rowByRow{one{tile.Hints{Warps: 32, Stages: 2, Occupancy: 2}}, random[int32](r, 3, 4096), zeros[int32](r, 3, 1)}
		r.takes(k, "not loaded ahead: 32 warps leave no room for a producer")
	})
	for _, c := range []struct {
		hints          tile.Hints
		height, length int
	}{
		{tile.Hints{Warps: 32, Stages: 1, Occupancy: 2}, 1, 4096}, {tile.Hints{Warps: 32, Stages: 1, Occupancy: 2}, 2, 2001}, {tile.Hints{Stages: 1}, 3, 100},
	} {
		s.add(fmt.Sprint("band sums ", c), func(r *rig) {
			r.takes(bandSums{one{c.hints}, c.height, c.length, random[int32](r, 13*c.height, c.length), zeros[int32](r, c.height, c.length)}, "a trip ahead")
		})
	}
	for _, warps := range []int{8, 32} {
		for _, overlap := range []int{0, 1, 40} {
			s.add(fmt.Sprint("pieces that overlap by ", overlap, " on ", warps), func(r *rig) {
				k := rowPieces{one{tile.Hints{Warps: warps, Occupancy: 2}}, overlap, of[int32](r, 77, 3000), random[int32](r, 8000)}
				if r.run(k); r.dev.Info().Target == "sm_90a" {
					p, err := gotile.Compile(k, "sm_90a")
					if err != nil {
						r.Fatal(err)
					} else if orders := regexp.MustCompile(`bar(rier)?\.sync|barrier\.cluster\.arrive;`).MatchString(p.PTX()); orders != (overlap > 0) {
						r.Errorf("there is a barrier: %v", orders)
					}
				}
			})
		}
	}
	s.add("extremes of bf16", extremesOf[bf16])
	s.add("extremes of f16", extremesOf[f16])
	s.add("shared beside skewed", func(r *rig) {
		r.takes(sharedRow{X: random[int16](r, 2, 20001), Out: zeros[int16](r, 2, 20001)}, cut)
	})
	addSkewed[uint8](&s)
	addSkewed[int16](&s)
	addSkewed[int32](&s)
	return s
}

// rowPieces stores three pieces of a row, whose places are known only at run time.
type rowPieces struct {
	one
	Overlap   int `tile:"const"`
	Cuts, Out tile.Array[int32]
}

func (k rowPieces) Run(tile.Block) {
	const n = 4096
	first, columns := int(k.Cuts.At(0)), min(max(int(k.Cuts.At(1)), 0), n)
	k.Out.Slice(0, 0, first).Tiled(128).Store(tile.Full[int32](1, 128), 0)
	k.Out.Tiled(128).StoreAt(tile.Full[int32](2, 128), first+columns-k.Overlap)
	k.Out.Slice(0, first, first+columns).Tiled(n).Store(tile.As[int32](tile.Iota(0, n)), 0)
}

// extremesOf plants each odd value in each half of a word, in rows of zeros and of the values that lie next to them.
func extremesOf[T f16 | bf16](r *rig) {
	const n = 1 << 14
	tiny := 0x1p-133
	if tile.Convert[float64](tile.Convert[T](tiny)) == 0 {
		tiny = 0x1p-24
	}
	values := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), tiny, -tiny, 3}
	m := 2 * len(values)
	x := generate(r, func(i int) T {
		if row := i / n; i%n == 1001*row {
			return tile.Convert[T](values[row/2%len(values)])
		}
		return tile.Convert[T](values[3+i/n/m])
	}, 3*m, n)
	r.run(rowExtremes[T]{x, zeros[float32](r, 3*m, 2)})
}

type rowExtremes[T f16 | bf16] struct {
	X   tile.Array[T]
	Out tile.Array[float32]
}

func (k rowExtremes[T]) Grid() tile.Grid { return tile.Blocks(k.X.Dim(0)) }

func (k rowExtremes[T]) Run(b tile.Block) {
	x := tile.As[float32](k.X.Tiled(1, 1<<14).Load(b.ID(0), 0))
	k.Out.Tiled(1, 1).Store(x.Max(1), b.ID(0), 0)
	k.Out.Tiled(1, 1).Store(x.Min(1), b.ID(0), 1)
}

type rowByRow struct {
	one
	X, Out tile.Array[int32]
}

func (k rowByRow) Run(tile.Block) {
	for i := range k.X.Dim(0) {
		k.Out.Tiled(1, 1).Store(k.X.Tiled(1, 4096).Load(i, 0).Sum(1), i, 0)
	}
}

// bandSums adds up every other band of rows, each less its sum, and some less their maximum too. In a span, those take turns at a mailbox.
type bandSums struct {
	one
	Height, Width int `tile:"const"`
	X, Out        tile.Array[int32]
}

func (k bandSums) Run(tile.Block) {
	sums := tile.Zeros[int32](k.Height, k.Width)
	for i := k.X.Dim(0)/k.Height - 1; i >= 0; i -= 2 {
		x := k.X.Chunk(0, i, k.Height).Tiled(k.Height, k.Width).Load(0, 0)
		if x = x.Sub(x.Sum(1)); i%3 != 0 {
			x = x.Sub(x.Max(1))
		}
		sums = sums.Add(x)
	}
	k.Out.Tiled(k.Height, k.Width).Store(sums, 0, 0)
}

// sharedRow holds a row of a Shared array, in the layout that a skewed row has.
type sharedRow struct {
	one
	X, Out tile.Array[int16]
}

func (k sharedRow) Run(b tile.Block) {
	const n = 1 << 14
	row := tile.Shared[int16](b, 1, n).Tiled(1, n)
	row.Store(k.X.Tiled(1, n).Load(0, 0), 0, 0)
	x, y := k.X.Tiled(1, n).Load(1, 0), row.Load(0, 0)
	k.Out.Tiled(1, n).Store(x.Sub(y.Max(1)).Add(y).Add(x.Sum(1)), 1, 0)
}

// anyRow computes on a tile that is a row of any extent. Where X is longer, the rest must not count, and that of Out must stay.
type anyRow struct {
	Form   string `tile:"const"`
	Extent int    `tile:"const"`
	X, Out tile.Array[int16]
	Table  tile.Array[int32]
}

func (k anyRow) Grid() tile.Grid { return tile.Blocks(k.X.Dim(0)) }

func (k anyRow) Run(b tile.Block) {
	x := tile.As[int32](k.X.Tiled(1, k.Extent).Pad(99).Load(b.ID(0), 0))
	switch k.Form {
	case "centred":
		x = x.Sub(x.Max(1))
		x = x.Add(x.Sum(1))
	case "in order":
		x = x.Add(x.Reduce(1, func(_, last int32) int32 { return last })).Add(tile.As[int32](x.ArgMax(1)))
	case "looked up":
		x = tile.MapIndex(x.Sub(x.Sum(1)), func(v int32, at tile.Coord) int32 { return v + k.Table.At(at[1]) })
	case "in groups":
		groups := x.Sub(x.Sum(1)).Reshape(k.Extent/512, 512)
		x = groups.Sub(groups.Min(1)).Reshape(1, k.Extent)
	}
	k.Out.Tiled(1, k.Extent).Store(tile.As[int16](x), b.ID(0), 0)
}

// addSkewed adds rows that start at every distance from 16 bytes, in the middle of arrays whose other elements must stay.
func addSkewed[T uint8 | int16 | int32](s *suite) {
	const mirrored, stretched = "through shared memory, as its rows", "in stretches"
	for _, c := range []struct {
		height, width int // of a tile
		length, gap   int // of a row, and between rows
		row, column   int // of the first tile
		says          string
	}{
		{32, 80, 65, 0, 0, 0, mirrored}, {32, 80, 77, 2, -3, 0, mirrored}, {32, 96, 3, 0, -1, 0, mirrored}, {24, 100, 131, 0, 0, 0, mirrored},
		{32, 80, 65, 0, math.MinInt, 0, mirrored}, {32, 80, 65, 0, math.MaxInt - 40, 0, mirrored},
		{1, 4096, 3999, 0, 0, 0, stretched}, {1, 4096, 4090, 4, 0, -3, stretched}, {2, 2048, 2500, 1, -1, 5, stretched},
	} {
		s.add(fmt.Sprintf("skewed %T %v", T(0), c), func(r *rig) {
			view := func(skew int) tile.Array[T] {
				const rows, margin = 37, 32
				n := min(rows, 17*c.height)
				return random[T](r, n*(c.length+c.gap)+2*margin).Slice(0, skew, skew+n*(c.length+c.gap)).Reshape(n, c.length+c.gap).Slice(1, 0, c.length)
			}
			r.takes(skewedRows[T]{c.height, c.width, c.column, c.row, view(18), view(22)}, c.says)
		})
	}
}

type skewedRows[T tile.Number] struct {
	Height, Width, Column int `tile:"const"`
	Row                   int
	X, Out                tile.Array[T]
}

func (k skewedRows[T]) Grid() tile.Grid { return tile.Blocks(k.X.Dim(0)/k.Height + 2) }

func (k skewedRows[T]) Run(b tile.Block) {
	row := k.Row + b.ID(0)*k.Height
	x := k.X.Tiled(k.Height, k.Width).Pad(tile.Convert[T](5)).LoadAt(row, k.Column)
	k.Out.Tiled(k.Height, k.Width).StoreAt(x.Add(x.Sum(1)), row, k.Column)
}

const piece = 1 << 15

// rowForms computes on a row of X in one of several forms.
type rowForms struct {
	Form   string `tile:"const"`
	X      tile.Array[int16]
	Out    tile.Array[int32]
	Labels tile.Array[int]
}

func (k rowForms) Grid() tile.Grid { return tile.Blocks(k.X.Dim(0)) }

func (k rowForms) Run(b tile.Block) {
	row := b.ID(0)
	load := func(length, at int) tile.Tile[int32] { return tile.As[int32](k.X.Tiled(1, length).LoadAt(row, at)) }
	store := func(x tile.Tile[int32], at int) { k.Out.Tiled(1, x.Dim(1)).StoreAt(x, row, at) }
	switch k.Form {
	case "pieces":
		pieces, top, sum := [3]tile.Tile[int32]{}, tile.Zeros[int32](1, 1), tile.Zeros[int32](1, 1)
		for i := range pieces {
			pieces[i] = load(piece, i*piece)
			top = top.Maximum(pieces[i].Max(1))
		}
		for i := range pieces {
			sum = sum.Add(pieces[i].Sub(top).Sum(1))
		}
		for i := range pieces {
			store(pieces[i].Add(sum), i*piece)
		}
	case "uneven":
		x, y := load(piece, 0), load(piece/4, piece)
		sum := x.Sum(1).Add(y.Min(1))
		store(x.Sub(sum), 0)
		store(y.Sub(sum), piece-8) // over the end of x
	case "branches":
		label := k.Labels.At(row)
		if label < 0 {
			store(tile.Full[int32](7, 1, piece), 0)
			return
		}
		x := load(piece, 0)
		if x.Sum(1).Item()&1 == 0 {
			x = x.Sub(x.Min(1))
		}
		store(tile.MapIndex(x.Sub(x.Max(1)), func(v int32, at tile.Coord) int32 { return v + int32(at[1]-label) }), 0)
	case "ordered":
		x := load(2*piece, 0)
		lastOdd := x.Reduce(1, func(a, b int32) int32 {
			if b&1 == 0 && a&1 != 0 {
				return a
			}
			return b
		})
		store(x.Add(lastOdd).Add(tile.As[int32](x.ArgMax(1))), 0)
	case "groups":
		x := load(piece, 0)
		groups := x.Sub(x.Max(1)).Reshape(piece/128, 128)
		store(groups.Sub(groups.Min(1)).Reshape(1, piece), 0)
	case "search":
		x, least := load(2*piece, 0), int32(-8)
		for tile.Map(x, func(v int32) int32 { return min(max(v-least, 0), 1) }).Sum(1).Item() > piece/2 {
			x, least = x.Sub(tile.Full[int32](1)), least+1
		}
		store(x.Maximum(tile.Full(least)), 0)
	case "scanned":
		x := load(piece, 0)
		store(x.Scan(1, func(a, b int32) int32 { return a + b }).Sub(x.Sum(1)), 0)
	}
}
