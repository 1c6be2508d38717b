package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/gotile/gotile/tile"
)

// fitsInt32 reports whether no sum of k products of integers of type T can overflow it.
func fitsInt32[T tile.Number](k int) bool { return sizeOf[T]() == 1 && k <= math.MaxInt32/(255*255) }

// vectorsAsMatrices gives a factor of one axis, and c, the axis that they lack. If the
// shapes would still not fit, it leaves them as they are, for the error to show.
func vectorsAsMatrices[T, Out any](c tile.Array[Out], a, b tile.Array[T]) (tile.Array[Out], tile.Array[T], tile.Array[T]) {
	if isZero(c) || a.Rank() != 1 && b.Rank() != 1 {
		return c, a, b
	}
	shape, left, right := shapeOf(c), a, b
	if b.Rank() == 1 {
		shape, right = append(shape, 1), b.Reshape(b.Len(), 1)
	}
	if a.Rank() == 1 {
		shape, left = slices.Insert(shape, max(len(shape)-1, 0), 1), a.Reshape(1, a.Len())
	}
	if len(shape) > tile.MaxRank || checkProduct("", c.Reshape(shape...), left, right) != nil {
		return c, a, b
	}
	return c.Reshape(shape...), left, right
}

// checkProduct checks shapes.
func checkProduct[T, Out any](op string, c tile.Array[Out], a, b tile.Array[T]) error {
	ok := min(a.Rank(), b.Rank()) >= 2 && c.Rank() >= max(a.Rank(), b.Rank()) &&
		fromEnd(a, 2) == fromEnd(c, 2) && fromEnd(a, 1) == fromEnd(b, 2) && fromEnd(b, 1) == fromEnd(c, 1)
	for n := 3; n <= c.Rank(); n++ {
		for _, extent := range [...]int{fromEnd(a, n), fromEnd(b, n)} {
			ok = ok && (extent == 1 || extent == fromEnd(c, n))
		}
	}
	if !ok {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [...,M,N], [...,M,K] and [...,K,N], but c is %s, a is %s and b is %s",
			op, describe(c), describe(a), describe(b))
	}
	return nil
}
