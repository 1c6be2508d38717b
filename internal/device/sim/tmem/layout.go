package tmem

// Shape is how tcgen05.ld and tcgen05.st deal a block of cells to a warp. The count of an instruction repeats it along the columns.
type Shape struct {
	Lanes, Columns int
	// Cell returns which one is in register i of thread t.
	Cell func(t, i int) (lane, column int)
}

// Shapes holds them by name. In 16x32bx2, the threads from 16 on have a second block, at a distance that the instruction gives.
var Shapes = map[string]Shape{
	"32x32b":   {32, 1, func(t, i int) (int, int) { return t, i }},
	"16x32bx2": {16, 1, func(t, i int) (int, int) { return t % 16, i }},
	"16x64b":   {16, 2, func(t, i int) (int, int) { return t/4 + t%2*8, t/2%2 + 2*i }},
	"16x128b":  {16, 4, func(t, i int) (int, int) { return t/4 + i%2*8, t%4 + i/2*4 }},
	"16x256b":  {16, 8, func(t, i int) (int, int) { return t/4 + i/2%2*8, t%4*2 + i%2 + i/4*8 }},
}

// Strip is a part of a product's sums that lies as it is: a row to a lane, and a sum to a column.
type Strip struct {
	Lane          int // from that of the product's address
	Row, Column   int // of its first sum, among those of the CTA
	Rows, Columns int
}

// Strips returns where one CTA's part of an m by n product lies, when a number of CTAs share it.
func Strips(m, n, ctas int) []Strip {
	switch {
	case m/ctas == Lanes:
		return []Strip{{0, 0, 0, Lanes, n}}
	case ctas == 2: // 64 rows, whose right half lies below the left
		return []Strip{{0, 0, 0, 64, n / 2}, {64, 0, n / 2, 64, n / 2}}
	}
	// 64 rows, of which each warp can reach 16.
	return []Strip{{0, 0, 0, 16, n}, {32, 16, 0, 16, n}, {64, 32, 0, 16, n}, {96, 48, 0, 16, n}}
}
