package front_test

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

type loops struct {
	oneBlock
	Case int `tile:"const"`
	N    int
	A    tile.Array[float32]
}

func (k loops) Run(b tile.Block) { loopCases()[k.Case].run(k) }

func (k loops) load(i int) tile.Tile[float32] { return k.A.Tiled(16).Load(i) }
func (k loops) keep(x tile.Tile[float32])     { k.A.Tiled(x.Dim(0)).Store(x, 0) }

func (k loops) product(acc tile.Tile[float32]) tile.Tile[float32] { return tile.MMA(acc, acc, acc) }

func naturals(yield func(int) bool) {
	for i := 0; yield(i); i++ {
	}
}

type loopCase struct {
	name          string
	loops, locals int
	run           func(k loops)
}

func loopCases() []loopCase {
	return []loopCase{
		{"tiny", 0, 0, func(k loops) {
			for i := range 4 {
				k.A.Set(1, i)
			}
		}},
		{"long", 1, 0, func(k loops) {
			for i := range 100 {
				k.A.Set(1, i)
			}
		}},
		{"products", 1, 0, func(k loops) {
			acc, scales := tile.Zeros[float32](2, 2), [4]float32{1, 2, 3, 4}
			for i := range 4 {
				acc = k.product(acc).Scale(scales[i])
			}
		}},
		{"a shape that is computed", 0, 0, func(k loops) {
			n := 0
			for i := range 5000 {
				n = (n + i) % 5
			}
			k.keep(tile.Zeros[float32](1 << n))
		}},
		{"a shape from an iterator that tests yield", 0, 0, func(k loops) {
			for i := range naturals {
				if k.keep(tile.Zeros[float32](1 << (i % 12))); i == 20 {
					break
				}
			}
		}},
		{"the same, with a run-time exit too", 0, 0, func(k loops) {
			for i := range naturals {
				if i == k.N || i == 5 {
					return
				}
				k.keep(tile.Zeros[float32](1 << i))
			}
		}},
		{"the same, with the exit in a branch of its own", 0, 0, func(k loops) {
			for i := range naturals {
				if k.A.At(i) > 0 {
					break
				}
				if k.keep(tile.Zeros[float32](1 << i)); i == 5 {
					return
				}
			}
		}},
		{"the same, with the exit in the test", 0, 0, func(k loops) {
			yield := func(i int) bool {
				k.keep(tile.Zeros[float32](1 << i))
				return i < 5 && k.A.At(i) > 0
			}
			for i := 0; yield(i); i++ {
			}
		}},
		{"such an iterator that only the run ends", 1, 0, func(k loops) {
			for i := range naturals {
				if k.keep(k.load(i)); i == k.N {
					break
				}
			}
		}},
		{"a shape from a table", 0, 0, func(k loops) {
			var table [500]int
			for i := range table {
				table[i] = i * i
			}
			k.keep(tile.Zeros[float32](table[16]))
		}},
		{"a shape from a table that much code fills", 0, 0, func(k loops) {
			var table [64]int
			for i := range 200 {
				k.A.Set(1, i)
				table[bits.Len(uint(i))]++
			}
			k.keep(tile.Zeros[float32](table[5]))
		}},
		{"a shape that comes out of much code", 1, 0, func(k loops) {
			n := 1
			for i := range 40 {
				k.keep(k.load(i))
				if i%10 == 0 {
					n *= 2
				}
			}
			for range 40 {
				k.keep(tile.Zeros[float32](n))
			}
		}},
		{"a shape that changes", 0, 0, func(k loops) {
			x := k.A.Tiled(1 << 15).Load(0)
			for x.Dim(0) > 1 {
				x = x.Extract(0, 0, x.Dim(0)/2).Add(x.Extract(0, 1, x.Dim(0)/2))
			}
			k.keep(x)
		}},
		{"only the loop that gives the shape", 2, 0, func(k loops) {
			for i := range 2 {
				acc := tile.Zeros[float32](16<<i, 16<<i)
				for range 8 {
					acc = k.product(acc)
				}
			}
		}},
		{"an inner bound from an outer counter", 1, 0, func(k loops) {
			for range 50 {
				for i := range 20 {
					for j := range i % 3 {
						k.keep(tile.Zeros[float32](1 << j))
					}
				}
			}
		}},
		{"a constant that is never changed", 1, 0, func(k loops) {
			s := struct{ size, count int }{size: 8}
			for range k.N {
				if k.A.Rank() > 1 {
					s.size++
				}
				s = struct{ size, count int }{s.size, s.count + 1}
				k.keep(tile.Zeros[float32](s.size))
			}
		}},
		{"a branch that no trip takes", 0, 0, func(k loops) {
			for i := range 30 {
				if i*i == 50 {
					k.A.At(1, 2)
				}
				k.keep(k.load(i))
			}
		}},
		{"a tile that the first trip sets", 1, 0, func(k loops) {
			var previous tile.Tile[float32]
			for i := range k.N {
				if i > 0 {
					k.keep(previous)
				}
				previous = k.load(i)
			}
			k.keep(previous)
		}},
		{"an array of tiles", 1, 0, func(k loops) {
			zero := tile.Zeros[float32](16, 16)
			accs := [2]tile.Tile[float32]{zero, zero}
			for range k.N {
				for i := range accs {
					accs[i] = k.product(accs[i])
				}
			}
		}},
		{"an array in registers", 1, 0, func(k loops) {
			var sums [128]float32
			for step := range k.N {
				for i := range 16 {
					for j := range 8 {
						sums[8*i+j] += k.A.At(step+i) * k.A.At(j)
					}
				}
			}
		}},
		{"an array in memory beside a constant", 1, 1, func(k loops) {
			s := struct {
				size int
				from tile.Array[float32]
				sums [64]float32
			}{8, k.A, [64]float32{1}}
			for i := range k.N {
				s.sums[i%64]++
			}
			whole := s
			k.keep(tile.Zeros[float32](whole.size))
		}},
		{"a table of constants", 1, 0, func(k loops) {
			table := [64]float32{1, 2, 3}
			for i := range k.N {
				k.A.Set(table[i%64], i)
			}
		}},
		{"an array in memory", 1, 1, func(k loops) {
			sums := [64]float32{1}
			for i := range k.N {
				sums[i%64]++
			}
		}},
	}
}

