package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/gotile/gotile/layout"
)

type layoutCommand struct {
	Expr    string `arg:"" help:"A layout, such as '(4,8):(8,1)', or a function of package layout, such as 'Compose(24:2, (4,3):(3,1))'."`
	Swizzle []int  `placeholder:"N" help:"Swizzle the offsets, with BITS,BASE,SHIFT such as 3,3,3."`
	SVG     bool   `name:"svg" help:"Print a picture."`
}

const maxCells, maxSwizzle = 1 << 16, 20

func (c *layoutCommand) Validate() error {
	if s := c.Swizzle; s != nil && (len(s) != 3 || min(s[0], s[1]) < 0 || max(s[0], s[1], s[2], -s[2]) > maxSwizzle) {
		return fmt.Errorf("--swizzle takes three numbers up to %d, of which only the shift may be negative, such as 3,3,3", maxSwizzle)
	}
	return nil
}

func (c *layoutCommand) Run() error {
	l, err := evaluate(c.Expr)
	if err != nil {
		return err
	} else if l.Size() > maxCells {
		return fmt.Errorf("%v has %d elements, and at most %d are shown", l, l.Size(), maxCells)
	}
	var swizzle layout.Swizzle
	if c.Swizzle != nil {
		swizzle = layout.Swizzle{Bits: c.Swizzle[0], Base: c.Swizzle[1], Shift: c.Swizzle[2]}
	}
	// The first mode goes down, unless it is the only one, and the others go across.
	t := offsets{title: l.String(), rows: make([][]int, 1)}
	if l.Rank() > 1 {
		t.rows = make([][]int, l.Mode(0).Size())
	}
	for i := range l.Size() {
		offset := swizzle.At(l.At(i))
		t.rows[i%len(t.rows)] = append(t.rows[i%len(t.rows)], offset)
		t.digits = max(t.digits, len(strconv.Itoa(offset)))
	}
	out := bufio.NewWriter(os.Stdout)
	if c.SVG {
		t.draw(out)
	} else {
		t.print(out)
	}
	return out.Flush()
}

// offsets is a layout as a table.
type offsets struct {
	title  string // of digits and punctuation, which SVG takes as they are
	rows   [][]int
	digits int
}

func (t offsets) print(w io.Writer) {
	width, margin := 1+max(t.digits, len(strconv.Itoa(len(t.rows[0])-1))), len(strconv.Itoa(len(t.rows)-1))
	fmt.Fprintf(w, "%s\n%*s |", t.title, margin, "")
	for column := range t.rows[0] {
		fmt.Fprintf(w, "%*d", width, column)
	}
	fmt.Fprintf(w, "\n%s+%s\n", strings.Repeat("-", margin+1), strings.Repeat("-", width*len(t.rows[0])))
	for i, row := range t.rows {
		fmt.Fprintf(w, "%*d |", margin, i)
		for _, offset := range row {
			fmt.Fprintf(w, "%*d", width, offset)
		}
		fmt.Fprintln(w)
	}
}

// draw colours each cell by its offset modulo 8.
func (t offsets) draw(w io.Writer) {
	const height, letter = 26, 9
	width := max(height, letter*(t.digits+1))
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="monospace" font-size="14">`+"\n",
		max(width*len(t.rows[0]), letter*len(t.title))+2, height*(len(t.rows)+1)+1)
	fmt.Fprintf(w, `<rect width="100%%" height="100%%" fill="white"/><text x="1" y="18">%s</text>`+"\n", t.title)
	for i, row := range t.rows {
		for j, offset := range row {
			x, y := 1+j*width, (i+1)*height
			fmt.Fprintf(w, `<rect x="%d" y="%d" width="%d" height="%d" fill="hsl(%d,70%%,85%%)" stroke="gray"/>`, x, y, width, height, offset%8*45)
			fmt.Fprintf(w, `<text x="%d" y="%d" text-anchor="middle">%d</text>`+"\n", x+width/2, y+18, offset)
		}
	}
	fmt.Fprintln(w, "</svg>")
}
