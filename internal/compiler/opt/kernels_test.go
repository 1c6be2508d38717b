package opt_test

import (
	"embed"
	"fmt"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

//go:embed kernels_test.go
var source embed.FS

func init() { gotile.Register(source) }

// threadCode runs one of a few ordinary bodies in one thread, so that even its faults are determined.
type threadCode struct {
	Body    string `tile:"const"`
	In, Out tile.Array[int32]
	From, N int
}

func (threadCode) Grid() tile.Grid { return tile.Blocks(1) }

func (k threadCode) Run(b tile.Block) {
	b.Threads(1, func(tile.Thread) {
		switch k.Body {
		case "scale":
			for i := range k.N {
				k.Out.Set(3*k.In.At(i), i)
			}
		case "four":
			for i := range 4 {
				k.Out.Set(k.Out.At(4*k.From+i)+k.In.At(4*k.From+i), 4*k.From+i)
			}
		case "stencil":
			if i := k.From; i >= 1 && i < k.In.Len()-1 && i < k.Out.Len() {
				k.Out.Set(k.In.At(i-1)+k.In.At(i+1), i)
			}
		case "gather":
			var sum int32
			for i := k.From; i < int(k.In.At(k.N)); i++ {
				sum = 3*sum + k.In.At(int(k.In.At(i)))
			}
			k.Out.Set(sum, 0)
		case "count down":
			for i := k.N - 1; i >= k.From; i -= 2 {
				tile.AtomicAdd(k.Out.Ptr(int(k.In.At(i))%k.Out.Len()), 1, tile.Relaxed)
			}
		case "wrap around":
			for i := uint8(k.From + 245); i != uint8(k.N); i++ {
				k.Out.Set(k.Out.At(0)*3+k.In.At(int(i%16)), 0)
			}
		case "coordinates":
			k.Out.Set(1, k.From/k.N*8+k.From%k.N)
		}
	})
}

// outcome runs k on arrays of 21 elements, of which Out starts shift elements into In unless that is negative.
func (k threadCode) outcome(t *testing.T, dev *gotile.Device, shift int) string {
	data := make([]int32, 64)
	for i := range data {
		data[i] = int32(i * 7 % 23)
	}
	whole := gotiletest.FromSlice(t, dev, data)
	if shift < 0 {
		shift = 32
	}
	k.In, k.Out = whole.Slice(0, 0, 21), whole.Slice(0, shift, shift+21)
	if err := dev.Run(k); err != nil {
		return err.Error()
	}
	return fmt.Sprint(gotiletest.ToSlice(t, whole))
}

func TestThreadCodeKeepsMeaning(t *testing.T) {
	cpu, sim := gotiletest.Open(t, "cpu"), gotiletest.Open(t, "sim")
	for _, body := range []string{"scale", "four", "stencil", "gather", "count down", "wrap around", "coordinates"} {
		for _, shift := range []int{-1, 1, 4} {
			for _, from := range []int{-1, 0, 3, 5, 19, 1<<63 - 1} {
				for _, n := range []int{0, 3, 6, 13, 21, 25} {
					k := threadCode{Body: body, From: from, N: n}
					if got, want := k.outcome(t, sim, shift), k.outcome(t, cpu, shift); got != want {
						t.Fatalf("%s from %d to %d, shifted by %d: got\n%s, want\n%s", body, from, n, shift, got, want)
					}
				}
			}
		}
	}
}

func TestThreadCodeIsLean(t *testing.T) {
	cpu := gotiletest.Open(t, "cpu")
	for _, c := range []struct {
		body, instruction string
		want              int
	}{
		{"scale", "ld.global.v4", 1},
		{"scale", "st.global.v4", 1},
		{"four", "ld.global.v4", 2},
		{"four", "st.global.v4", 1},
		{"stencil", "atom.", 0}, // no check is left to report a fault
		{"coordinates", "rem.", 0},
	} {
		p, err := gotile.Compile(threadCode{Body: c.body, In: gotiletest.New[int32](t, cpu, 8), Out: gotiletest.New[int32](t, cpu, 8)}, "sm_90a")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(strings.ReplaceAll(p.PTX(), ".nc", ""), c.instruction); got != c.want {
			t.Errorf("%s has %d of %s, want %d", c.body, got, c.instruction, c.want)
		}
	}
}
