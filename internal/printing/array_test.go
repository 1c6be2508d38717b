package printing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

func TestArraysPrintAsNumPys(t *testing.T) {
	toolstest.NeedPython(t, "numpy")
	dir, dev := t.TempDir(), gotiletest.Open(t, "cpu")
	toolstest.Shell{}.Run(t, "python3", "testdata/arrays.py", dir)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.npy"))
	if len(paths) == 0 {
		t.Fatal("there are no arrays")
	}
	for _, path := range paths {
		var got string // of the one type that loads
		keep := func(a any, err error) {
			if err == nil {
				got = fmt.Sprint(a)
			}
		}
		keep(tensorfile.LoadNPY[float64](dev, path))
		keep(tensorfile.LoadNPY[float32](dev, path))
		keep(tensorfile.LoadNPY[tile.F16](dev, path))
		keep(tensorfile.LoadNPY[int32](dev, path))
		keep(tensorfile.LoadNPY[bool](dev, path))
		if want, err := os.ReadFile(path + ".txt"); err != nil || got != string(want) {
			t.Errorf("%s prints as\n%s\nwant\n%s", filepath.Base(path), got, want)
		}
	}
}

func TestWhatNumPyLacks(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		a := gotiletest.FromSlice(t, dev, []tile.BF16{tile.Convert[tile.BF16](0.1), tile.Convert[tile.BF16](-20)})
		freed := gotiletest.New[int](t, dev, 1)
		gotile.Free(freed)
		for _, c := range [][2]string{
			{fmt.Sprint(a), "[  0.1 -20. ]"},
			{fmt.Sprintf("%.3f", a.Step(0, -1)), "[-20.000   0.100]"},
			{fmt.Sprint(a.Index(0, 1).Broadcast(1 << 40)), "[-20. -20. -20. ... -20. -20. -20.]"},
			{fmt.Sprint(gotiletest.FromSlice(t, dev, []struct{ A, B int }{{1, 2}, {30, 4}})), "[ {1 2} {30 4}]"},
			{fmt.Sprint(tile.Array[int]{}), "<nil>"},
			{fmt.Sprint(freed)[:31], "%!v(gotile: the array was freed"},
		} {
			if c[0] != c[1] {
				t.Errorf("got %q, want %q", c[0], c[1])
			}
		}
	})
}
