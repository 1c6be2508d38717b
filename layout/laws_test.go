package layout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gotile/gotile/layout"
)

// draw returns a layout of up to four leaves. If tidy, it is one to one and has a complement.
func draw(r *rand.Rand, tidy bool) layout.Layout {
	n := 1 + r.IntN(4)
	extents, strides := make([]any, n), make([]any, n)
	span := 1
	for _, i := range r.Perm(n) {
		extent, stride := []int{1, 2, 2, 3, 4, 4}[r.IntN(6)], span*[]int{1, 1, 1, 2}[r.IntN(4)]
		if !tidy {
			stride = r.IntN(13)
		}
		extents[i], strides[i], span = extent, stride, extent*stride
	}
	forms := [][]string{{"%d", "(%d)"}, {"(%d,%d)", "((%d,%d))"}, {"(%d,%d,%d)", "(%d,(%d,%d))"}, {"((%d,%d),(%d,%d))", "(%d,((%d,%d),%d))"}}
	form := forms[n-1][r.IntN(2)]
	return layout.MustParse(fmt.Sprintf(form+":"+form, append(extents, strides...)...))
}

// law tries holds on random pairs. An error counts as no trial, but few may give one.
func law(t *testing.T, holds func(a, b layout.Layout) (bool, error)) {
	r := rand.New(rand.NewPCG(1, 2))
	const trials = 1500
	answered := 0
	for range trials {
		a, b := draw(r, r.IntN(4) > 0), draw(r, r.IntN(4) > 0)
		if ok, err := holds(a, b); err == nil && !ok {
			t.Fatalf("fails for %v and %v", a, b)
		} else if err == nil {
			answered++
		}
	}
	if answered < trials/3 {
		t.Errorf("only %d of %d have an answer", answered, trials)
	}
}

func all(n int, holds func(i int) bool) bool {
	for i := range n {
		if !holds(i) {
			return false
		}
	}
	return true
}

func distinct(l layout.Layout) []int { return slices.Compact(slices.Sorted(slices.Values(offsets(l)))) }

func TestModesAddUp(t *testing.T) {
	law(t, func(a, _ layout.Layout) (bool, error) {
		return slices.Max(offsets(a))+1 == a.Cosize() && all(a.Size(), func(index int) bool {
			rest, sum := index, 0
			for i, size := range modeSizes(a) {
				rest, sum = rest/size, sum+a.Mode(i).At(rest%size)
			}
			return sum == a.At(index)
		}), nil
	})
}

func TestCoalesceLaw(t *testing.T) {
	law(t, func(a, _ layout.Layout) (bool, error) {
		c := layout.Coalesce(a)
		return c.Size() == a.Size() && all(3*a.Size(), func(i int) bool { return c.At(i) == a.At(i) }) &&
			all(c.Rank()-1, func(i int) bool { return c.Mode(i).At(c.Mode(i).Size()) != c.Mode(i+1).At(1) }) &&
			all(c.Rank(), func(i int) bool { return c.Mode(i).Rank() == 1 && (c.Mode(i).Size() > 1 || c.Size() == 1) }), nil
	})
}

func TestComposeLaw(t *testing.T) {
	law(t, func(a, b layout.Layout) (bool, error) {
		r, err := layout.Compose(a, b)
		return err == nil && r.Size() == b.Size() && (b.Rank() == 1 || slices.Equal(modeSizes(r), modeSizes(b))) &&
			all(b.Size(), func(i int) bool { return r.At(i) == a.At(b.At(i)) }), err
	})
}

func TestComplementLaw(t *testing.T) {
	law(t, func(a, b layout.Layout) (bool, error) {
		c, err := layout.Complement(a, b.Cosize())
		var sums []int
		for _, x := range distinct(a) {
			for _, y := range offsets(c) {
				sums = append(sums, x+y)
			}
		}
		slices.Sort(sums)
		return len(sums) >= b.Cosize() && all(len(sums), func(i int) bool { return sums[i] == i }) && slices.IsSorted(offsets(c)), err
	})
}

