package narrow

import (
	"math"
	"testing"

	"github.com/x448/float16"
)

// Every finite value survives a round trip, and the midpoint to its neighbour
// goes to the even one, while the float64s beside the midpoint go to their own side.
func TestEveryValueAndMidpoint(t *testing.T) {
	for _, f := range Formats {
		value := func(n uint32) float64 { return float64(f.Float32(n << f.padding)) }
		check := func(x float64, want uint32) {
			want <<= f.padding
			if got, negated := f.FromFloat(x), f.FromFloat(-x); got != want || negated != want|f.signBit() {
				t.Fatalf("%s of ±%g = %#x, %#x, want %#x", f.Name, x, got, negated, want)
			}
		}
		for n := range f.largest {
			mid := (value(n) + value(n+1)) / 2
			check(value(n), n)
			check(math.Nextafter(mid, 0), n)
			check(mid, n+n&1)
			check(math.Nextafter(mid, math.Inf(1)), n+1)
		}
		check(value(f.largest), f.largest)
		check(math.SmallestNonzeroFloat64, 0)
	}
}

func TestExtremes(t *testing.T) {
	inf := float32(math.Inf(1))
	for _, c := range []struct {
		f                           *Format
		smallest, largest, overflow float32
	}{
		{F16, 0x1p-24, 65504, inf},
		{BF16, 0x1p-133, 0x1.fep127, inf},
		{TF32, 0x1p-136, 0x1.ffcp127, inf},
		{E4M3, 0x1p-9, 448, 448},
		{E5M2, 0x1p-16, 57344, 57344},
	} {
		f := c.f
		got := [...]float32{f.Float32(1 << f.padding), f.Float32(f.largest << f.padding), f.Float32(f.FromFloat(1e300)), f.Float32(f.FromFloat(math.Inf(-1)))}
		if want := [...]float32{c.smallest, c.largest, c.overflow, -c.overflow}; got != want {
			t.Errorf("%s: got %v, want %v", f.Name, got, want)
		}
		if x := f.Float32(f.FromFloat(math.NaN())); x == x {
			t.Errorf("%s: NaN became %v", f.Name, x)
		}
	}
}

func TestF16AgreesWithLibrary(t *testing.T) {
	for b := range uint32(1 << 16) {
		got, want := F16.Float32(b), float16.Frombits(uint16(b)).Float32()
		if math.Float32bits(got) != math.Float32bits(want) && (got == got || want == want) {
			t.Fatalf("%#x is %v, want %v", b, got, want)
		}
	}
}

func TestIntegersRoundOnce(t *testing.T) {
	const justAboveMidpoint = 1<<60 + 1<<52 + 1 // float64 would round it to the midpoint
	if got := BF16.Float32(BF16.FromInt(-justAboveMidpoint)); got != -(1<<60 + 1<<53) {
		t.Errorf("got %x", got)
	}
	if got := BF16.Float32(BF16.FromInt(math.MinInt64)); got != -0x1p63 {
		t.Errorf("got %x", got)
	}
	if got := TF32.Float32(TF32.FromUint(math.MaxUint64)); got != 0x1p64 {
		t.Errorf("got %x", got)
	}
}

func TestSaturation(t *testing.T) {
	signed := [...]int64{Signed(math.NaN(), 8), Signed(-1.9, 8), Signed(128, 8), Signed(-129, 8), Signed(0x1p63, 64), Signed(-1e30, 64)}
	if signed != [...]int64{0, -1, 127, -128, math.MaxInt64, math.MinInt64} {
		t.Errorf("got %v", signed)
	}
	unsigned := [...]uint64{Unsigned(math.NaN(), 8), Unsigned(-3, 8), Unsigned(256, 8), Unsigned(0x1p63, 64), Unsigned(0x1p64, 64)}
	if unsigned != [...]uint64{0, 0, 255, 1 << 63, math.MaxUint64} {
		t.Errorf("got %v", unsigned)
	}
}
