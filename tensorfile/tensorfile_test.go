package tensorfile_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

func Example() {
	dev := must(gotile.Open("cpu"))
	defer dev.Close()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "model.safetensors")

	weight := must(gotile.FromSlice(dev, []float32{1, 2, 3, 4, 5, 6.5}, 2, 3))
	if err := tensorfile.SaveSafetensors(path, map[string]any{"weight": weight.T()}, nil); err != nil {
		log.Fatal(err)
	}

	f := must(tensorfile.Open(path))
	defer f.Close()
	fmt.Println(f.Names(), f.DType("weight"), f.Shape("weight"))
	fmt.Println(must(tensorfile.Load[float32](dev, f, "weight")))
	// Output:
	// [weight] float32 [3 2]
	// [[1.  4. ]
	//  [2.  5. ]
	//  [3.  6.5]]
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func open(t *testing.T, path string) *tensorfile.File {
	t.Helper()
	f, err := tensorfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestLargeArraysLoadInPieces(t *testing.T) {
	data := make([]int64, 3*1_000_003)
	for i := range data {
		data[i] = int64(i)
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		path := filepath.Join(t.TempDir(), "a.npy")
		if err := tensorfile.SaveNPY(path, gotiletest.FromSlice(t, dev, data, 3, len(data)/3)); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(gotiletest.ToSlice(t, must(tensorfile.LoadNPY[int64](dev, path))), data) {
			t.Error("the array has changed")
		}
	})
}

func npy(descr, shape string) string {
	return npyWith(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape))
}

func npyWith(header string) string {
	return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))) + header
}

func safetensors(header string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header
}

func tensor(dtype, shape, offsets string) string {
	return safetensors(fmt.Sprintf(`{"":{"dtype":%q,"shape":%s,"data_offsets":%s}}`, dtype, shape, offsets))
}

const eightBytes = "\x00\x00\x80\x3f\x00\x00\x00\x40" // the float32s 1 and 2

var sound = []string{npy("<f4", "(2,)") + eightBytes, tensor("F32", "[2]", "[0,8]") + eightBytes}

func load(t *testing.T, dev *gotile.Device, path, contents string) (tile.Array[float32], error) {
	toolstest.Write(t, path, contents)
	return tensorfile.LoadNPY[float32](dev, path)
}

// NumPy reads all of these. Python 2 wrote the L, and other languages' libraries end the header in their own ways.
func TestOtherWritersHeaders(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a.npy")
	for _, end := range []string{"(1, 2)}\n", "(1, 2) }  \n", "(1,2),}\n", "(1, 2,) , }", "(1L, 2L), }\n"} {
		a, err := load(t, dev, path, npyWith("{'descr': '<f4', 'fortran_order': False, 'shape': "+end)+eightBytes)
		if got := fmt.Sprint(a); err != nil || got != "[[1. 2.]]" {
			t.Errorf("a header that ends with %q gives %s, %v", end, got, err)
		}
	}
}

func TestNPYHeadersAreReadByTheirGrammar(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a.npy")
	for _, header := range []string{
		`{'shape': (2,), 'fortran_order': False, 'descr': '<f4'}`,
		`{"fortran_order":True,"descr":"<f4","shape":(2,)}`,
		" {\r\n\t'descr' : '<f4' , # a comment, with 'shape': (3,)}\r\n\t'fortran_order' : False ,\n'shape' : ( 2 , ) }\r\n",
		`{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L,)}`,
		`({'descr': r"""=f4""", 'fortran_order': (False), 'shape': ((+0x2),)})`,
		`{'descr': '<f8', 'fortran_order': False, 'shape': (2,), 'descr': '\x3cf4'}`,
		`{'descr': 'float32', 'fortran_order': False, 'shape': (2,)}`,
		`{'descr': '<f', 'fortran_order': False, 'shape': (2,)}` + strings.Repeat(" ", 60000),
	} {
		a, err := load(t, dev, path, npyWith(header)+eightBytes)
		if got := fmt.Sprint(a); err != nil || got != "[1. 2.]" {
			t.Errorf("%.100q gives %s, %v", header, got, err)
		}
	}
}

