package front_test

import (
	"embed"
	"fmt"
	"iter"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/compiler/front"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

//go:embed *_test.go
var files embed.FS

func init() { source.Register(files, 0) }

// array returns an argument that has no memory behind it.
func array[T any](shape ...int) tile.Array[T] {
	v := view.View{Buffer: &view.Buffer{Address: 4096, Bytes: 1 << 30}}.RowMajor(shape)
	return *(*tile.Array[T])(unsafe.Pointer(new(v.Pack())))
}

func compile(k tile.Kernel) (*ir.Func, error) {
	sig, err := signature.Of(k)
	if err != nil {
		return nil, err
	}
	return front.Compile(sig)
}

func mustCompile(t *testing.T, k tile.Kernel) *ir.Func {
	t.Helper()
	f, err := compile(k)
	if err != nil {
		t.Fatal(err)
	}
	if err := ir.Verify(f); err != nil {
		t.Fatalf("%v\n%v", err, f)
	}
	return f
}

func opsOf(f *ir.Func, code ir.Code) (ops []*ir.Op) {
	for op := range f.Body.All() {
		if op.Code == code {
			ops = append(ops, op)
		}
	}
	return ops
}

type oneBlock struct{}

func (oneBlock) Grid() tile.Grid { return tile.Blocks(1) }

type gemm struct {
	oneBlock
	X, Y, Out  tile.Array[tile.BF16]
	TM, TN, TK int `tile:"const"`
}

func (k gemm) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	acc := k.blockGemm(k.X.Chunk(0, i, k.TM), k.Y.Chunk(0, j, k.TN))
	k.Out.Tiled(k.TM, k.TN).Store(tile.As[tile.BF16](acc), i, j)
}

func (k gemm) blockGemm(x, y tile.Array[tile.BF16]) tile.Tile[float32] {
	xs, ys := x.Tiled(k.TM, k.TK), y.Tiled(k.TN, k.TK)
	acc := tile.Zeros[float32](k.TM, k.TN)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(0, s), ys.Load(0, s).T(), acc)
	}
	return acc
}

func TestViewsKeepTheirWindows(t *testing.T) {
	a := array[tile.BF16](512, 512)
	f := mustCompile(t, gemm{X: a, Y: a, Out: a, TM: 128, TN: 256, TK: 64})
	for _, load := range opsOf(f, ir.TileLoad) {
		if load.Access().Window == nil {
			t.Errorf("%v has no window", load)
		}
	}
	if loops := opsOf(f, ir.Loop); len(loops) != 1 || len(loops[0].Args) != 2 {
		t.Errorf("want one loop that carries a counter and a tile, got\n%v", f)
	}
}

type allToAll struct {
	oneBlock
	Src   tile.Array[float32]
	Peers []tile.Array[float32]
	Rank  int
}

func (k allToAll) Run(b tile.Block) {
	b.Threads(len(k.Peers), func(t tile.Thread) {
		k.Peers[t.ID()].Set(k.Src.At(t.ID()), k.Rank)
	})
}

func TestLists(t *testing.T) {
	a := array[float32](8)
	for n, stores := range []int{0, 1} {
		f := mustCompile(t, allToAll{Src: a, Peers: []tile.Array[float32]{a}[:n]})
		if got := len(opsOf(f, ir.Store)); got != stores {
			t.Errorf("a list of %d gives %d stores, want %d", n, got, stores)
		}
	}
}

type scheduler struct {
	oneBlock
	Size int
}

func (k scheduler) visit(id int) (int, int) {
	fmt.Printf("%d %d\n", id/k.Size, id%k.Size)
	return id / k.Size, id % k.Size
}

func steps(from, to, by int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := from; i < to; i += by {
			if !yield(i) {
				return
			}
		}
	}
}

func (k scheduler) Run(b tile.Block) {
	b.Threads(4, func(t tile.Thread) {
		for i := t.ID(); i < 512; i += 78 {
			k.visit(i)
		}
		i := t.ID()
		for i < 512 {
			k.visit(i)
			i += 78
		}
		for i := range steps(t.ID(), 512, 78) {
			if _, r := k.visit(i); r == 3 {
				break
			}
		}
	})
}

func TestEachFormOfLoopCarriesItsCounterAlone(t *testing.T) {
	f := mustCompile(t, scheduler{Size: 128})
	loops := opsOf(f, ir.Loop)
	for _, loop := range loops {
		if len(loops) != 3 || len(loop.Args) != 1 {
			t.Fatal(f)
		}
	}
}

//gotile:ptx "mov.u64 $0, %clock64;"
func clock() uint64 { return 0 }

type timer struct {
	oneBlock
	Out tile.Array[uint64]
}

func (k timer) Run(b tile.Block) {
	b.Threads(1, func(tile.Thread) { k.Out.Set(-clock()+clock(), 0) })
}

func TestReadsOfTheClockAreKeptApart(t *testing.T) {
	reads := opsOf(mustCompile(t, timer{Out: array[uint64](1)}), ir.Asm)
	if len(reads) != 2 || reads[0].OwnEffect() != ir.Writes {
		t.Errorf("got %v, want two that stay in place", reads)
	}
}

func BenchmarkGemm(b *testing.B) {
	a := array[tile.BF16](512, 512)
	for b.Loop() {
		if _, err := compile(gemm{X: a, Y: a, Out: a, TM: 128, TN: 256, TK: 64}); err != nil {
			b.Fatal(err)
		}
	}
}