func TestLoopsAreUnrolledOnlyForAReason(t *testing.T) {
	for i, c := range loopCases() {
		t.Run(c.name, func(t *testing.T) {
			f := mustCompile(t, loops{Case: i, A: array[float32](8)})
			if got := []int{len(opsOf(f, ir.Loop)), len(opsOf(f, ir.Local))}; !slices.Equal(got, []int{c.loops, c.locals}) {
				t.Errorf("got %v loops and locals, want %d and %d", got, c.loops, c.locals)
			}
		})
	}
}

// scratch has a loop that would exceed the limit on Shared arrays if it were unrolled.
type scratch struct {
	oneBlock
	Values [4]int
}

func (k scratch) Run(b tile.Block) {
	for _, v := range k.Values {
		tile.Shared[int](b, 16384).Set(v, 0)
	}
}

func TestUnrollingDoesNotMultiplySharedArrays(t *testing.T) {
	if got := len(opsOf(mustCompile(t, scratch{}), ir.Shared)); got != 1 {
		t.Errorf("got %d Shared arrays, want 1", got)
	}
}

// nests repeats a nest of loops, of which some have constant bounds.
type nests struct {
	oneBlock
	Depth, Repeats int `tile:"const"`
	N              int
	A              tile.Array[int]
}

func (k nests) Run(tile.Block) {
	sum := 0
	k.repeat(k.Repeats, &sum)
}

func (k nests) repeat(n int, sum *int) {
	if n > 0 {
		k.nest(k.Depth, sum)
		k.repeat(n-1, sum)
	}
}

func (k nests) nest(depth int, sum *int) {
	for i := range [2]int{k.N, 3}[depth%2] {
		k.A.Set(*sum, i)
		if *sum += i; depth > 0 {
			k.nest(depth-1, sum)
		}
	}
}

// Values are never reused, so their number measures all tries together.
func TestWorkGrowsWithSizeTimesDepth(t *testing.T) {
	work := func(depth, repeats int) int {
		return mustCompile(t, nests{Depth: depth, Repeats: repeats, A: array[int](8)}).NumValues()
	}
	base := work(4, 5)
	if long := work(4, 50); long > 11*base {
		t.Errorf("ten times the code takes %d values against %d", long, base)
	}
	if deep := work(40, 1); deep > 100*work(4, 1) { // a loop is evaluated again for each around it
		t.Errorf("ten times the depth takes %d values against %d", deep, work(4, 1))
	}
}
