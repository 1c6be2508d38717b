// Package gotiletest runs a test on every device of the machine, and compares arrays.
//
//	func TestDouble(t *testing.T) {
//		gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
//			x := gotiletest.FromSlice(t, dev, []float32{1, 2, 3})
//			if err := dev.Run(Double{X: x}); err != nil {
//				t.Fatal(err)
//			}
//			gotiletest.Equal(t, x, []float32{2, 4, 6})
//		})
//	}
//
// The cpu device gives Go's own answer, and the sim devices execute the PTX that
// a GPU would get, so a test says much even where there is no GPU.
package gotiletest

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device"
)

// Devices returns the names of the devices that Run uses: "cpu", "sim" and "sim:sm_80",
// and where there is a GPU, "cuda" and, if that is a Hopper, "cuda:sm_80".
// If $GOTILE_DEVICE is set, it is the only one, except that "cuda" keeps both targets.
//
// $GOTILE_TARGETS, a list such as "sm_89,sm_120a" or "all", gives sim those targets instead,
// or the GPU if $GOTILE_DEVICE is "cuda".
func Devices() []string {
	name, targets := os.Getenv("GOTILE_DEVICE"), os.Getenv("GOTILE_TARGETS")
	switch {
	case name == "":
		return slices.Concat([]string{"cpu"}, withTargets("sim", cmp.Or(targets, "sm_90a,sm_80")), gpus())
	case (name == "sim" || name == "cuda") && targets != "":
		return withTargets(name, targets)
	case name == "cuda" && len(gpus()) > 0:
		return slices.Clone(gpus())
	}
	return []string{name}
}

func withTargets(device, list string) []string {
	names := strings.Split(list, ",")
	if list == "all" {
		names = gotile.Targets()
	}
	for i, target := range names {
		if names[i] = device + ":" + target; names[i] == "sim:sm_90a" {
			names[i] = "sim"
		}
	}
	return names
}

var gpus = sync.OnceValue(func() []string {
	dev, err := gotile.Open("cuda")
	if errors.Is(err, device.ErrAbsent) {
		return nil
	} else if err != nil {
		return []string{"cuda"} // the tests of a broken GPU must fail
	}
	defer dev.Close()
	if dev.Info().Target == "sm_80" {
		return []string{"cuda"}
	}
	return []string{"cuda", "cuda:sm_80"}
})

// Run runs test as a subtest for each of Devices, named after the device. Each
// subtest opens its device anew, so it may call t.Parallel and sees only its own faults.
func Run(t *testing.T, test func(t *testing.T, dev *gotile.Device)) {
	t.Helper()
	for _, name := range Devices() {
		t.Run(name, func(t *testing.T) { test(t, Open(t, name)) })
	}
}

// Open opens a device, as gotile.Open does, and closes it when the test ends.
func Open(t testing.TB, name string) *gotile.Device {
	t.Helper()
	dev, err := gotile.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}
