package inspect

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

type leaky struct{ Slope float32 }

func (*leaky) apply() {}

type arguments struct {
	X, Y    tile.Array[float32]
	Terms   []struct{ X tile.Array[int8] }
	Options struct{ Causal bool }
	Shape   [2]uint8
	Half    tile.BF16
	Op      interface{ apply() }
	Size    int           `tile:"const"`
	mode    string        `tile:"const"`
	L       layout.Layout `tile:"const"`
}

func filled(line string) (a arguments, assumed string, err error) {
	assumed, err = fill(reflect.ValueOf(&a).Elem(), strings.Fields(line), 3, []any{new(leaky)})
	return a, assumed, err
}

func TestEachKindOfField(t *testing.T) {
	a, assumed, err := filled("X=10x37.T Y=0d Terms.X=1d Options.Causal=true Shape=4,0x10 Half=.5 Op=leaky Op.Slope=-Inf Size=1_024 mode=a=b L=(4,8):(8,1)")
	if err != nil || assumed != "" {
		t.Fatal(err, assumed)
	}
	got := fmt.Sprintln(a.X.Dim(0), a.X.Dim(1), a.X.Stride(1), a.Y.Rank(), a.Terms[0].X.Rank(), a.Options, a.Shape, a.Half, a.Op, a.Size, a.mode, a.L)
	if want := "37 10 37 0 1 {true} [4 16] 0.5 &{-Inf} 1024 a=b (4,8):(8,1)\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestWhatIsAssumed(t *testing.T) {
	a, assumed, err := filled("X=1d")
	if err != nil || a.X.Rank() != 1 || a.Y.Rank() != 3 || a.Terms[0].X.Rank() != 3 {
		t.Fatalf("got ranks %d and %d, and the error %v", a.X.Rank(), a.Y.Rank(), err)
	}
	if !strings.Contains(assumed, "the constant Size is 0") || !strings.Contains(assumed, "have rank 3") {
		t.Errorf("it assumed %q", assumed)
	}
}

func TestWrongAssignments(t *testing.T) {
	for line, want := range map[string]string{
		"Size":                     "write NAME=VALUE",
		"Szie=64":                  "no field Szie: it has X, Y",
		"Size=null":                `"null" is no int`,
		"Shape=256":                `"256" is no uint8`,
		"Shape=1,2,3":              "takes 2 values, not 3",
		"Options=true":             "one by one",
		"X=9d":                     "a rank up to 8",
		"X=5.T":                    "two axes or more",
		"X=99999999999999999999x2": "too large",
		"Op=relu":                  "no type relu",
		"Op.Slope=1":               "no field Slope",
		"L=(4,8)":                  "cannot parse",
	} {
		if _, _, err := filled(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", line, err, want)
		}
	}
}
