package tensorfile_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

var shapes = map[string][]int{"cube": {2, 3, 4}, "scalar": {}, "empty": {2, 0, 3}, "row": {5}}

// A checker loads one of testdata/files.py's tensors, compares it, and saves it to a .npy file if given one.
type checker func(t *testing.T, dev *gotile.Device, f *tensorfile.File, name string, shape []int, npy string) any

func counting[T comparable](convert func(int) T) checker {
	return func(t *testing.T, dev *gotile.Device, f *tensorfile.File, name string, shape []int, npy string) any {
		a, err := tensorfile.Load[T](dev, f, name)
		if err != nil {
			t.Fatal(err)
		}
		want := make([]T, a.Len())
		for i := range want {
			want[i] = convert((i + 1) % 9)
		}
		if got := gotiletest.ToSlice(t, a); !slices.Equal(got, want) || !slices.Equal(f.Shape(name), shape) || a.Rank() != len(shape) {
			t.Errorf("%q is %v of shape %v, want %v of shape %v", name, got, f.Shape(name), want, shape)
		}
		if npy != "" {
			if err := tensorfile.SaveNPY(npy, a); err != nil {
				t.Error(err)
			}
		}
		return a
	}
}

func numbers[T tile.Number]() checker { return counting(tile.Convert[T, int]) }

var checkers = map[string]checker{
	"bool": counting(func(i int) bool { return i != 0 }),
	"int8": numbers[int8](), "int16": numbers[int16](), "int32": numbers[int32](), "int64": numbers[int](),
	"uint8": numbers[uint8](), "uint16": numbers[uint16](), "uint32": numbers[uint32](), "uint64": numbers[uint64](),
	"float16": numbers[tile.F16](), "bfloat16": numbers[tile.BF16](), "float32": numbers[float32](), "float64": numbers[float64](),
	"float8_e4m3fn": numbers[tile.E4M3](), "float8_e5m2": numbers[tile.E5M2](),
}

func TestFilesOfNumPyAndPyTorch(t *testing.T) {
	toolstest.NeedPython(t, "numpy", "torch", "safetensors")
	dir, dev := t.TempDir(), gotiletest.Open(t, "cpu")
	toolstest.Shell{}.Run(t, "python3", "testdata/files.py", "write", dir)

	all, arrays := open(t, filepath.Join(dir, "all.safetensors")), map[string]any{}
	for dtype, check := range checkers {
		for label, shape := range shapes {
			name := dtype + "." + label
			if all.DType(name) != dtype {
				t.Errorf("%s holds %q", name, all.DType(name))
			} else if strings.HasPrefix(dtype, "float8") {
				check(t, dev, all, name, shape, "")
				continue
			}
			arrays[name] = check(t, dev, all, name, shape, filepath.Join(dir, "go."+name))
			forms := []string{"c", "fortran", "big", "v2", "v3"}
			if dtype == "bfloat16" {
				forms = forms[:1]
			}
			for _, form := range forms {
				t.Run(name+"."+form, func(t *testing.T) { check(t, dev, open(t, filepath.Join(dir, name+"."+form+".npy")), "", shape, "") })
			}
		}
	}
	if err := tensorfile.SaveSafetensors(filepath.Join(dir, "go.safetensors"), arrays, all.Metadata()); err != nil {
		t.Fatal(err)
	}
	toolstest.Shell{}.Run(t, "python3", "testdata/files.py", "compare", dir)

	for name, want := range map[string]string{
		"complex.npy": `dtype "<c16"`, "objects.npy": `dtype "|O"`, "records.npy": "dtype", "zipped.npz": "zip file", "pickled.pt": "zip file",
	} {
		_, err := tensorfile.Open(filepath.Join(dir, name))
		wantError(t, err, want)
	}
}
