package tile_test

import (
	"embed"
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

type conversion[To, From tile.Number] struct {
	Out tile.Array[To]
	In  tile.Array[From]
}

func (k conversion[To, From]) Grid() tile.Grid { return k.In.Tiled(4096).Grid() }

func (k conversion[To, From]) Run(b tile.Block) {
	k.Out.Tiled(4096).Store(tile.As[To](k.In.Tiled(4096).Load(b.ID(0))), b.ID(0))
}

// converts checks a kernel's conversions against the host's, which package narrow tests against their definition.
func converts[To, From tile.Number](t *testing.T, dev *gotile.Device, in []From) {
	t.Run(fmt.Sprintf("%T to %T", *new(From), *new(To)), func(t *testing.T) {
		want := make([]To, len(in))
		for i, v := range in {
			want[i] = tile.Convert[To](v)
		}
		out := gotiletest.New[To](t, dev, len(in))
		if err := dev.Run(conversion[To, From]{out, gotiletest.FromSlice(t, dev, in)}); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, out, want)
	})
}

// everyPattern converts from each value of T, and to T from each place where rounding could go wrong.
func everyPattern[T tile.Float, Bits uint8 | uint16 | uint32](t *testing.T, dev *gotile.Device, width, unused int) {
	var values []T
	var singles []float32
	var doubles []float64
	var integers []int64
	last := 0.0
	for pattern := range 1 << width {
		v := tile.Bitcast[T](Bits(pattern<<unused | pattern%(1<<unused)))
		values = append(values, v)
		x := tile.Convert[float64](v)
		mid := (last + x) / 2
		last, singles = x, append(singles, float32(x))
		if width > 16 && pattern%1024 > 15 && pattern%1024 < 1008 {
			continue // TF32 has too many: keep to both ends of each power of two
		}
		singles = append(singles, float32(mid), math.Nextafter32(float32(mid), 0), math.Nextafter32(float32(mid), float32(2*mid)))
		doubles = append(doubles, mid, math.Nextafter(mid, 0), math.Nextafter(mid, 2*mid))
		if 1 <= math.Abs(mid) && math.Abs(mid) < 0x1p63 {
			integers = append(integers, int64(mid)-1, int64(mid), int64(mid)+1)
		}
	}
	for _, x := range []float64{464, 465, 61440, 65519, 65520, 0x1.fep127, 0x1.ffp127, 0x1.ffep127, math.MaxFloat32, 1e300, math.Inf(1)} {
		singles, doubles = append(singles, float32(x), float32(-x)), append(doubles, x, -x)
	}
	singles = append(singles, math.Float32frombits(0x7f800001), math.Float32frombits(0xffffffff))
	integers = append(integers, 0, math.MinInt64, math.MaxInt64)

	converts[float32](t, dev, values)
	converts[float64](t, dev, values)
	converts[int32](t, dev, values)
	converts[uint8](t, dev, values)
	converts[tile.F16](t, dev, values)
	converts[tile.E4M3](t, dev, values)
	converts[T](t, dev, singles)
	converts[T](t, dev, doubles)
	converts[T](t, dev, integers)
}

func TestEveryNarrowFloat(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		everyPattern[tile.E4M3, uint8](t, dev, 8, 0)
		everyPattern[tile.E5M2, uint8](t, dev, 8, 0)
		everyPattern[tile.F16, uint16](t, dev, 16, 0)
		everyPattern[tile.BF16, uint16](t, dev, 16, 0)
		everyPattern[tile.TF32, uint32](t, dev, 19, 13)
	})
}
