package gotile_test

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantFault(t *testing.T, err error, message string) *gotile.Fault {
	t.Helper()
	fault, ok := errors.AsType[*gotile.Fault](err)
	if !ok || !strings.Contains(fault.Message, message) || filepath.Base(fault.Pos.Filename) != "kernels_test.go" {
		t.Fatalf("got %v, want a fault in kernels_test.go with %q", err, message)
	}
	return fault
}

func ints(t *testing.T, dev *gotile.Device, values ...int32) tile.Array[int32] {
	return gotiletest.FromSlice(t, dev, values)
}

// gpu opens the GPU, or skips the test.
func gpu(t testing.TB) *gotile.Device {
	for _, name := range gotiletest.Devices() {
		if strings.HasPrefix(name, "cuda") {
			return gotiletest.Open(t, name)
		}
	}
	t.Skip("needs a GPU")
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

func awaitBytesInUse(t *testing.T, dev *gotile.Device, want int64) {
	t.Helper()
	for start := time.Now(); dev.Stats().BytesInUse != want; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Since(start) > 20*time.Second {
			t.Fatalf("%d bytes are in use, want %d", dev.Stats().BytesInUse, want)
		}
	}
}

// slow returns a kernel that takes some milliseconds, and then adds 1 to done[0].
func slow(t *testing.T, dev *gotile.Device, done tile.Array[int32]) spin {
	steps := 1 << 20
	if dev.Info().Target != "" && dev.Handle() == 0 {
		steps = 1 << 13
	}
	k := spin{State: gotiletest.New[uint32](t, dev), Done: done, Steps: steps}
	check(t, dev.Run(spin{State: k.State, Done: ints(t, dev, 0)})) // so that compiling hides no race
	return k
}
