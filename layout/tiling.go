package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Tiler is the second operand of an operation: a Layout, which acts on the whole of the first, or ByMode.
type Tiler interface {
	tiler() (modes []Layout, whole bool)
}

func (l Layout) tiler() ([]Layout, bool) { return []Layout{l}, true }

// ByMode returns a Tiler whose i-th layout acts on the i-th mode. Further modes stay as they are.
func ByMode(modes ...Layout) Tiler { return byMode(slices.Clone(modes)) }

type byMode []Layout

func (b byMode) tiler() ([]Layout, bool) { return b, false }

func (b byMode) String() string {
	texts := make([]string, len(b))
	for i, l := range b {
		texts[i] = l.String()
	}
	return "[" + strings.Join(texts, ";") + "]"
}

// apply runs an operation on the whole of a, or on its modes.
func apply(operation func(a, b tree) (tree, error), a Layout, b Tiler) (tree, error) {
	if b == nil {
		return unit, errors.New("the tiler is nil")
	}
	tilers, whole := b.tiler()
	if whole {
		return operation(a.tree(), tilers[0].tree())
	}
	modes := a.tree().modes()
	if len(tilers) == 0 || len(tilers) > len(modes) {
		return unit, fmt.Errorf("the tiler has %d modes, and needs from 1 to %d", len(tilers), len(modes))
	}
	for i, tiler := range tilers {
		var err error
		if modes[i], err = operation(modes[i], tiler.tree()); err != nil {
			return unit, err
		}
	}
	return tuple(modes...), nil
}

// LogicalDivide cuts a into tiles like b. The result has the modes (place in a tile, tile), and
// is a composed with (b, Complement(b, a.Size())). With ByMode, each mode becomes such a pair.
// If b does not divide a, the last tile reaches past a.Size().
func LogicalDivide(a Layout, b Tiler) (Layout, error) {
	r, err := apply(divide, a, b)
	return result(r, err, "LogicalDivide", a, b)
}

// ZippedDivide is LogicalDivide, regrouped as ((places in a tile...), (tiles..., further modes...)).
func ZippedDivide(a Layout, b Tiler) (Layout, error) {
	place, rest, err := unzip(a, b)
	return result(tuple(place, rest), err, "ZippedDivide", a, b)
}

// TiledDivide is LogicalDivide, regrouped as ((places in a tile...), tiles..., further modes...).
func TiledDivide(a Layout, b Tiler) (Layout, error) {
	place, rest, err := unzip(a, b)
	return result(tuple(append([]tree{place}, rest.modes()...)...), err, "TiledDivide", a, b)
}

func divide(a, b tree) (tree, error) {
	tiles, err := complement(b, a.size())
	if err != nil {
		return unit, err
	}
	both := tuple(b, tiles)
	if err := both.check(); err != nil {
		return unit, err
	}
	return compose(a, both)
}

func unzip(a Layout, b Tiler) (place, rest tree, err error) {
	r, err := apply(divide, a, b)
	if err != nil {
		return unit, unit, err
	}
	tilers, whole := b.tiler()
	if whole {
		return r.tuple[0], r.tuple[1], nil
	}
	for i, pair := range r.tuple[:len(tilers)] {
		place.tuple, r.tuple[i] = append(place.tuple, pair.tuple[0]), pair.tuple[1]
	}
	return place, r, nil
}

// LogicalProduct repeats a in the pattern of b. The result has the modes (place in a, copy),
// and copies do not overlap where b's offsets differ. With ByMode, each mode becomes such a pair.
func LogicalProduct(a Layout, b Tiler) (Layout, error) {
	r, err := apply(product, a, b)
	return result(r, err, "LogicalProduct", a, b)
}

// BlockedProduct is LogicalProduct, regrouped so that the i-th mode is (a's, b's): each copy of a is a block.
func BlockedProduct(a, b Layout) (Layout, error) {
	r, err := zipProduct(a, b, func(place, repeat tree) tree { return tuple(place, repeat) })
	return result(r, err, "BlockedProduct", a, b)
}

// RakedProduct is LogicalProduct, regrouped so that the i-th mode is (b's, a's): the copies of a interleave.
func RakedProduct(a, b Layout) (Layout, error) {
	r, err := zipProduct(a, b, func(place, repeat tree) tree { return tuple(repeat, place) })
	return result(r, err, "RakedProduct", a, b)
}

func product(a, b tree) (tree, error) {
	size := times(a.size(), b.cosize())
	if size == tooLarge {
		return unit, errTooLarge
	}
	gaps, err := complement(a, size)
	if err != nil {
		return unit, err
	}
	repeats, err := compose(gaps, b)
	return tuple(a, repeats), err
}

func zipProduct(a, b Layout, pair func(place, repeat tree) tree) (tree, error) {
	places, pattern := a.tree().modes(), b.tree().modes()
	for len(places) < len(pattern) {
		places = append(places, unit)
	}
	for len(pattern) < len(places) {
		pattern = append(pattern, unit)
	}
	r, err := product(a.tree(), tuple(pattern...))
	if err != nil {
		return unit, err
	}
	for i, repeat := range r.tuple[1].tuple {
		places[i] = pair(places[i], repeat)
	}
	return tuple(places...), nil
}
