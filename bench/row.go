package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// A row is one problem at one size.
type row struct {
	name   string
	group  string // rows that share a geometric mean
	origin string // of a drawn shape
	unit   unit
	work   float64
	goals  []goal
	// tolerance, if it is set, is the share of its norm by which a row of the result may be off.
	tolerance float64
	setUp     func(*setup) // runs in gotile's worker, once for each set of operands
}

type unit string

const (
	flops    unit = "flops"
	traffic  unit = "bytes" // read and written
	launches unit = "launches"
	compiles unit = "compiles"
)

func (r row) maxRounds() int {
	if r.unit == compiles {
		return 3
	}
	return math.MaxInt
}

// rotates says whether operands take turns. They do not where the host is timed.
func (r row) rotates() bool { return r.unit == flops || r.unit == traffic }

// peers returns the names that the goals have, less the skipped ones.
func (r row) peers(skip string) (names []string) {
	for _, g := range r.goals {
		names = append(names, strings.Split(g.against, "|")...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(strings.Split(skip, ","), name) })
}

// A goal asks for a ratio to the fastest of some sides, as in "eager|triton".
type goal struct {
	against string
	least   float64
}

// A sizer is the flag -shrink.
type sizer int

// of keeps rows aligned to 16 bytes, as the peers need.
func (z sizer) of(n int) int {
	if z == 1 {
		return n
	}
	return min(n, max(n/int(z)&^15, 16))
}

func table(z sizer) []row {
	return slices.Concat(gemmRows(z), matMulRows(z), variationRows(z), loopRows(z), quantizedRows(z), longRows(z), attentionRows(z), patternRows(z), pagedRows(z), linearRows(z), awkwardRows(z), memoryRows(z), algorithmRows(z), scatterRows(z), hostRows(z))
}

func volume(extents ...int) float64 {
	v := 1.0
	for _, extent := range extents {
		v *= float64(extent)
	}
	return v
}

// uneven returns count sizes from about a tenth of the mean to twice it, the same in every run.
func uneven(count, mean int) (sizes []int, total int) {
	draw := rand.New(rand.NewPCG(1, 2))
	for range count {
		size := 1 + mean/10 + draw.IntN(mean*9/5)
		sizes, total = append(sizes, size), total+size
	}
	return sizes, total
}

// route deals rows to groups as a router might, the same in every run: some groups are popular, and an eighth get nothing.
func route(rows, groups int) []int {
	draw := rand.New(rand.NewPCG(uint64(rows), uint64(groups)))
	sizes, open := make([]int, groups), draw.Perm(groups)[:groups-groups/8]
	for range rows {
		sizes[open[int(math.Pow(draw.Float64(), 1.5)*float64(len(open)))]]++
	}
	return sizes
}
