package bulk

// routines is the code for one set of vector instructions. Where one is nil, plain Go does its job.
type routines struct {
	name string

	// These take rows that are contiguous, and whole vectors long.
	apply         [operations]func(out, x, y matrix, rows, columns int) // on float32s; x and y may also repeat along rows
	widen, narrow [kinds]func(to, from matrix, rows, columns int)       // to and from float32
	// transpose takes words of 4 bytes, in whole squares of a vector each way. Those of from are contiguous down.
	transpose func(to, from matrix, rows, columns int)
	prefetch  func(start uintptr, lines int)

	outer []outerProduct // the widest first, and of those the tallest
	// dot has a routine for each kind of b, and for 1 to dotRows rows of a. See multiplier.byDots.
	dot [kinds][dotRows]func(out, a, b matrix, columns, depth int)
}

// lanes is the length of a vector. Only outer products have longer ones.
const lanes = 8

// An outerProduct is a micro-kernel: out = acc + a·b for so many float32s, whose sums stay in registers.
// The rows of out, acc and b are contiguous.
type outerProduct struct {
	rows, columns int
	run           func(out, acc, a, b matrix, depth int)
}

var plain = &routines{name: "plain Go", outer: []outerProduct{{4, 4, outer4x4}, {1, 4, outer1x4}}}

// host is the best routines that this processor runs.
var host = supported()[0]
