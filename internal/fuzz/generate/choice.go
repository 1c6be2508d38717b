package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Node names one statement, expression or argument of a kernel by its path from the root.
// Each node draws from its own random stream, so that pruning one leaves the others as they were.
type Node uint64

func (n Node) child(i uint64) Node { return Node(rand.NewPCG(uint64(n), i).Uint64()) }

// chooser makes the random choices of the current node.
type chooser struct {
	*rand.Rand
	at       Node
	children uint64
}

// node makes a child of the current node with full, or with least if it is pruned.
func (g *generator) node(least, full func() string) string {
	g.children++
	return g.nodeAt(g.at.child(g.children), least, full)
}

func (g *generator) nodeAt(n Node, least, full func() string) string {
	defer func(parent chooser) { g.chooser = parent }(g.chooser)
	g.chooser = chooser{Rand: rand.New(rand.NewPCG(uint64(n), 0)), at: n}
	if slices.Contains(g.pruned, n) {
		return least()
	}
	g.nodes = append(g.nodes, n)
	return full()
}

// f formats code. It has a short name since nearly every line calls it.
var f = fmt.Sprintf

// text is a maker of fixed code.
func text(s string) func() string { return func() string { return s } }

// optional is a node that can be pruned to nothing.
func (g *generator) optional(full func() string) string { return g.node(text(""), full) }

// sometimes is an optional node that is there once in odds times.
func (g *generator) sometimes(odds int, full func() string) string {
	return g.optional(func() string {
		if g.oneIn(odds) {
			return full()
		}
		return ""
	})
}

// A form is one way to make a piece of code.
type form struct {
	weight int
	make   func() string
}

// choose makes one of forms, with chances in proportion to their weights.
func (g *generator) choose(forms ...form) string {
	total := 0
	for _, f := range forms {
		total += f.weight
	}
	n := g.IntN(total)
	for _, f := range forms {
		if n -= f.weight; n < 0 {
			return f.make()
		}
	}
	panic("unreachable")
}

// when is n if cond holds, and else 0. As a weight, it switches a form off.
func when(cond bool, n int) int {
	if cond {
		return n
	}
	return 0
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }
