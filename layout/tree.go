package layout

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

const (
	maxDepth = 100
	tooLarge = math.MaxInt // arithmetic stops here, so that one check finds any overflow
)

type leaf struct{ extent, stride int }

// tree is a Layout taken apart: a tuple of modes, or else a leaf.
type tree struct {
	leaf
	tuple []tree
}

var unit = tree{leaf: leaf{1, 0}}

func tuple(modes ...tree) tree { return tree{tuple: modes} }

// flat returns a layout with no nesting.
func flat(leaves []leaf) tree {
	modes := make([]tree, len(leaves))
	for i, l := range leaves {
		modes[i].leaf = l
	}
	switch len(modes) {
	case 0:
		return unit
	case 1:
		return modes[0]
	}
	return tuple(modes...)
}

func (t tree) modes() []tree {
	if t.tuple == nil {
		return []tree{t}
	}
	return t.tuple
}

func (t tree) leaves() []leaf {
	if t.tuple == nil {
		return []leaf{t.leaf}
	}
	var leaves []leaf
	for _, mode := range t.tuple {
		leaves = append(leaves, mode.leaves()...)
	}
	return leaves
}

func (t tree) size() int {
	size := 1
	for _, l := range t.leaves() {
		size = times(size, l.extent)
	}
	return size
}

func (t tree) cosize() int {
	cosize := 1
	for _, l := range t.leaves() {
		cosize = plus(cosize, times(l.extent-1, l.stride))
	}
	return cosize
}

func (t tree) depth() int {
	depth := 0
	for _, mode := range t.tuple {
		depth = max(depth, 1+mode.depth())
	}
	return depth
}

var (
	errTooLarge = errors.New("its size or offsets overflow an int")
	errTooDeep  = fmt.Errorf("it nests more than %d deep", maxDepth)
)

// check reports whether t is within the limits of a Layout.
func (t tree) check() error {
	switch {
	case t.size() == tooLarge || t.cosize() == tooLarge:
		return errTooLarge
	case t.depth() > maxDepth:
		return errTooDeep
	}
	return nil
}

func times(a, b int) int {
	hi, lo := bits.Mul(uint(a), uint(b))
	if hi != 0 {
		return tooLarge
	}
	return int(min(lo, tooLarge))
}

func plus(a, b int) int { return int(min(uint(a)+uint(b), tooLarge)) }

func ceilDiv(a, b int) int { return (a-1)/b + 1 }
