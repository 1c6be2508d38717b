package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// constant is Schedule with a plan that the compiler knows.
type constant struct {
	Plan   Plan `tile:"const"`
	Visits tile.Array[Place]
}

func (k constant) Grid() tile.Grid  { return Schedule{k.Plan, k.Visits}.Grid() }
func (k constant) Run(b tile.Block) { Schedule{k.Plan, k.Visits}.Run(b) }

// printed returns what f writes to os.Stdout.
func printed(t *testing.T, f func()) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "stdout")))
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	f()
	return string(must(os.ReadFile(file.Name())))
}

func TestProgram(t *testing.T) {
	const visits = "[{0 0} {0 78} {1 28} {1 106} {2 56} {3 6} {3 84}]"
	if got := printed(t, main); strings.Count(got, visits) != 3 || strings.Count(got, "thread 0: item 390 is at (3, 6)\n") != 3 {
		t.Errorf("the program printed\n%s", got)
	}
}

// follow runs a plan, and checks each thread's visits and the order of its prints.
func follow(t *testing.T, dev *gotile.Device, p Plan, isConstant bool) {
	const threads, trips = 34, 16
	visits := gotiletest.New[Place](t, dev, threads, 3, trips)
	var k tile.Kernel = Schedule{p, visits}
	if isConstant {
		k = constant{p, visits}
	}
	var got, want [threads]string
	for line := range strings.Lines(printed(t, func() {
		if err := dev.Run(k); err != nil {
			t.Fatal(err)
		}
	})) {
		var thread int
		must(fmt.Sscanf(line, "thread %d", &thread))
		got[thread] += line
	}
	var places []Place
	for thread := range threads {
		row := make([]Place, trips)
		for trip := range tile.CeilDiv(p.End-p.Start-thread, p.Step) {
			id := p.Start + thread + trip*p.Step
			row[trip] = Place{id / p.Size, id % p.Size}
			want[thread] += fmt.Sprintf("thread %d: item %d is at (%d, %d)\n", thread, id, id/p.Size, id%p.Size)
		}
		places, want[thread] = append(places, slices.Repeat(row, 3)...), strings.Repeat(want[thread], 3)
	}
	gotiletest.Equal(t, visits, places)
	if got != want {
		t.Errorf("%T of %+v printed\n%q\nwant\n%q", k, p, got, want)
	}
}

func TestManyPlans(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		plans := []Plan{{0, 512, 78, 128}, {512, -100, -78, 128}, {5, 5, 3, 1}, {1<<31 - 99, 1<<31 + 99, 64, 7}}
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
		for range 40 {
			start, step := random.IntN(1000)-500, pick(1, -1)*pick(7, 32, 78, 128, 1<<33)
			plans = append(plans, Plan{start, start + step*pick(-2, 1, 4, 9) + pick(0, 1), step, pick(1, -1, 3, 8, -16, 128, 1000)})
		}
		for i, p := range plans {
			follow(t, dev, p, false)
			if i < 12 { // each is a compile
				follow(t, dev, p, true)
			}
		}
	})
}
