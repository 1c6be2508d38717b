package gotile_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestExtentsAndDataNeedNoCompile(t *testing.T) {
	t.Setenv("GOTILE_CACHE", "off")
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for _, n := range []int{3, 0, 1, 64, 1000} {
			x, want := make([]int32, n), make([]int32, n)
			for i := range x {
				x[i], want[i] = int32(i), int32(n*i+i)
			}
			y := ints(t, dev, x...)
			check(t, dev.Run(&axpy{X: ints(t, dev, x...), Y: y, A: int32(n), Size: 64}))
			gotiletest.Equal(t, y, want)
		}
		if got := dev.Stats(); got.Compiles != 1 || got.CacheHits != 4 || got.Launches != 5 {
			t.Errorf("got %+v, want 1 compile, 4 hits and 5 launches", got)
		}
	})
}

func TestManyGoroutinesCompileOnce(t *testing.T) {
	t.Setenv("GOTILE_CACHE", "off")
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		cell := gotiletest.New[int32](t, dev)
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				if err := dev.Launch(count{Cell: cell, Blocks: [3]int{1, 1, 1}}); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		gotiletest.Equal(t, cell, []int32{100})
		if got := dev.Stats().Compiles; got != 1 {
			t.Errorf("compiled %d times", got)
		}
	})
}

func TestListsAreCopiedAtLaunch(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const n = 300
		totals, want := gotiletest.New[int32](t, dev, n), make([]int32, n)
		k := &deal{}
		for i := range n {
			k.Hands = append(k.Hands, hand{totals.Slice(0, 0, i+1), make([]int32, i%4)})
		}
		// The table grows, shrinks, repeats and changes, with no Sync in between.
		for round, length := range []int{1, n, 0, 7, 7, n} {
			for i, h := range k.Hands[:length] {
				for j := range h.Cards {
					h.Cards[j] = int32(i + 10*j + 100*(round/2))
					want[i] += h.Cards[j]
				}
			}
			check(t, dev.Launch(&deal{k.Hands[:length]}))
		}
		clear(k.Hands)
		check(t, dev.Sync())
		gotiletest.Equal(t, totals, want)
	})
}

// The lists of many launches are on their way at once, and each takes several copies.
func TestLongListsBehindSlowWork(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		total := ints(t, dev, 0)
		k := pick{total, make([]int32, 20000)}
		check(t, dev.Run(k), dev.Launch(slow(t, dev, total)))
		want := int32(1)
		for i := range int32(100) {
			k.Cards[0], k.Cards[len(k.Cards)-1] = i, i*i
			want += i + i*i
			check(t, dev.Launch(k))
		}
		gotiletest.Equal(t, total, []int32{want})
	})
}

// deep grows the stack in its Grid, which moves all that is on it.
type deep struct{ deal }

func (k deep) Grid() tile.Grid { return tile.Blocks(1 + descend(2000)) }

func descend(depth int) int {
	var room [64]int
	if depth > 0 {
		room[depth%64] = descend(depth - 1)
	}
	return room[0]
}

func TestKernelsOnAMovingStack(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x := ints(t, dev, 0)
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() { dev.Launch(deep{deal{[]hand{{x, []int32{1, 2}}}}}) })
			all.Go(func() { dev.Launch(&deep{deal{[]hand{{x, []int32{100}}}}}) })
			all.Go(runtime.GC)
		}
		all.Wait()
		gotiletest.Equal(t, x, []int32{1030})
	})
}

// lateView narrows its view in Grid, which spoils the alignment and the unit stride.
type lateView struct{ axpy }

func (k *lateView) Grid() tile.Grid {
	k.X = k.X.Slice(0, 1, k.X.Dim(0)).Step(0, 2)
	return k.axpy.Grid()
}

func TestGridMayChangeTheCopy(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		y := ints(t, dev, 0, 0, 0)
		k := &lateView{axpy{X: ints(t, dev, 0, 1, 2, 3, 4, 5), Y: y, A: 10, Size: 64}}
		g := must(dev.Capture(func(q gotile.Queue) error { return q.Launch(k) }))
		check(t, g.Launch(dev), dev.Run(k))
		gotiletest.Equal(t, y, []int32{11, 33, 55})
	})
}

func TestListsOfMatrices(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		filled := func(v float32, depth int) tile.Array[tile.BF16] {
			data := make([]tile.BF16, 64*128)
			for i := range data {
				data[i] = tile.Convert[tile.BF16](v)
			}
			return gotiletest.FromSlice(t, dev, data, 64, 128).Slice(1, 0, depth)
		}
		depths := []int{72, 0, 128}
		var launched []product
		for round := range 2 {
			var k product
			for i, depth := range depths {
				k.X, k.Y = append(k.X, filled(float32(i+1), depth)), append(k.Y, filled(float32(round+2), depth))
				k.Out = append(k.Out, gotiletest.New[float32](t, dev, 1, 1))
			}
			launched = append(launched, k)
		}
		check(t, dev.Launch(launched[0]), dev.Run(launched[1]))
		for round, k := range launched {
			for i, depth := range depths {
				gotiletest.Equal(t, k.Out[i], []float32{float32((i + 1) * (round + 2) * depth)})
			}
		}
	})
}

