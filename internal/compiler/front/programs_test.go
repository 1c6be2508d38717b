package front_test

import (
	"errors"
	"go/token"
	"path"
	"reflect"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/compiler/front/testdata/programs"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/tile"
)

func init() {
	source.RegisterPackage(reflect.TypeFor[programs.Kernel]().PkgPath(), "programs", programs.Source)
}

func TestProgramsMeanWhatGoSays(t *testing.T) {
	k := programs.Kernel{Shape: programs.Square{Side: 3}, Rows: [][]int{{1, 2, 3}, {}, {4}}}
	k.Launch.Grid, k.Launch.After = tile.Blocks(1), 9
	for i := range k.Wide {
		k.Wide[i], k.Other[i], k.Table[i] = int16(i*i), int16(-7*i), uint8(11*i)
	}
	for i := range int32(4) {
		k.Records = append(k.Records, programs.Record{Key: int8(i), Values: [3]int32{i, -i, i % 2}})
	}
	// run returns the results, or the fault.
	run := func(t *testing.T, dev *gotile.Device) any {
		k.Out, k.Memory = gotiletest.New[int](t, dev, programs.Results), gotiletest.New[programs.Record](t, dev, programs.Results)
		mustCompile(t, k)
		var fault *gotile.Fault
		if err := dev.Run(k); errors.As(err, &fault) {
			fault.Pos = token.Position{Filename: path.Base(fault.Pos.Filename), Line: fault.Pos.Line}
			return fault
		} else if err != nil {
			t.Fatal(err)
		}
		return gotiletest.ToSlice(t, k.Out)
	}
	for ; programs.Group(k.Group) != nil; k.Group++ {
		for i, p := range programs.Group(k.Group) {
			k.Case = i
			t.Run(p.Name, func(t *testing.T) {
				want := run(t, gotiletest.Open(t, "cpu"))
				if fault, ok := want.(*gotile.Fault); ok != (k.Group == programs.Faults) {
					t.Fatalf("natively the fault is %v", fault)
				}
				gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
					if got := run(t, dev); !reflect.DeepEqual(got, want) {
						t.Errorf("got %v, want %v", got, want)
					}
				})
			})
		}
	}
}

// staggered has its threads meet at one call, on different trips of a loop that is unrolled.
type staggered struct {
	oneBlock
	Out tile.Array[int]
}

func (k staggered) Run(b tile.Block) {
	b.Threads(4, func(t tile.Thread) {
		for i := range 2 {
			if i == t.ID()%2 {
				k.Out.Set(tile.Shuffle(t, 10*t.ID()+i, t.ID()^1), t.ID())
				t.Sync()
			}
		}
	})
}

func TestUnrolledCopiesAreOneCall(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		k := staggered{Out: gotiletest.New[int](t, dev, 4)}
		if err := dev.Run(k); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, k.Out, []int{11, 0, 31, 20})
	})
}
