package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gotile/gotile/tile"
)

// A drawer draws shapes for the sweep. Each comes as -only takes it, and with where it is from.
type drawer struct{ *rand.Rand }

func pick[T any](d drawer, from []T) T { return from[d.IntN(len(from))] }

// logUniform includes both ends.
func (d drawer) logUniform(lo, hi int) int {
	return min(int(float64(lo)*math.Pow(float64(hi+1)/float64(lo), d.Float64())), hi)
}

func (d drawer) tokens() int { return d.logUniform(1, 8192) }

func roundUp(n, step int) int { return tile.CeilDiv(n, step) * step }

// product pads a vocabulary to a multiple of 16, as servers do. Without that cuBLAS refuses fp8, and in
// bf16 it is several times slower, so that one shape would lift gotile's mean.
func (d drawer) product() (shape, origin string) {
	m := pick(d, models)
	l := pick(d, m.denseLayers())
	return fmt.Sprintf("%dx%dx%d", d.tokens(), roundUp(l.n, 16), l.k), m.name + " " + l.name
}

// expertLayer gives one card's share of a layer: 8 to 256 experts, in at most 4 GiB, and the rows routed to them.
func (d drawer) expertLayer() (groups, rows int, l layer, origin string) {
	m := pick(d, models)
	for m.experts == 0 {
		m = pick(d, models)
	}
	l = pick(d, m.mlpLayers())
	for groups = m.experts; groups > 256 || 2*volume(groups, l.n, l.k) > 4<<30; {
		groups /= 2
	}
	return groups, d.tokens() * m.routed, l, m.name + " " + l.name
}

func (d drawer) grouped() (shape, origin string) {
	groups, rows, l, origin := d.expertLayer()
	return fmt.Sprintf("%dx%dx%dx%d", groups, rows, l.n, l.k), origin
}

// batched gives experts of equal capacity, or one of attention's two products for each head.
func (d drawer) batched() (shape, origin string) {
	m, keys := pick(d, models), roundUp(d.logUniform(128, 4096), 16)
	switch d.IntN(3) {
	case 0:
		return fmt.Sprintf("%dx%dx%dx%d", m.heads, d.tokens(), keys, m.depth), m.name + " scores"
	case 1:
		return fmt.Sprintf("%dx%dx%dx%d/nn", m.heads, d.tokens(), m.depth, keys), m.name + " values"
	}
	groups, rows, l, origin := d.expertLayer()
	return fmt.Sprintf("%dx%dx%dx%d", groups, tile.CeilDiv(rows, groups), l.n, l.k), origin
}

func (d drawer) attention() (shape, origin string) {
	const longest = 16384
	m, length := pick(d, models), d.logUniform(100, longest)
	batch, depth, mask := d.logUniform(1, longest/length), 32+8*d.IntN(29), pick(d, []string{"full", "causal"})
	return fmt.Sprintf("%dx%dx%dx%dx%d/%s", batch, m.heads, m.keyHeads, length, depth, mask), m.name + " heads"
}

// rows draws enough of them that bandwidth counts, and not the launch.
func (d drawer) rows(ops []string) (shape, origin string) {
	m, width := pick(d, models), d.logUniform(64, 262143)
	switch d.IntN(4) {
	case 0:
		width, origin = m.hidden, m.name+" hidden"
	case 1:
		width, origin = m.vocabulary, m.name+" vocabulary"
	case 2:
		width, origin = roundUp(width, 8), "a multiple of 8"
	case 3:
		width, origin = width|1, "odd"
	}
	return fmt.Sprintf("%dx%d/%s", d.logUniform(1<<26, 1<<28)/width, width, pick(d, ops)), origin
}