func TestInverseLaws(t *testing.T) {
	law(t, func(a, _ layout.Layout) (bool, error) {
		r := layout.RightInverse(a)
		oneToOne := len(distinct(a)) == a.Size()
		return all(r.Size(), func(i int) bool { return r.At(i) < a.Size() && a.At(r.At(i)) == i }) &&
			!(oneToOne && slices.Contains(offsets(a), r.Size())), nil
	})
	law(t, func(a, _ layout.Layout) (bool, error) {
		l, err := layout.LeftInverse(a)
		return l.Size() >= a.Cosize() && all(a.Size(), func(i int) bool { return l.At(a.At(i)) == i }), err
	})
}

func TestDivideLaws(t *testing.T) {
	law(t, func(a, b layout.Layout) (bool, error) {
		r, err := layout.LogicalDivide(a, b)
		if err != nil {
			return false, err
		}
		tiles, _ := layout.Complement(b, a.Size())
		zipped, _ := layout.ZippedDivide(a, b)
		tiled, _ := layout.TiledDivide(a, b)
		return slices.Equal(modeSizes(r), []int{b.Size(), tiles.Size()}) && zipped == r && slices.Equal(offsets(tiled), offsets(r)) &&
			all(r.Size(), func(i int) bool { return r.At(i) == a.At(b.At(i%b.Size())+tiles.At(i/b.Size())) }), nil
	})
	law(t, func(a, b layout.Layout) (bool, error) {
		first, err := layout.LogicalDivide(a.Mode(0), b)
		if err != nil {
			return false, err
		}
		r, _ := layout.LogicalDivide(a, layout.ByMode(b))
		zipped, _ := layout.ZippedDivide(a, layout.ByMode(b))
		tiled, _ := layout.TiledDivide(a, layout.ByMode(b))
		return r.Mode(0) == first && zipped.Mode(0).Mode(0) == first.Mode(0) && zipped.Mode(1).Mode(0) == first.Mode(1) &&
			tiled.Rank() == a.Rank()+1 && all(a.Rank(), func(i int) bool {
			return tiled.Mode(i+1) == zipped.Mode(1).Mode(i) && (i == 0 || r.Mode(i) == a.Mode(i) && tiled.Mode(i+1) == a.Mode(i))
		}), nil
	})
}

func TestProductLaws(t *testing.T) {
	law(t, func(a, b layout.Layout) (bool, error) {
		r, err := layout.LogicalProduct(a, b)
		if err != nil || r.Size() > 2000 {
			return true, err
		}
		gaps, _ := layout.Complement(a, a.Size()*b.Cosize())
		blocked, _ := layout.BlockedProduct(a, b)
		raked, _ := layout.RakedProduct(a, b)
		return r.Mode(0) == a && all(b.Size(), func(i int) bool { return r.Mode(1).At(i) == gaps.At(b.At(i)) }) &&
			len(distinct(r)) == len(distinct(a))*len(distinct(b)) && slices.Equal(distinct(blocked), distinct(r)) &&
			blocked.Rank() == max(a.Rank(), b.Rank()) && all(blocked.Rank(), func(i int) bool {
			pair := blocked.Mode(i)
			return (i >= a.Rank() || pair.Mode(0) == a.Mode(i)) && pair.Mode(0) == raked.Mode(i).Mode(1) && pair.Mode(1) == raked.Mode(i).Mode(0)
		}), nil
	})
}

func TestSwizzleIsItsOwnInverse(t *testing.T) {
	for _, s := range []layout.Swizzle{{}, {Bits: 3, Base: 4, Shift: 3}, {Bits: 2, Shift: 5}, {Bits: 2, Base: 1, Shift: -3}} {
		if !all(2048, func(i int) bool { return s.At(s.At(i)) == i && s.At(i)%(1<<s.Base) == i%(1<<s.Base) }) {
			t.Errorf("fails for %v", s)
		}
	}
}
