package overlap

import (
	"fmt"

	"github.com/gotile/gotile/tile"
)

// Check is [Find], with the conflict put in words. name counts through the written arrays and then the read ones.
func Check[W, R any](name func(int) string, written []tile.Array[W], read []tile.Array[R]) error {
	c, found := Find(written, read)
	if !found {
		return nil
	}
	out, other := name(c.Written), name(c.Other)
	if c.Written == c.Other {
		a := written[c.Written]
		for axis := range a.Rank() {
			if a.Dim(axis) > 1 && a.Stride(axis) == 0 {
				return fmt.Errorf("%s has a stride of 0 along axis %d, as if broadcast: give each element its own memory", out, axis)
			}
		}
		other = "itself"
	}
	if c.Unproved {
		return fmt.Errorf("%s may overlap %s, in strides too tangled to tell: give %[1]s an array of its own", out, other)
	}
	return fmt.Errorf("%s overlaps %s: give %[1]s an array of its own", out, other)
}
