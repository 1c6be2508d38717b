package export

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
	"github.com/gotile/gotile/internal/toolstest"
)

func TestDirectives(t *testing.T) {
	toolstest.Need(t, "go")
	const plain = "out, x tile.Array[float32], n int"
	cases := []struct{ lines, parameters, backward, want string }{
		{"returns out = x[:-1], 2*(n+x[-1])/0x10", plain, "", "new_empty([*x.shape[:-1], 2 * (n + x.shape[-1]) // 16], dtype=_torch.float32)"},
		{"returns out =", plain, "", "new_empty([], "},
		{"returns out = x", plain, "gradX, gradOut, out tile.Array[float32]", `differentiate(F2, ["out"], F2Backward, ["x"])`},
		{"writes out", plain, "", `operator("out")`},
		{"return out = x", plain, "", `write "//torch:returns`},
		{"returns out", plain, "", `write "//torch:returns`},
		{"writes n", plain, "", `"n" is no array of F`},
		{"returns out = y", plain, "", "y is no array of F"},
		{"returns out = x + 1", plain, "", "x is no extent"},
		{"returns out = 1.5", plain, "", "1.5 is no extent"},
		{`returns out = exec("1")`, plain, "", "is no extent"},
		{"returns out = n)(n", plain, "", "no list of extents"},
		{"returns out = out", plain, "", "made from out, which is no input"},
		{"returns out = x\n//torch:writes out", plain, "", "out is named twice"},
		{"returns out = n", "out tile.Array[float32], n int", "", "no input is a tensor"},
		{"writes out", "out tile.Array[float32], o struct{}", "", "PyTorch has no argument like o"},
		{"returns out = x", plain, "gradX, gradOut, y tile.Array[float32]", "its input y is neither a field of F"},
		{"returns out = x", plain + ", N int", "gradX, gradOut tile.Array[float32], n int", "could not tell n from N"},
		{"returns out = x", "out, x, gradOut tile.Array[float32]", "gradX, gradOut tile.Array[float32]", "could not tell the gradient of out from gradOut"},
		{"returns out = x", "out, x tile.Array[float32], ε float32", "", "cannot read the name ε"},
		{"returns out = y", "out, y tile.Array[float32], x float32", "gradX, gradOut tile.Array[float32]", "gradX is not named Grad and then an input array"},
		{"returns out = x", "out, bias, x tile.Array[float32]", "", "(bias: _torch.Tensor | None, x: _torch.Tensor) -> _torch.Tensor:\n    out = x.new_empty("},
	}
	source := "package helper\nimport (\"github.com/gotile/gotile\"; \"github.com/gotile/gotile/tile\")\n"
	for i, c := range cases {
		source += fmt.Sprintf("//torch:%s\nfunc F%d(q gotile.Queue, %s) error { return nil }\n", c.lines, i, c.parameters)
		if c.backward != "" {
			source += fmt.Sprintf("//torch:returns gradX = gradOut\nfunc F%dBackward(q gotile.Queue, %s) error { return nil }\n", i, c.backward)
		}
	}
	source += `func Sum[T, Acc float32 | int64](q gotile.Queue, x tile.Array[T], start Acc) error { return nil }
		func Nested[T float32 | int64](q gotile.Queue, terms []struct{ X tile.Array[T] }) error { return nil }`
	dir, _ := filepath.Abs("../../testdata/helper")
	loaded, err := kernels.LoadAll(&packages.Config{Mode: packages.LoadSyntax, Overlay: map[string][]byte{filepath.Join(dir, "helper.go"): []byte(source)}}, dir)
	if err != nil {
		t.Fatal(err)
	}
	all, err := functionsOf(loaded[0])
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"Sum": false, "Nested": true} {
		if got := slices.ContainsFunc(all, func(f *function) bool { return f.obj.Name() == name }); got != want {
			t.Errorf("%s is exported: %v, but dtypes choose its instance: %v", name, got, want)
		}
	}
	for i, c := range cases {
		var own []*function
		for _, f := range all {
			if strings.TrimSuffix(f.obj.Name(), "Backward") == fmt.Sprint("F", i) {
				own = append(own, f)
			}
		}
		got := fmt.Sprint(declareOperators(loaded[0], own))
		if got == "<nil>" {
			got = string(operators(own))
		} else if !strings.Contains(got, "helper.go:") {
			t.Errorf("%s names no line", got)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s in\n%s", c.lines, c.want, got)
		}
	}
}
