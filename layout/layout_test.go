package layout_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotile/gotile/layout"
)

func offsets(l layout.Layout) []int {
	offsets := make([]int, l.Size())
	for i := range offsets {
		offsets[i] = l.At(i)
	}
	return offsets
}

func modeSizes(l layout.Layout) []int {
	sizes := make([]int, l.Rank())
	for i := range sizes {
		sizes[i] = l.Mode(i).Size()
	}
	return sizes
}

func parseTiler(text string) layout.Tiler {
	list, byMode := strings.CutPrefix(text, "[")
	if !byMode {
		return layout.MustParse(text)
	}
	var modes []layout.Layout
	for mode := range strings.SplitSeq(strings.TrimSuffix(list, "]"), ";") {
		modes = append(modes, layout.MustParse(mode))
	}
	return layout.ByMode(modes...)
}

// evaluate returns an int or a Layout.
func evaluate(op, first, second string) (any, error) {
	n, _ := strconv.Atoi(second)
	if op == "swizzle" {
		var s layout.Swizzle
		_, err := fmt.Sscanf(first, "S<%d,%d,%d>", &s.Bits, &s.Base, &s.Shift)
		return s.At(n), err
	}
	a := layout.MustParse(first)
	switch op {
	case "size":
		return a.Size(), nil
	case "cosize":
		return a.Cosize(), nil
	case "eval":
		return a.At(n), nil
	case "coalesce":
		return layout.Coalesce(a), nil
	case "right_inverse":
		return layout.RightInverse(a), nil
	case "left_inverse":
		return layout.LeftInverse(a)
	case "complement":
		return layout.Complement(a, n)
	case "blocked_product":
		return layout.BlockedProduct(a, layout.MustParse(second))
	case "raked_product":
		return layout.RakedProduct(a, layout.MustParse(second))
	}
	return map[string]func(layout.Layout, layout.Tiler) (layout.Layout, error){
		"composition": layout.Compose, "logical_product": layout.LogicalProduct,
		"logical_divide": layout.LogicalDivide, "zipped_divide": layout.ZippedDivide, "tiled_divide": layout.TiledDivide,
	}[op](a, parseTiler(second))
}

func TestAnswerTable(t *testing.T) {
	table, err := os.ReadFile("../../shared/layout-algebra/cases.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/layout-algebra is not beside the repository")
	} else if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		row := strings.Fields(line)
		got, err := evaluate(row[0], row[1], row[2])
		ok := fmt.Sprint(got) == row[3]
		if got, isLayout := got.(layout.Layout); isLayout && row[0] != "coalesce" {
			want := layout.MustParse(row[3])
			grouped := strings.HasSuffix(row[0], "_divide") || strings.HasSuffix(row[0], "_product")
			ok = slices.Equal(offsets(got), offsets(want)) && (!grouped || slices.Equal(modeSizes(got), modeSizes(want)))
		}
		if err != nil || !ok {
			t.Errorf("%v: got %v, %v", row, got, err)
		}
	}
}

func TestOperationsWithNoAnswer(t *testing.T) {
	for _, c := range [][4]string{
		{"composition", "(2,2):(1,10)", "(2,2):(1,1)", "evenly"},
		{"composition", "(4,6):(1,10)", "6:1", "evenly"},
		{"composition", "8:1", "[2:1;2:1]", "tiler has 2 modes"},
		{"composition", "2:4611686018427387904", "2:4", "overflow"},
		{"complement", "(2,2):(1,1)", "8", "no complement"},
		{"complement", "(2,2):(1,3)", "12", "no complement"},
		{"complement", "4:1", "0", "at least 1"},
		{"left_inverse", "(2,2):(1,0)", "-", "stride of 0"},
		{"left_inverse", "(4,2):(1,2)", "-", "overlap"},
		{"logical_product", "4294967296:1", "4294967296:1", "overflow"},
	} {
		if got, err := evaluate(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
	if _, err := layout.ZippedDivide(layout.Layout{}, nil); err == nil {
		t.Error("a nil tiler is accepted")
	}
}

var badTexts = []string{
	"", "4", "4:", ":1", "0:1", "-4:1", "4:-1", "+4:1", "4:1:1", "4 4:1", "():()", "(4,):(1,)", "(4:1", "(4,2):1", "(4):1", "4:(1)",
	"(4,(2,2)):((1,4),8)", "4:1x", "99999999999999999999:1", "(4294967296,4294967296):(0,0)", "3:4611686018427387904",
	strings.Repeat("(", 1e6),
}

func TestParse(t *testing.T) {
	for _, text := range badTexts {
		if l, err := layout.Parse(text); err == nil || len(err.Error()) > 200 {
			t.Errorf("Parse(%.40q) = %v, %v", text, l, err)
		}
	}
	if got := layout.MustParse(" ( 2, (3) ) : (1,\t(02))\n"); got.String() != "(2,(3)):(1,(2))" {
		t.Errorf("got %v", got)
	}
	if zero := (layout.Layout{}); zero != layout.MustParse("1:0") || zero.Size() != 1 || zero.Mode(0) != zero {
		t.Errorf("the zero Layout is %v", zero)
	}
	if l := layout.MustParse("(4,(2,3)):(2,(1,8))"); testing.AllocsPerRun(10, func() { l.At(7) }) != 0 {
		t.Error("At allocates")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(badTexts[:len(badTexts)-1:len(badTexts)-1], "12:1", "(2,(1,6)):(1,(6,2))", "((4,2)):((2,1))") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := layout.Parse(text)
		if err != nil {
			return
		}
		if again, err := layout.Parse(l.String()); err != nil || again != l {
			t.Errorf("%v is read back as %v, %v", l, again, err)
		}
		if l.Size() < 1 || l.At(l.Size()-1)+1 != l.Cosize() || layout.Coalesce(l).Cosize() != l.Cosize() {
			t.Errorf("%v has size %d and cosize %d", l, l.Size(), l.Cosize())
		}
	})
}

func Example() {
	matrix := layout.MustParse("(4,6):(6,1)") // row-major
	tiles, _ := layout.ZippedDivide(matrix, layout.ByMode(layout.MustParse("2:1"), layout.MustParse("3:1")))
	fmt.Println(tiles)
	fmt.Println("the last tile starts at", tiles.Mode(1).At(3))
	// Output:
	// ((2,3),(2,2)):((6,1),(12,3))
	// the last tile starts at 15
}
