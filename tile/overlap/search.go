package overlap

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/view"
)

// A conflict is two arguments that share memory, or twice one whose own elements do.
type conflict struct {
	written, other int
	unproved       bool // the search was given up
}

func find(arguments []Argument) (c conflict, found bool) {
	footprints := make([]footprint, 0, 12)
	for i := range arguments {
		if f := arguments[i].footprint; f.size > 0 {
			f.index = i
			footprints = append(footprints, f)
		}
	}
	s := newSearch(len(footprints))
	for i := range footprints {
		if f := &footprints[i]; f.use == written && s.crosses(f, f) {
			return s.conflict(f, f), true
		}
	}
	return s.among(footprints)
}

// search counts steps, since the problem is NP-hard. Once they are spent, every test finds an overlap.
type search struct{ steps int }

func newSearch(arrays int) search { return search{1<<22 + 256*arrays} }

func (s *search) spend() (spent bool) {
	s.steps--
	return s.steps < 0
}

func (s *search) conflict(written, other *footprint) conflict {
	return conflict{written.index, other.index, s.steps < 0}
}

// among finds a conflict of two footprints. It parts a list with many written ones into groups that lie apart,
// either in memory or within the rows of a common pitch, so that few pairs are left to test.
func (s *search) among(list []footprint) (conflict, bool) {
	writers := 0
	for i := range list {
		if list[i].use == written {
			writers++
		}
	}
	if writers > 4 {
		groups := apart(list, func(f footprint) (lo, hi int) { return f.span() })
		for _, a := range list[0].axes {
			if len(groups) <= 1 && a.stride != 0 {
				groups = apartInRows(list, abs(a.stride))
			}
		}
		if len(groups) > 1 {
			for _, group := range groups {
				if c, found := s.among(group); found {
					return c, true
				}
			}
			return conflict{}, false
		}
	}
	for i := range list {
		for j := 0; list[i].use == written && j < len(list); j++ {
			a, b := &list[i], &list[j]
			if (j > i || b.use != written) && s.overlaps(a, b) && !(a.index == 0 && b.use == reusable && s.inPlace(a, b)) {
				return s.conflict(a, b), true
			}
		}
	}
	return conflict{}, false
}

// apart groups footprints whose intervals are connected.
func apart(list []footprint, interval func(footprint) (lo, hi int)) (groups [][]footprint) {
	type entry struct{ lo, hi, at int }
	entries := make([]entry, len(list))
	for i := range list {
		lo, hi := interval(list[i])
		entries[i] = entry{lo, hi, i}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.lo, b.lo), a.at-b.at) })
	sorted, start, reach := make([]footprint, len(list)), 0, entries[0].hi
	for i, e := range entries {
		if e.lo >= reach {
			groups, start = append(groups, sorted[start:i]), i
		}
		sorted[i], reach = list[e.at], max(reach, e.hi)
	}
	return append(groups, sorted[start:])
}

// apartInRows views memory as rows of pitch bytes, and groups footprints by the columns that they take.
// It gives no groups if one of them runs over the end of a row.
func apartInRows(list []footprint, pitch int) [][]footprint {
	origin, _ := list[0].span()
	for i := range list {
		lo, _ := list[i].span()
		origin = min(origin, lo)
	}
	wraps := false
	groups := apart(list, func(f footprint) (lo, hi int) {
		lo, _ = f.span()
		lo = (lo - origin) % pitch
		hi = lo + f.size
		for _, a := range f.axes[:f.rank] {
			if a.stride%pitch != 0 {
				hi += abs(a.stride) * a.last
			}
		}
		wraps = wraps || hi > pitch
		return lo, hi
	})
	if wraps {
		return nil
	}
	return groups
}

func (s *search) inPlace(a, b *footprint) bool {
	return a.axes == b.axes && !s.crosses(a, b) && !s.crosses(b, a)
}

// crosses reports whether an element of a overlaps one of b that comes later, in some order of
// the indices. They have the same axes, so only the difference of two indices matters.
func (s *search) crosses(a, b *footprint) bool {
	x, y := *a, *b
	slices.SortStableFunc(x.axes[:x.rank], func(p, q axis) int { return cmp.Compare(abs(p.stride), abs(q.stride)) })
	for y.axes = x.axes; x.rank > 0; y.rank-- { // the indices first differ on the outermost axis that is left
		x.rank--
		outer := &y.axes[x.rank]
		y.first, outer.last = b.first+outer.stride, outer.last-1
		if s.overlaps(&x, &y) {
			return true
		}
	}
	return false
}

// overlaps asks whether a byte, counted up from a's first, can meet one counted down from b's last.
func (s *search) overlaps(a, b *footprint) bool {
	aLo, aHi := a.span()
	bLo, bHi := b.span()
	if spent := s.spend(); spent || aHi <= bLo || bHi <= aLo {
		return spent
	}
	terms := append(make([]axis, 0, 2*view.MaxRank+1), axis{1, a.size + b.size - 2})
	for _, f := range [...]*footprint{a, b} {
		for _, axis := range f.axes[:f.rank] {
			axis.stride = abs(axis.stride)
			terms = append(terms, axis)
		}
	}
	return s.reaches(simplified(terms), bHi-1-aLo)
}
