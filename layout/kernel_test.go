package layout_test

import (
	"embed"
	"errors"
	"math/bits"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

//go:embed *_test.go
var files embed.FS

func init() { gotile.Register(files) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// results uses every operation. It runs on the host and in a kernel.
func results(a layout.Layout, s layout.Swizzle, i int) [16]int {
	two, three := layout.MustParse("2:1"), must(layout.Parse("3:1"))
	var tiler layout.Tiler = layout.ByMode(two, three)
	_, err := layout.Complement(layout.MustParse("(2,2):(1,1)"), 8)
	sizes := 0
	for mode := range a.Rank() {
		sizes = sizes*100 + a.Mode(mode).Size()
	}
	var zero layout.Layout
	if err == nil || zero != layout.MustParse("1:0") || a == two {
		sizes = -1
	}
	return [16]int{
		a.At(i), s.At(i), sizes, a.Cosize() + len(a.String()) + len(err.Error()) + zero.At(i),
		layout.Coalesce(a).At(i), layout.RightInverse(a).At(i), must(layout.LeftInverse(a)).At(i),
		must(layout.Complement(a, 1<<bits.Len(uint(a.Cosize())))).At(i),
		must(layout.Compose(a, two)).At(i), must(layout.Compose(a, tiler)).At(i),
		must(layout.LogicalDivide(a, tiler)).At(i), must(layout.ZippedDivide(a, tiler)).At(i), must(layout.TiledDivide(a, tiler)).Mode(1).At(i),
		must(layout.LogicalProduct(a, two)).At(i), must(layout.BlockedProduct(a, two)).At(i), must(layout.RakedProduct(a, two)).At(i),
	}
}

type algebra struct {
	A   layout.Layout `tile:"const"`
	S   layout.Swizzle
	Out tile.Array[[16]int]
}

func (algebra) Grid() tile.Grid { return tile.Blocks(1) }

func (k algebra) Run(b tile.Block) {
	b.Threads(k.Out.Len(), func(t tile.Thread) { k.Out.Set(results(k.A, k.S, t.ID()-10), t.ID()) })
}

func TestAlgebraInKernels(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for text, s := range map[string]layout.Swizzle{"(4,6):(6,1)": {Bits: 2, Base: 1, Shift: 3}, "((2,2),(3,4)):((1,12),(2,48))": {Bits: 2, Shift: -2}} {
			k := algebra{layout.MustParse(text), s, gotiletest.New[[16]int](t, dev, 100)}
			if err := dev.Run(k); err != nil {
				t.Fatal(err)
			}
			for i, got := range gotiletest.ToSlice(t, k.Out) {
				if want := results(k.A, s, i-10); got != want {
					t.Fatalf("%s at %d: got %v, want %v", text, i-10, got, want)
				}
			}
		}
	})
}

// transpose shares out a square among threads by a layout, and passes it through swizzled memory.
type transpose struct {
	In, Out tile.Array[int32]
	Share   layout.Layout `tile:"const"` // (thread, value) to element
}

func (transpose) Grid() tile.Grid { return tile.Blocks(1) }

func (k transpose) Run(b tile.Block) {
	staged := tile.Shared[int32](b, k.Share.Size())
	swizzle, across := layout.Swizzle{Bits: 4, Shift: 4}, layout.MustParse("(16,16):(16,1)")
	threads, values := k.Share.Mode(0), k.Share.Mode(1)
	b.Threads(threads.Size(), func(t tile.Thread) {
		for v := range values.Size() {
			i := threads.At(t.ID()) + values.At(v)
			staged.Set(k.In.At(i), swizzle.At(across.At(i)))
		}
		t.Sync()
		for v := range values.Size() {
			i := threads.At(t.ID()) + values.At(v)
			k.Out.Set(staged.At(swizzle.At(i)), i)
		}
	})
}

func TestSwizzledTranspose(t *testing.T) {
	in, want := make([]int32, 256), make([]int32, 256)
	for i := range in {
		in[i], want[i%16*16+i/16] = int32(i), int32(i)
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		k := transpose{gotiletest.FromSlice(t, dev, in), gotiletest.New[int32](t, dev, 256), layout.MustParse("((8,8),(2,2)):((2,16),(1,128))")}
		if err := dev.Run(k); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, k.Out, want)
	})
}

type mistake struct {
	Kind string `tile:"const"`
	N    int
}

func (mistake) Grid() tile.Grid { return tile.Blocks(1) }

func (k mistake) Run(b tile.Block) {
	l := layout.MustParse("(2,3):(1,2)")
	switch k.Kind {
	case "cannot parse":
		l = layout.MustParse("(2,3):1")
	case "has no mode 2":
		l = l.Mode(2)
	case "constant":
		l, _ = layout.Complement(l, k.N)
	case "no complement":
		l = must(layout.Complement(layout.MustParse("(2,2):(1,1)"), 8))
	case "cannot use l":
		if k.N > 0 {
			l = l.Mode(0)
		}
	}
	_ = l.At(k.N)
}

func TestKernelRefusals(t *testing.T) {
	for _, kind := range []string{"cannot parse", "has no mode 2", "constant", "cannot use l"} {
		_, err := gotile.Compile(mistake{Kind: kind}, "sm_80")
		refusal, ok := errors.AsType[*gotile.CompileError](err)
		if !ok || !strings.Contains(refusal.Message, kind) || !strings.HasSuffix(refusal.Pos.Filename, "kernel_test.go") {
			t.Errorf("got %v, want %q", err, kind)
		}
	}
}

func TestAnErrorMayBeRaised(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		err := dev.Run(mistake{Kind: "no complement"})
		if fault, ok := errors.AsType[*gotile.Fault](err); !ok || !strings.Contains(fault.Message, "has no complement") {
			t.Errorf("got %v", err)
		}
	})
}
