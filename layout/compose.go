package layout

import "fmt"

// Compose returns r with r.At(i) == a.At(b.At(i)), in the shape of b with some extents split.
// It is an error if b's steps do not fall evenly on a's modes.
func Compose(a Layout, b Tiler) (Layout, error) {
	r, err := apply(compose, a, b)
	return result(r, err, "Compose", a, b)
}

func compose(a, b tree) (tree, error) {
	c := composition{a: coalesce(a.leaves())}
	if c.a == nil {
		c.a = unit.leaves()
	}
	c.reach = make([]int, len(c.a)-1)
	r := c.mode(b)
	if c.uneven {
		return unit, fmt.Errorf("the steps of %v do not fall evenly on the modes of %v", b, a)
	}
	return r, nil
}

// A composition sees each stride of b as digits, one for each mode of a. As long as
// no sum of such digits carries, a of a sum is the sum of a, and the result is a layout.
type composition struct {
	a      []leaf
	reach  []int // the greatest sum of each digit but the last, which has no limit
	uneven bool
}

func (c *composition) mode(b tree) tree {
	if b.tuple != nil {
		modes := make([]tree, len(b.tuple))
		for i, mode := range b.tuple {
			modes[i] = c.mode(mode)
		}
		return tuple(modes...)
	}
	var runs []leaf
	for b.extent > 1 && !c.uneven {
		run := c.run(b.leaf)
		c.uneven = c.uneven || b.extent%run.extent != 0
		runs = append(runs, run)
		b.leaf = leaf{b.extent / run.extent, times(b.stride, run.extent)}
	}
	return flat(runs)
}

// run returns the image of as many steps of b as carry no digit.
func (c *composition) run(b leaf) leaf {
	run, rest := leaf{b.extent, 0}, b.stride
	digits := make([]int, len(c.reach))
	for i := range digits {
		digits[i], rest = rest%c.a[i].extent, rest/c.a[i].extent
		if digits[i] > 0 {
			run.extent = min(run.extent, ceilDiv(c.a[i].extent, digits[i]))
		}
		run.stride += digits[i] * c.a[i].stride
	}
	run.stride = plus(run.stride, times(rest, c.a[len(digits)].stride))
	for i, digit := range digits {
		c.reach[i] = plus(c.reach[i], (run.extent-1)*digit)
		c.uneven = c.uneven || c.reach[i] >= c.a[i].extent
	}
	return run
}
