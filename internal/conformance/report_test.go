package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

var (
	reportOn    = flag.String("report", "", "print what \"gotile report\" does for this device, and run no other test")
	reportCases = flag.String("cases", "", "report only on the cases whose names match this")
)

// report stands in for the tests. Its fences keep its columns where it is pasted.
func report(m *testing.M) {
	flag.Set("test.run", "^TestReport$")
	fmt.Println("```")
	defer fmt.Println("```")
	m.Run()
}

func TestReport(t *testing.T) {
	if *reportOn == "" {
		t.Skip("\"gotile report\" runs it")
	}
	wanted, err := regexp.Compile(*reportCases)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Printf("gotile %s, %s, %s/%s\n", ownVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	dev := gotiletest.Open(t, *reportOn) // a warning here tells of any target that the card does not get
	info := dev.Info()
	fmt.Printf("%s: %s, %d multiprocessors, %.0f GiB, %s code\n", *reportOn, info.Name, info.Multiprocessors, float64(info.Memory)/(1<<30), info.Target)
	for ordinal := range cuda.Count() {
		if card, err := cuda.Identify(ordinal); err == nil && card.Name == info.Name {
			fmt.Printf("compute capability %d.%d, %s\n", card.Capability/10, card.Capability%10, card.Driver())
			break
		}
	}

	cases := slices.DeleteFunc(corpus(), func(c testCase) bool { return !wanted.MatchString(c.name) })
	if len(cases) == 0 {
		t.Fatalf("no case matches %q", *reportCases)
	}
	var passed, skipped atomic.Int32
	t.Run("cases", func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				defer func() {
					if t.Skipped() {
						skipped.Add(1)
					} else if !t.Failed() {
						passed.Add(1)
					}
				}()
				watchdog := time.AfterFunc(5*time.Minute, func() { fmt.Printf("The case %s hangs.\n```\n", c.name); os.Exit(1) })
				defer watchdog.Stop()
				c.on(t, *reportOn, exactInputs).compare(c.on(t, "cpu", exactInputs))
			})
		}
	})
	fmt.Printf("\nOf %d conformance cases, %d pass, %d fail and %d do not apply.\n", len(cases), passed.Load(), len(cases)-int(passed.Load()+skipped.Load()), skipped.Load())
	if info.Target != "" {
		reportSpeed(t, dev)
	}
}

func ownVersion() string {
	build, _ := debug.ReadBuildInfo()
	for _, m := range append(build.Deps, &build.Main) {
		if m.Path == "github.com/gotile/gotile" {
			return cmp.Or(m.Version, "(devel)")
		}
	}
	return "(devel)"
}

// A job queues some work on random data, of so many operations or bytes.
type job struct {
	queue func(gotile.Queue) error
	out   tile.Array[tile.BF16]
	work  int
}

// reportSpeed times some of ops beside the portable code, whose results it must match.
func reportSpeed(t *testing.T, dev *gotile.Device) {
	name, _, _ := strings.Cut(*reportOn, ":sm_")
	portable, n, launches := gotiletest.Open(t, name+":sm_80"), 4096, 20
	if dev.Handle() == 0 {
		n, launches = 128, 1 // for a simulator
	}
	fmt.Printf("\n%-44s %9s %9s\n", "", dev.Info().Target, "sm_80")
	for _, row := range []struct {
		name string
		unit float64
		make func(*gotile.Device) job
	}{
		{fmt.Sprintf("copy of %d×%d bf16, GB/s", 8*n, n), 1e9, func(d *gotile.Device) job {
			x, out := noise[tile.BF16](t, d, 8*n, n), noise[tile.BF16](t, d, 8*n, n)
			return job{func(q gotile.Queue) error { return ops.Copy(q, out, x) }, out, 4 * x.Len()}
		}},
		{fmt.Sprintf("product of %d³ in bf16, TFLOP/s", n), 1e12, func(d *gotile.Device) job { return productJob[tile.BF16](t, d, n) }},
		{fmt.Sprintf("product of %d³ in fp8, TFLOP/s", n), 1e12, func(d *gotile.Device) job { return productJob[tile.E4M3](t, d, n) }},
		{fmt.Sprintf("attention of %d×%d×128, TFLOP/s", n/128, n), 1e12, func(d *gotile.Device) job {
			heads := func(first int) tile.Array[tile.BF16] {
				return noise[tile.BF16](t, d, 4, n/128, n, 128).Slice(0, first, first+1)
			}
			out, query, key, value := heads(0), heads(1), heads(2), heads(3)
			return job{func(q gotile.Queue) error { return ops.Attention(q, out, query, key, value, ops.AttentionOptions{}) }, out, 4 * n * out.Len()}
		}},
	} {
		t.Run(row.name, func(t *testing.T) {
			own, other := row.make(dev), row.make(portable)
			fmt.Printf("%-44s %9.4g %9.4g\n", row.name, own.rate(t, dev, launches)/row.unit, other.rate(t, portable, launches)/row.unit)
			want, largest := gotiletest.ToSlice(t, other.out), 0.0
			for _, v := range want {
				largest = max(largest, float64(v.Float32()))
			}
			gotiletest.Near(t, own.out, want, gotiletest.Tolerance{Abs: largest / 64}) // two steps of bf16
		})
	}
}

func productJob[T tile.Float](t *testing.T, d *gotile.Device, n int) job {
	factors, out := noise[T](t, d, 2, n, n), noise[tile.BF16](t, d, n, n)
	return job{func(q gotile.Queue) error { return ops.MatMul(q, out, factors.Index(0, 0), factors.Index(0, 1).T()) }, out, 2 * n * n * n}
}

// noise is the same on every device.
func noise[T tile.Float](t *testing.T, d *gotile.Device, shape ...int) tile.Array[T] {
	var values [16]T
	for i := range values {
		values[i] = tile.Convert[T](float32(i-8)/8 + 1.0/16)
	}
	count := 1
	for _, extent := range shape {
		count *= extent
	}
	data, random := make([]T, count), rand.NewPCG(1, uint64(count))
	for i := range data {
		data[i] = values[random.Uint64()%16]
	}
	return gotiletest.FromSlice(t, d, data, shape...)
}

// rate is the best of five replays of a graph.
func (j job) rate(t *testing.T, d *gotile.Device, launches int) (best float64) {
	graph, err := d.Capture(func(q gotile.Queue) (err error) {
		for range launches {
			err = cmp.Or(err, j.queue(q))
		}
		return err
	})
	for i := 0; i < 5 && err == nil; i++ {
		start := time.Now()
		err = cmp.Or(graph.Launch(d), d.Sync())
		best = max(best, float64(j.work*launches)/time.Since(start).Seconds())
	}
	if err != nil {
		t.Fatal(err)
	}
	return best
}