func TestOnlyTheTensorAskedForFails(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a")
	toolstest.Write(t, path, safetensors(" \n"+`{
		"scales": {"dtype": "F8_E9M9", "shape": [2], "data_offsets": [0, 2]},
		"nibbles": {"dtype": "F4", "shape": [4, 1], "data_offsets": [2, 4]},
		"x": {"data_offsets": [ 4 , 12 ], "Shape": [1, 2], "shape": [2], "DTYPE": 5, "d\u0074ype": "F32", "more": {"shape": []}},
		"deep": {"dtype": "F32", "shape": [0, 1, 1, 1, 1, 1, 1, 1, 1], "data_offsets": [4, 4]},
		"__metadata__": {"format": "pt", "step": 7}
	}  `)+"abcd"+eightBytes)
	f := open(t, path)
	gotiletest.Equal(t, must(tensorfile.Load[float32](dev, f, "x")), []float32{1, 2})
	if got := fmt.Sprint(f.Names(), f.DType("nibbles"), f.Shape("nibbles"), f.Shape("x"), f.Metadata()); got != "[deep nibbles scales x]F4[4 1] [2] map[format:pt step:7]" {
		t.Error(got)
	}
	for name, want := range map[string]string{"scales": `tensor "scales" has dtype "F8_E9M9"`, "nibbles": `tensor "nibbles" has dtype "F4"`, "deep": `tensor "deep" has 9 axes`} {
		_, err := tensorfile.Load[float32](dev, f, name)
		wantError(t, err, want)
	}
}

func TestPairsAndScales(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a")
	toolstest.Write(t, path, safetensors(`{
		"scales": {"dtype": "F8_E8M0", "shape": [2], "data_offsets": [0, 2]},
		"floats": {"dtype": "F4", "shape": [1, 4], "data_offsets": [2, 4]},
		"integers": {"dtype": "U8", "shape": [1], "data_offsets": [4, 5]}
	}`)+"\x7e\xff\x31\xf4\x78")
	f := open(t, path)
	got := fmt.Sprint(must(tensorfile.Load[tile.E8M0](dev, f, "scales")), must(tensorfile.Load[tile.E2M1x2](dev, f, "floats")),
		must(tensorfile.Load[tile.Int4x2](dev, f, "integers")), f.Shape("floats"))
	if got != "[0.5 NaN] [[[0.5 1.5]    [2 -6]]] [[-8 7]] [1 2]" {
		t.Error(got)
	}
}

