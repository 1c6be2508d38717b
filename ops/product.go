package ops

import (
	"fmt"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// tiling is the shape of one step of a product: [m,k]·[k,n].
type tiling struct {
	m, n, k int
	pairs   bool // of blocks share their loads of b
}

// chooseTiling takes the largest tiles, for count results of m×n, that still give nearly every multiprocessor one.
func chooseTiling[T tile.Number](q gotile.Queue, m, n, count int) tiling {
	if !hasTensorCores[T]() {
		return tiling{tileExtent(m, 16, 64), tileExtent(n, 16, 64), 16, false}
	}
	t := tiling{tileExtent(m, 64, 128), tileExtent(n, 16, 256), 128 / sizeOf[T](), false}
	enough := q.Device().Info().Multiprocessors * 3 / 4
	for count*tile.CeilDiv(m, t.m)*tile.CeilDiv(n, t.n) < enough && max(t.m, t.n) > 64 {
		if t.n > 64 {
			t.n /= 2
		} else {
			t.m /= 2
		}
	}
	if t.n <= 64 {
		t.k *= 2 // a step must outlast the bookkeeping of one
	}
	rows := tile.CeilDiv(m, t.m)
	t.pairs = t.n == 256 && (rows%2 == 0 || rows > 32) && count*rows*tile.CeilDiv(n, t.n) > 2*enough
	return t
}

// fitsInt32 reports whether no sum of k products of integers of type T can overflow it.
func fitsInt32[T tile.Number](k int) bool { return sizeOf[T]() == 1 && k <= math.MaxInt32/(255*255) }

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
	return checkOutput(op, c, a, b)
}
