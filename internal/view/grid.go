package view

import (
	"fmt"
	"math"
)

// Grid is what is inside a tile.Grid.
type Grid struct {
	axes   int
	counts [3]int
}

// NewGrid records counts, right or wrong: Counts judges them, so that the launch returns the error.
func NewGrid(counts []int) Grid {
	g := Grid{len(counts), [3]int{1, 1, 1}}
	copy(g.counts[:], counts)
	return g
}

// Counts returns the number of blocks along each axis.
func (g Grid) Counts() ([3]int, error) {
	if g.axes < 1 || g.axes > len(g.counts) {
		return [3]int{}, fmt.Errorf("a grid has 1 to 3 axes, and this one has %d: make it with tile.Blocks", g.axes)
	}
	for axis, count := range g.counts {
		if count < 0 {
			return [3]int{}, fmt.Errorf("the grid has a negative count, %d, on axis %d", count, axis)
		}
	}
	if n := Count(g.counts[:]); n < 0 || n > math.MaxInt32 {
		return [3]int{}, fmt.Errorf("a grid of %v blocks is more than the limit of %d in all: give each block more work", g.counts, math.MaxInt32)
	}
	return g.counts, nil
}