func TestHugeHeadersCostLittle(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a")
	const size = 2 << 20
	long := func(s string) string { return strings.Repeat(s, size/len(s)) }
	version2 := func(header string) string {
		return string(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header)))) + header
	}
	for want, contents := range map[string]string{
		"has 1048577 axes":        tensor("F32", "["+long("1,")+"2]", "[0,8]"),
		"impossible shape":        tensor("F32", "["+long("2,")+"2]", "[0,8]"),
		"impossible data_offsets": tensor("F32", "[2]", "["+long("0,")+"8]"),
		`shape "[999`:             tensor("F32", "["+long("9")+"]", "[0,8]"),
		`has dtype "XXX`:          tensor(long("X"), "[2]", "[0,8]"),
		"max depth":               tensor("F32", long("["), "[0,8]"),
		"there is no tensor":      safetensors(`{"` + long("n") + `":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`),
		"has no dtype":            safetensors(`{"` + long("n") + `":{}}`),
		"without padding":         version2("{'shape': (" + long("1,") + ")}"),
		"header is damaged":       version2(strings.Repeat("(", 9999)),
	} {
		toolstest.Write(t, path, contents+eightBytes)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := tensorfile.LoadNPY[float32](dev, path)
		runtime.ReadMemStats(&after)
		wantError(t, err, want)
		if text, used := len(fmt.Sprint(err)), after.TotalAlloc-before.TotalAlloc; text > 1000 || used > 6*size {
			t.Errorf("%s: an error of %d bytes, after %d were allocated", want, text, used)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "bad")
	for contents, want := range map[string]string{
		npy("<f8", "(1,)") + eightBytes:                                             "holds float64, not float32: load it as float64",
		npy("<f4", "(1000000, 1000000)"):                                            "truncated: it has 82 bytes, but the array, float32 of shape [1000000 1000000], takes 4000000000000",
		npy("<f4", "(4294967296, 4294967296)"):                                      "impossible shape",
		npy("<f4", "(-1, -2)") + eightBytes:                                         "impossible shape",
		npy("<f4", "(0, 4294967296, 4294967296)"):                                   "too large",
		npy("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 2)") + eightBytes:                      "9 axes",
		npy("<f4", "(two,)"):                                                        "header is damaged",
		npyWith("{'descr': '<f4', 'shape': (2,)}") + eightBytes:                     "must have the keys",
		npyWith("{'descr': '<f4', 'shape': (2,), 'fortran_order': 1}") + eightBytes: "neither True nor False",
		npy("<f4", "(1 + 1,)") + eightBytes:                                         "not a tuple of integers",
		tensor("F32", "[1]", "[4,8]") + eightBytes:                                  "starts at byte",
		tensor("F32", "[2.0]", "[0,8]") + eightBytes:                                "impossible shape",
		tensor("F32", "[2]", "[8,0]") + eightBytes:                                  "impossible data_offsets",
		npy("<f4", "22") + eightBytes:                                               "header is damaged",
		"\x93NUMPY\x04\x00\x00\x00\x00\x00":                                         "version 4",
		npy("", "(2,)"):                                                             `dtype ""`,
		"\x93NUMPY\x02\x00\xff\xff\xff\xff{":                                        "truncated",
		"\xff\xff\xff\xff\xff\xff\xff\xff{":                                         "truncated",
		tensor("BF16", "[4]", "[0,8]") + eightBytes:                                 "load it as tile.BF16",
		tensor("C64", "[1]", "[0,8]") + eightBytes:                                  `dtype "C64"`,
		tensor("F32", "[1]", "[0,8]") + eightBytes:                                  "offsets [0 8]",
		tensor("F32", "[1]", "[0,4]") + eightBytes:                                  "tensors end at",
		tensor("F32", "[18446744073709551615]", "[0,8]") + eightBytes:               "impossible shape",
		safetensors(`{"a":null}`):                                                   `tensor "a"`,
		safetensors(`{"a":`):                                                        "header is damaged",
		safetensors(`{}`):                                                           `no tensor ""`,
		"version https://git-lfs.github.com/spec/v1\noid sha256:00\n":               "Git LFS",
		"1,2,3\n4,5,6\n":                                                            "neither",
	} {
		_, err := load(t, dev, path, contents)
		wantError(t, err, want)
		wantError(t, err, path)
	}
	_, err := tensorfile.Open(t.TempDir())
	wantError(t, err, "not a regular file")
	if _, err := tensorfile.Open(path + ".absent"); !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
}

func TestDamagedFiles(t *testing.T) {
	dev, path, random := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a"), rand.New(rand.NewPCG(1, 2))
	for _, contents := range sound {
		gotiletest.Equal(t, must(load(t, dev, path, contents)), []float32{1, 2})
		for n := range len(contents) {
			_, err := load(t, dev, path, contents[:n])
			wantError(t, err, "truncated")
		}
		for range 1000 {
			damaged := []byte(contents)
			damaged[random.IntN(len(damaged))] = contents[random.IntN(len(contents))]
			if a, err := load(t, dev, path, string(damaged)); err == nil && a.Len() > 2 {
				t.Errorf("%q gives %v", damaged, a)
			}
		}
	}
}

func TestWhatCannotBeSaved(t *testing.T) {
	dev, path := gotiletest.Open(t, "cpu"), filepath.Join(t.TempDir(), "a")
	freed := gotiletest.New[float32](t, dev, 1)
	gotile.Free(freed)
	for want, array := range map[string]any{
		"[]int is no tile.Array": []int{1}, "nil is no": nil, "zero value": tile.Array[int]{}, "was freed": freed,
		"cannot save [2]int": gotiletest.New[[2]int](t, dev), "Reinterpret": gotiletest.New[tile.E4M3](t, dev),
	} {
		wantError(t, tensorfile.SaveSafetensors(path, map[string]any{"a": array}, nil), want)
	}
	wantError(t, tensorfile.SaveNPY(path, gotiletest.New[tile.E5M2](t, dev)), "Reinterpret")
	wantError(t, tensorfile.SaveSafetensors(path, nil, map[string]string{"a": "\xff"}), "not UTF-8")
	if _, err := os.Stat(path); err == nil {
		t.Error("a refused save left a file")
	}
}