func TestSyncReturnsTheFirstFault(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		a, cell := ints(t, dev, 0, 0), gotiletest.New[int32](t, dev)
		bad := count{Cell: cell, Blocks: [3]int{2, 3, 4}, Bad: [3]int{1, 2, 3}, Faulty: true}
		check(t, dev.Launch(poke{a, 0, 5}), dev.Launch(bad), dev.Launch(poke{cell.Reshape(1), 9, 0}), dev.Launch(poke{a, 1, 6}))
		if f := wantFault(t, dev.Sync(), "panic: 100% bad"); f.Block != bad.Bad || f.Thread != -1 {
			t.Errorf("got %v, want block %v in tile code", f, bad.Bad)
		}
		check(t, dev.Sync())
		gotiletest.Equal(t, a, []int32{5, 6})
		wantFault(t, dev.Run(poke{a, -7, 0}), "index -7 is out of range for axis 0 of extent 2")

		check(t, dev.Launch(poke{a, 2, 0}))
		wantFault(t, dev.Close(), "index 2")
	})
}

func TestGridLimits(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		cell := gotiletest.New[int32](t, dev)
		check(t, dev.Run(count{Cell: cell, Blocks: [3]int{0, 1, 1}}))
		wantError(t, dev.Run(count{Cell: cell, Blocks: [3]int{1, -2, 1}}), "negative", "-2", "launch_test.go")
		wantError(t, dev.Run(count{Cell: cell, Blocks: [3]int{1 << 16, 1 << 15, 1}}), "limit")
		wantError(t, dev.Run(count{Cell: cell, Blocks: [3]int{1 << 32, 1 << 32, 1}}), "limit")
		blocks := 70000
		if strings.Contains(t.Name(), "sim") {
			blocks = 700 // which has no limit of 65535 to show
		}
		check(t, dev.Run(count{Cell: cell, Blocks: [3]int{1, blocks, 1}}))
		gotiletest.Equal(t, cell, []int32{int32(blocks)})
	})
}

func stdout(t *testing.T, f func()) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "stdout")))
	defer file.Close()
	defer func(old *os.File) { os.Stdout = old }(os.Stdout)
	os.Stdout = file
	f()
	file.Seek(0, io.SeekStart)
	return string(must(io.ReadAll(file)))
}

func TestPrintsKeepTheirOrder(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		half := tile.Convert[tile.F16](1.5)
		g := must(dev.Capture(func(q gotile.Queue) error { return q.Launch(say{7, half}) }))
		got := stdout(t, func() {
			check(t, dev.Launch(say{-3, half}), g.Launch(dev), dev.Sync(), g.Launch(dev), dev.Sync(), dev.Sync())
		})
		want := "n -3 true  1.50 fffffffd [[00 01] [00 01]]\n" + strings.Repeat("n 7 false  1.50 7 [[00 01] [00 01]]\n", 2)
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

type withField[T any] struct{ Field T }

func (withField[T]) Grid() tile.Grid { return tile.Blocks(1) }
func (withField[T]) Run(tile.Block)  {}

type badGrid struct{ Counts []int }

func (k badGrid) Grid() tile.Grid { return tile.Blocks(k.Counts[0]) }
func (badGrid) Run(tile.Block)    {}

type lostHints struct{ withField[int] }

func (*lostHints) Hints() tile.Hints { return tile.Hints{Warps: 1} }

type indirect struct{ *poke }

func TestBadLaunches(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		a, freed, stranger := ints(t, dev, 1), ints(t, dev, 1), ints(t, gotiletest.Open(t, "cpu"), 1)
		check(t, gotile.Free(freed))
		for _, c := range []struct {
			kernel tile.Kernel
			want   []string
		}{
			{nil, []string{"kernel is nil"}},
			{(*lostHints)(nil), []string{"kernel is nil"}},
			{indirect{&poke{A: a}}, []string{"field poke", "pointer"}},
			{poke{}, []string{"kernels_test.go", "zero"}},
			{poke{A: freed.Step(0, 1)}, []string{"launch_test.go", "field A", "freed"}},
			{deal{[]hand{{To: a}, {To: stranger}}}, []string{"field Hands[1].To", "another device"}},
			{deal{[]hand{{To: a}, {To: a.Reshape(1, 1)}}}, []string{"kernels_test.go", "Hands[].To", "share their rank"}},
			{withField[map[int]int]{}, []string{"launch_test.go", "field Field", "map[int]int"}},
			{withField[string]{}, []string{`tile:"const"`}},
			{withField[*int]{}, []string{"pointer"}},
			{withField[[1 << 20]byte]{}, []string{"limit"}},
			{badGrid{}, []string{"launch_test.go", "Grid panics", "index out of range"}},
			{lostHints{}, []string{"pointer receiver"}},
		} {
			wantError(t, dev.Launch(c.kernel), c.want...)
		}
		check(t, dev.Run(withField[tile.Array[int]]{}), dev.Run(&lostHints{}), dev.Run(poke{a, 0, 2}))
		gotiletest.Equal(t, a, []int32{2})
	})
}

// fewestAllocations is what every call of f allocates. A mean would vary: under the race detector, a sync.Pool drops items at random.
func fewestAllocations(f func()) float64 {
	fewest := math.Inf(1)
	for range 200 {
		fewest = min(fewest, testing.AllocsPerRun(1, f))
	}
	return fewest
}

func TestLaunchLeavesItsKernelOnTheStack(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	none := gotiletest.New[int32](t, dev, 0)
	k := axpy{none, none, 1, 64}
	boxed := tile.Kernel(k)
	if got, want := fewestAllocations(func() { dev.Launch(k) }), fewestAllocations(func() { dev.Launch(boxed) }); got > want {
		t.Errorf("a launch allocates %v times, and %v with a kernel that is on the heap", got, want)
	}
}

func TestLaunchAllocatesNothing(t *testing.T) {
	dev := gpu(t)
	k := axpy{ints(t, dev, 1), ints(t, dev, 1), 1, 64}
	if got := testing.AllocsPerRun(1000, func() { dev.Launch(k) }); got > 0 {
		t.Errorf("a launch allocates %v times", got)
	}
	check(t, dev.Sync())
}
