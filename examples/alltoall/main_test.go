package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/ranktest"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

func Example() {
	main()
	// Unordered output:
	// rank 0 received [0 10 20 30]
	// rank 1 received [1 11 21 31]
	// rank 2 received [2 12 22 32]
	// rank 3 received [3 13 23 33]
}

func TestMain(m *testing.M) { ranktest.Main(m, main) }

// report is what a rank must receive.
func report(rank, size int) string {
	want := make([]int, size)
	for from := range want {
		want[from] = 10*from + rank
	}
	return fmt.Sprint("rank ", rank, " received ", want)
}

func TestGoroutines(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		for _, size := range []int{2, 4, 8} {
			err := peer.Run(func(g *peer.Group) error {
				if got, want := run(g), report(g.Rank(), size); got != want {
					return fmt.Errorf("got %q, want %q", got, want)
				}
				return nil
			}, slices.Repeat([]string{name}, size)...)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestProcesses(t *testing.T) {
	for _, size := range []int{2, 4} {
		for rank, got := range (ranktest.Job{Role: "main", Device: ranktest.GPU(t), Size: size}).Spawn(t) {
			if want := report(rank, size) + "\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestTorchrun(t *testing.T) {
	got := ranktest.Job{Role: "main", Device: ranktest.GPU(t), Size: 2}.Torchrun(t)
	if want := []string{report(0, 2), report(1, 2)}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// exchange sends to n peers of different lengths, and checks every element of each.
func exchange(t *testing.T, dev *gotile.Device, n int) {
	t.Helper()
	const rank = 2
	src, peers := make([]float32, n), make([]tile.Array[float32], n)
	for i := range peers {
		src[i], peers[i] = float32(i+1), gotiletest.New[float32](t, dev, 3+i%7)
	}
	if err := dev.Run(AllToAll{Src: gotiletest.FromSlice(t, dev, src), Peers: peers, Rank: rank}); err != nil {
		t.Fatal(err)
	}
	for i, peer := range peers {
		want := make([]float32, peer.Len())
		want[rank] = src[i]
		gotiletest.Equal(t, peer, want)
	}
}

func TestOneCompileServesEveryLength(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		exchange(t, dev, 1)
		compiles := dev.Stats().Compiles
		for _, n := range []int{4, 8, 72, 5000} {
			exchange(t, dev, n)
		}
		if more := dev.Stats().Compiles - compiles; more != 0 {
			t.Errorf("longer lists took %d more compiles", more)
		}
		exchange(t, dev, 0)
	})
}

type oneThreadTooMany struct{ AllToAll }

func (k oneThreadTooMany) Run(b tile.Block) {
	b.Threads(len(k.Peers)+1, func(t tile.Thread) {
		k.Peers[t.ID()].Set(1, k.Rank) // index out of range [2] with length 2
	})
}

func TestIndexPastTheListIsAFault(t *testing.T) {
	lines := strings.Split(string(must(source.ReadFile("main_test.go"))), "\n")
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		peers := []tile.Array[float32]{gotiletest.New[float32](t, dev, 1), gotiletest.New[float32](t, dev, 5)}
		var fault *gotile.Fault
		if err := dev.Run(oneThreadTooMany{AllToAll{Peers: peers}}); !errors.As(err, &fault) {
			t.Fatalf("got %v, want a Fault", err)
		}
		if filepath.Base(fault.Pos.Filename) != "main_test.go" || !strings.HasSuffix(lines[fault.Pos.Line-1], "// "+fault.Message) || fault.Thread != 2 {
			t.Errorf("got %v", fault)
		}
		exchange(t, dev, 4)
	})
}
