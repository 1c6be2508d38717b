package printing

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gotile/gotile/internal/view"
)

// NumPy's defaults.
const (
	threshold = 1000 // elements, past which only the edges are shown
	edgeItems = 3    // at each end of an axis
	lineWidth = 75
)

// Array prints a view as NumPy's str does. Element turns bytes into a value.
func Array(f fmt.State, verb rune, v view.View, elemSize int, element func([]byte) any) {
	if v.Buffer == nil {
		io.WriteString(f, "<nil>")
		return
	}
	a := array{shape: v.Shape(), summary: v.Len() > threshold}
	var values []any
	err := a.fetch(v, 0, elemSize, func(bytes []byte) { values = append(values, element(bytes)) })
	switch format := fmt.FormatString(f, verb); {
	case err != nil:
		fmt.Fprintf(f, "%%!%c(%v)", verb, err)
		return
	case len(values) == 0:
		io.WriteString(f, "[]")
		return
	case format != "%v" && format != "%s":
		a.words = aligned(values, func(x any) string { return fmt.Sprintf(format, x) })
	case v.Axes == 0:
		a.words = []string{scalar(values[0])}
	default:
		a.words = words(values)
	}
	io.WriteString(f, a.nest(0, lineWidth))
}

type array struct {
	shape   []int
	summary bool
	words   []string // of the elements shown, that are yet to be placed
}

func (a *array) elided(axis int) bool { return a.summary && a.shape[axis] > 2*edgeItems }

// fetch visits the elements that are shown. The axes before the given one have been narrowed.
func (a *array) fetch(v view.View, axis, elemSize int, visit func([]byte)) error {
	if !a.summary || axis == v.Axes {
		data, err := v.Fetch(elemSize)
		for i := 0; err == nil && i < v.Len(); i++ {
			visit(data[i*elemSize:][:elemSize])
		}
		return err
	}
	run := 1
	if axis == v.Axes-1 {
		run = edgeItems
	}
	for i, extent := 0, a.shape[axis]; i < extent; i += run {
		if i == edgeItems && a.elided(axis) {
			i = extent - edgeItems
		}
		part := v
		part.Slice(elemSize, axis, i, min(i+run, extent))
		if err := a.fetch(part, axis+1, elemSize, visit); err != nil {
			return err
		}
	}
	return nil
}

// nest lays out the axes from the given one on, within a width.
func (a *array) nest(axis, width int) string {
	if axis == len(a.shape) {
		word := a.words[0]
		a.words = a.words[1:]
		return word
	}
	var parts []string
	for i := 0; i < a.shape[axis]; i++ {
		if i == edgeItems && a.elided(axis) {
			parts, i = append(parts, "..."), a.shape[axis]-edgeItems
		}
		parts = append(parts, a.nest(axis+1, width-1))
	}
	indent := strings.Repeat(" ", axis+1)
	if inner := len(a.shape) - 1 - axis; inner > 0 {
		return "[" + strings.Join(parts, strings.Repeat("\n", inner)+indent) + "]"
	}
	text, line := "", indent
	for i, word := range parts {
		if i > 0 {
			line += " "
			if utf8.RuneCountInString(line+word) > width-1 {
				text, line = text+strings.TrimRight(line, " ")+"\n", indent
			}
		}
		line += word
	}
	return "[" + (text + line)[len(indent):] + "]"
}

// aligned pads the words for some values to one width, on the left.
func aligned(values []any, word func(any) string) []string {
	all, width := make([]string, len(values)), 0
	for i, x := range values {
		all[i] = word(x)
		width = max(width, utf8.RuneCountInString(all[i]))
	}
	for i := range all {
		all[i] = fmt.Sprintf("%*s", width, all[i])
	}
	return all
}
