package conformance

import (
	"fmt"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestPipelines(t *testing.T) { pipelineSuite().test(t) }

// Each case runs at every depth, with tiles that are too small for Hopper's asynchronous products, and large enough.
func pipelineSuite() (s suite) {
	half := func(v int) f16 { return tile.Convert[f16](v) }
	for depth := 1; depth <= 4; depth++ {
		s.add(fmt.Sprintf("F17/depth_%d/sum", depth), func(r *rig) {
			x := generate(r, func(i int) float32 {
				if i >= 70 {
					return float32(nan)
				}
				return float32(i + 1)
			}, 128)
			k := paddedSum{stages(depth), x.Slice(0, 0, 70), zeros[float32](r, 1)}
			r.run(k)
			want(r, k.Out, 2667)
		})
		for _, n := range []int{16, 64} {
			name := fmt.Sprintf("/depth_%d/%d", depth, n)
			s.add("F17"+name, func(r *rig) {
				x := generate(r, func(i int) f16 {
					if i%128 >= 70 {
						return tile.Convert[f16](nan)
					}
					return half(i%128 + 1)
				}, n, 128)
				k := paddedProduct{stages(depth), n, x.Slice(1, 0, 70), filled(r, half(1), n, 96), zeros[float32](r, 2, n, n)}
				r.run(k)
				wantAll(r, k.Out.Index(0, 0), 2667)
				wantAll(r, k.Out.Index(0, 1), 70*71/2)
			})
			s.add("F18"+name, func(r *rig) {
				for trips := range 6 {
					k := fewTrips{stages(depth), n, filled(r, half(1), trips, n, n),
						generate(r, func(i int) f16 { return half(i/(n*n) + 1) }, trips, n, n), random[float32](r, n, n)}
					r.run(k)
					wantAll(r, k.Out, float32(n*trips*(trips+1)/2))
				}
			})
			s.add("F19"+name, func(r *rig) {
				k := skipping{stages(depth), n, of(r, 2, -1, 0, 3, -1, 2),
					generate(r, func(i int) f16 { return half(10 * (i/(n*n) + 1)) }, 4, n, n), zeros[float32](r, 2, n, n)}
				r.run(k)
				wantAll(r, k.Out.Index(0, 0), 400)
				wantAll(r, k.Out.Index(0, 1), float32(n*(900+100+1600+900)))
			})
			s.add("F20"+name, func(r *rig) {
				for _, way := range []string{"tiles", "product", "atomic"} {
					twice := generate(r, func(i int) f16 { return half(2 * max(0, 1-i%(n+1))) }, n, n)
					k := dependent{stages(depth), n, way, filled(r, half(1), 6, n, n), twice}
					r.run(k)
					wantEach(r, k.Rows, func(i int) f16 { return half(2<<(i/(n*n)) - 1) })
				}
			})
		}
	}
	for _, exit := range []string{"break", "continue", "return", "threads", "two_loops"} {
		s.add("exits/"+exit, func(r *rig) {
			r.run(exits{Exit: exit, X: random[f16](r, 64, 6*32), Y: random[f16](r, 64, 6*32), Out: random[float32](r, 12, 64, 64), Marks: zeros[int](r, 12, 40)})
		})
	}
	for _, n := range []int{8, 32, 128} {
		s.add(fmt.Sprint("lazy_sums/", n), func(r *rig) {
			small := func(i int) f16 { return half(i*i%7%3 - 1) }
			r.run(lazySums{Rows: n, Q: generate(r, small, n, 64), K: generate(r, small, 7*64, 64), Limits: of[float32](r, 99, 0, 99, 99, 5, 20, 99), Out: random[float32](r, n, 64)})
		})
	}
	s.add("linear_attention", func(r *rig) {
		r.run(linearAttention{Q: random[f16](r, 150, 64), K: random[f16](r, 150, 64), V: random[f16](r, 150, 64), Out: random[float32](r, 150, 64)})
	})
	return s
}

type paddedSum struct {
	one
	X, Out tile.Array[float32]
}

func (k paddedSum) Run(tile.Block) {
	x, sum := k.X.Tiled(32).Pad(7), tile.Zeros[float32](32)
	for i := range x.Count(0) {
		sum = sum.Add(x.Load(i))
	}
	put1(k.Out, sum.Sum(0))
}

// paddedProduct sums rows by a product, which gets them a pipeline: padded with 7, and with zeros as TMA can.
type paddedProduct struct {
	one
	N       int `tile:"const"`
	X, Ones tile.Array[f16]
	Out     tile.Array[float32]
}

func (k paddedProduct) Run(tile.Block) {
	xs, sevens, plain := k.X.Tiled(k.N, 32), tile.Zeros[float32](k.N, k.N), tile.Zeros[float32](k.N, k.N)
	for i := range xs.Count(1) {
		ones := k.Ones.Tiled(k.N, 32).Load(0, i).T()
		sevens = tile.MMA(xs.Pad(tile.Convert[f16](7)).Load(0, i), ones, sevens)
		plain = tile.MMA(xs.Load(0, i), ones, plain)
	}
	put2(k.Out.Index(0, 0), sevens)
	put2(k.Out.Index(0, 1), plain)
}

type fewTrips struct {
	one
	N    int `tile:"const"`
	X, Y tile.Array[f16]
	Out  tile.Array[float32]
}

func (k fewTrips) Run(tile.Block) {
	acc := tile.Zeros[float32](k.N, k.N)
	for i := range k.X.Dim(0) {
		acc = tile.MMA(square(k.X, i, k.N), square(k.Y, i, k.N), acc)
	}
	put2(k.Out, acc)
}

type skipping struct {
	one
	N     int `tile:"const"`
	Index tile.Array[int]
	X     tile.Array[f16]
	Out   tile.Array[float32]
}

func (k skipping) Run(tile.Block) {
	sum, squares := tile.Zeros[float32](k.N, k.N), tile.Zeros[float32](k.N, k.N)
	for i := range k.Index.Len() {
		if j := k.Index.At(i); j >= 0 {
			sum = sum.Add(tile.As[float32](square(k.X, j, k.N)).Scale(float32(i + 1)))
			squares = tile.MMA(square(k.X, j, k.N), square(k.X, j, k.N), squares)
		}
	}
	put2(k.Out.Index(0, 0), sum)
	put2(k.Out.Index(0, 1), squares)
}

type dependent struct {
	one
	N           int    `tile:"const"`
	Way         string `tile:"const"`
	Rows, Twice tile.Array[f16]
}

func (k dependent) Run(tile.Block) {
	for i := range k.Rows.Dim(0) - 1 {
		x, next := square(k.Rows, i, k.N), k.Rows.Index(0, i+1).Tiled(k.N, k.N)
		if k.Way == "tiles" {
			next.Store(x.Add(x).Add(next.Load(0, 0)), 0, 0)
			continue
		}
		doubled := tile.As[f16](tile.MMA(x, k.Twice.Tiled(k.N, k.N).Load(0, 0), tile.Zeros[float32](k.N, k.N)))
		if k.Way == "atomic" {
			next.AtomicAdd(doubled, 0, 0)
		} else {
			next.Store(doubled.Add(next.Load(0, 0)), 0, 0)
		}
	}
}

// exits leaves or interrupts a loop of products at a trip that differs from block to block.
type exits struct {
	one
	Exit  string `tile:"const"`
	X, Y  tile.Array[f16]
	Out   tile.Array[float32]
	Marks tile.Array[int]
}

func (k exits) Grid() tile.Grid { return tile.Blocks(k.Out.Dim(0)) }

func (k exits) Run(b tile.Block) {
	xs, ys := k.X.Tiled(64, 32), k.Y.Tiled(64, 32)
	acc := tile.Zeros[float32](64, 64)
	for s := range xs.Count(1) {
		x, y := xs.Load(0, s), ys.Load(0, s)
		if s == b.ID(0)%7 {
			if k.Exit == "continue" {
				continue
			} else if k.Exit == "return" {
				return
			} else if k.Exit == "threads" {
				b.Threads(40, func(t tile.Thread) { k.Marks.Set(s+t.ID(), b.ID(0), t.ID()) })
			}
		}
		acc = tile.MMA(x, y.T(), acc)
		if k.Exit == "break" && acc.Max(0).Max(1).Item() > float32(10*b.ID(0)) {
			break
		}
	}
	if k.Exit == "two_loops" {
		for s := b.ID(0) % 6; s >= 0; s -= 2 {
			acc = tile.MMA(ys.Load(0, s), xs.Load(0, s).T(), acc)
		}
	}
	put2(k.Out.Index(0, b.ID(0)), acc)
}

// linearAttention has a factor that its mask makes partly constant, and sums that are a factor of the next trip.
type linearAttention struct {
	one
	Q, K, V tile.Array[f16]
	Out     tile.Array[float32]
}

func (k linearAttention) Run(tile.Block) {
	zero := tile.Zeros[float32](64, 64)
	state := zero
	for i := range k.Q.Tiled(64, 64).Count(0) {
		q, key, v := k.Q.Tiled(64, 64).Load(i, 0), k.K.Tiled(64, 64).Load(i, 0), k.V.Tiled(64, 64).Load(i, 0)
		scores := tile.MapIndex(tile.MMA(q, key.T(), zero), func(score float32, at tile.Coord) f16 {
			if at[1] > at[0] {
				score = 0
			}
			return tile.Convert[f16](score)
		})
		k.Out.Tiled(64, 64).Store(tile.MMA(scores, v, tile.MMA(q, tile.As[f16](state), zero)), i, 0)
		state = tile.MMA(key.T(), v, state)
	}
}

// lazySums changes its sums only in the trips that have a score over their limit. Few rows are multiplied as columns.
type lazySums struct {
	one
	Rows        int `tile:"const"`
	Q, K        tile.Array[f16]
	Limits, Out tile.Array[float32]
}

func (k lazySums) Run(tile.Block) {
	multiply := func(a, b tile.Tile[f16], acc tile.Tile[float32]) tile.Tile[float32] {
		if k.Rows < 64 {
			return tile.MMA(b.T(), a.T(), acc.T()).T()
		}
		return tile.MMA(a, b, acc)
	}
	q, keys, acc := k.Q.Tiled(k.Rows, 64).Load(0, 0), k.K.Tiled(64, 64), tile.Zeros[float32](k.Rows, 64)
	for i := range keys.Count(0) {
		scores, limit := multiply(q, keys.Load(i, 0).T(), tile.Zeros[float32](k.Rows, 64)), k.Limits.Tiled(1).Load(i)
		if tile.Map2(scores, limit, func(x, limit float32) bool { return x > limit }).Reshape(k.Rows*64).Reduce(0, func(x, y bool) bool { return x || y }).Item() {
			acc = scores.Max(1).Sub(acc)
		}
		acc = multiply(tile.As[f16](scores), keys.Load(i, 0), acc)
	}
	put2(k.Out, acc)
}
