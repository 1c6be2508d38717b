package cpu

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/tile"
)

// body is a kernel that only this package can run, which lets a test use host variables.
type body func(b tile.Block)

func (k body) Grid() tile.Grid  { return tile.Grid{} }
func (k body) Run(b tile.Block) { k(b) }

var oneBlock = native.Grid{Counts: [3]int{1, 1, 1}}

func TestEveryBlockRunsOnce(t *testing.T) {
	runs := make([]int, 7*5*30)
	err := Run(t.Context(), body(func(b tile.Block) { runs[b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2))]++ }), native.Grid{Counts: [3]int{7, 5, 30}})
	if err != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
		t.Errorf("got %v, %v", runs, err)
	}
}

func TestThreadsMeet(t *testing.T) {
	var neighbours, sums, votes [70]int
	err := Run(t.Context(), body(func(b tile.Block) {
		shared := tile.Shared[int](b, 70)
		b.Threads(70, func(t tile.Thread) {
			if t.ID() == 69 {
				return
			}
			if t.Warp() == 1 {
				sums[t.ID()] = t.ID()
				for step := 1; step < tile.WarpSize; step *= 2 {
					sums[t.ID()] += tile.Shuffle(t, sums[t.ID()], t.Lane()^step)
				}
			}
			shared.Set(100+t.ID(), t.ID())
			t.Sync()
			neighbours[t.ID()] = shared.At(t.ID() + 1)
			votes[t.ID()] = int(t.Ballot(t.Lane() != 1))
		})
	}), oneBlock)
	got := []int{neighbours[0], neighbours[31], neighbours[68], sums[32], sums[63], votes[0], votes[64]}
	if want := []int{101, 132, 0, 1520, 1520, 0xfffffffd, 0b11101}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func barrier(t tile.Thread) { t.Sync() } // threads meet at different calls

// Each fault is expected on the line that ends with its message.
func TestFaults(t *testing.T) {
	source, err := os.ReadFile("cpu_test.go")
	if err != nil {
		t.Skip("the source is not here:", err)
	}
	lines, list, minusOne := strings.Split(string(source), "\n"), []int{1, 2}, -1
	goroutines := runtime.NumGoroutine()
	for i, c := range []struct {
		thread int
		run    body
	}{
		{-1, func(b tile.Block) { _ = list[minusOne] }},                     // index out of range [-1] with length 2
		{-1, func(b tile.Block) { _ = list[:2-minusOne] }},                  // slice bound 3 is out of range: it must be from 0 to 2
		{-1, func(b tile.Block) { panic("oh") }},                            // panic: oh
		{-1, func(b tile.Block) { tile.Full(1, 2).Div(tile.Iota(0, 2)) }},   // integer divide by zero
		{-1, func(b tile.Block) { tile.Shared[int](b, 3).At(3) }},           // index 3 is out of range for axis 0 of extent 3
		{-1, func(b tile.Block) { b.Threads(-2, nil) }},                     // thread count -2 is negative
		{0, inThreads(func(t tile.Thread) { tile.Shuffle(t, 0, 9) })},       // lane 9 is not there
		{2, inThreads(func(t tile.Thread) { t.Sync(); list[t.ID()] += 0 })}, // index out of range [2] with length 2
		{1, inThreads(func(t tile.Thread) {
			if t.ID() == 0 {
				barrier(t)
			} else {
				barrier(t)
			}
		})},
	} {
		var fault *diag.Fault
		if err := Run(t.Context(), c.run, oneBlock); !errors.As(err, &fault) {
			t.Errorf("case %d: got %v", i, err)
		} else if !strings.HasSuffix(fault.Pos.Filename, "cpu_test.go") || !strings.HasSuffix(lines[fault.Pos.Line-1], "// "+fault.Message) || fault.Thread != c.thread {
			t.Errorf("case %d: got %v", i, fault)
		}
	}
	if leaked := runtime.NumGoroutine() - goroutines; leaked > 2 { // a worker may still be on its way out
		t.Errorf("%d goroutines leaked", leaked)
	}
}

func inThreads(f func(tile.Thread)) body { return func(b tile.Block) { b.Threads(4, f) } }

func TestFaultStopsTheWaitersOfItsOwnLaunchAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var started, never, finish int32
	waitFor := func(flag *int32, want int32) {
		for tile.AtomicLoad(flag) != want {
		}
	}
	finished, bystander := false, make(chan error)
	go func() {
		bystander <- Run(t.Context(), body(func(tile.Block) { waitFor(&finish, 1); finished = true }), oneBlock)
	}()
	err := Run(t.Context(), body(func(b tile.Block) {
		tile.AtomicAdd(&started, 1)
		switch b.ID(0) {
		case 0:
			waitFor(&never, 1)
		case 1:
			b.Threads(2, func(t tile.Thread) { t.Sync(); waitFor(&never, 1) })
			panic("not reached")
		}
		waitFor(&started, 3)
		panic("oh")
	}), native.Grid{Counts: [3]int{3, 1, 1}})
	if fault := new(diag.Fault); !errors.As(err, &fault) || fault.Block != [3]int{2, 0, 0} {
		t.Errorf("got %v", err)
	}
	tile.AtomicStore(&finish, 1)
	if err := <-bystander; err != nil || !finished {
		t.Errorf("the other launch was stopped: %v", err)
	}
}
