package library_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/gotile/gotile/internal/source/library"
	ourbits "github.com/gotile/gotile/internal/source/library/bits"
	ourcmp "github.com/gotile/gotile/internal/source/library/cmp"
	ourtile "github.com/gotile/gotile/internal/source/library/tile"
	"github.com/gotile/gotile/tile"
)

// outcome is a call's results, or nil if it panics.
func outcome(f any, args []reflect.Value) (results []any) {
	defer func() { _ = recover() }()
	for _, r := range reflect.ValueOf(f).Call(args) {
		results = append(results, r.Interface())
	}
	return results
}

func TestIntegerFunctions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compare := func(name string, our, real any, carries bool) {
		for range 300 {
			var args []reflect.Value
			for in := range reflect.TypeOf(our).Ins() {
				v := random.Uint64() >> random.IntN(70) * []uint64{1, math.MaxUint64}[random.IntN(2)]
				if carries && len(args) == 2 {
					v &= 1
				}
				args = append(args, reflect.ValueOf(v).Convert(in))
			}
			if got, want := outcome(our, args), outcome(real, args); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s%v = %v, want %v", name, args, got, want)
			}
		}
	}
	compare("CeilDiv", ourtile.CeilDiv, tile.CeilDiv, false)
	compare("Random", ourtile.Random, tile.Random, false)
	for name, f := range map[string]any{
		"Add": ourbits.Add, "Add32": ourbits.Add32, "Add64": ourbits.Add64, "Div": ourbits.Div, "Div32": ourbits.Div32,
		"Div64": ourbits.Div64, "LeadingZeros": ourbits.LeadingZeros, "LeadingZeros16": ourbits.LeadingZeros16,
		"LeadingZeros32": ourbits.LeadingZeros32, "LeadingZeros64": ourbits.LeadingZeros64, "LeadingZeros8": ourbits.LeadingZeros8,
		"Len": ourbits.Len, "Len16": ourbits.Len16, "Len32": ourbits.Len32, "Len64": ourbits.Len64, "Len8": ourbits.Len8,
		"Mul": ourbits.Mul, "Mul32": ourbits.Mul32, "Mul64": ourbits.Mul64, "OnesCount": ourbits.OnesCount,
		"OnesCount16": ourbits.OnesCount16, "OnesCount32": ourbits.OnesCount32, "OnesCount64": ourbits.OnesCount64,
		"OnesCount8": ourbits.OnesCount8, "Rem": ourbits.Rem, "Rem32": ourbits.Rem32, "Rem64": ourbits.Rem64, "Reverse": ourbits.Reverse,
		"Reverse16": ourbits.Reverse16, "Reverse32": ourbits.Reverse32, "Reverse64": ourbits.Reverse64, "Reverse8": ourbits.Reverse8,
		"ReverseBytes": ourbits.ReverseBytes, "ReverseBytes16": ourbits.ReverseBytes16, "ReverseBytes32": ourbits.ReverseBytes32,
		"ReverseBytes64": ourbits.ReverseBytes64, "RotateLeft": ourbits.RotateLeft, "RotateLeft16": ourbits.RotateLeft16,
		"RotateLeft32": ourbits.RotateLeft32, "RotateLeft64": ourbits.RotateLeft64, "RotateLeft8": ourbits.RotateLeft8,
		"Sub": ourbits.Sub, "Sub32": ourbits.Sub32, "Sub64": ourbits.Sub64, "TrailingZeros": ourbits.TrailingZeros,
		"TrailingZeros16": ourbits.TrailingZeros16, "TrailingZeros32": ourbits.TrailingZeros32,
		"TrailingZeros64": ourbits.TrailingZeros64, "TrailingZeros8": ourbits.TrailingZeros8,
	} {
		compare(name, f, library.Native("math/bits", name), name[:3] == "Add" || name[:3] == "Sub")
	}
}

func TestCmp(t *testing.T) {
	for _, x := range special {
		for _, y := range special {
			if ourcmp.Less(x, y) != cmp.Less(x, y) || ourcmp.Compare(x, y) != cmp.Compare(x, y) || !same(ourcmp.Or(x, y), cmp.Or(x, y)) {
				t.Errorf("wrong for %v and %v", x, y)
			}
		}
	}
}
