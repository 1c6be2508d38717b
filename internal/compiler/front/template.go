package front

import (
	"reflect"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Where control flow joins, the values that arrive are merged into a template: a
// value with a hole wherever they differ. Each hole becomes one result of the IR
// operation, or one parameter of the loop.

func newHole(t ir.Type) *ir.Value { return &ir.Value{ID: -1, Type: t} }

func isHole(x *ir.Value) bool { return x.ID < 0 }

// rebuild applies f to the parts of v. It returns v itself if none changes, and
// the conflict if one arises in what is a single thing to the user.
func rebuild(v value, f func(i int, part value) value) value {
	whole, ok := v.(composite)
	if !ok {
		return v
	}
	parts, changed := whole.parts(), false
	_, divisible := v.(*aggregate)
	for i, old := range parts {
		part := f(i, old)
		if part == old {
			continue
		}
		if _, bad := part.(*conflict); bad && !divisible {
			return part
		}
		if !changed {
			parts, changed = slices.Clone(parts), true
		}
		parts[i] = part
	}
	if !changed {
		return v
	}
	return whole.with(parts)
}

// fill returns t with each hole replaced by what next returns.
func fill(t value, next func(ir.Type) *ir.Value) value {
	if x, ok := t.(*ir.Value); ok && isHole(x) {
		return next(x.Type)
	}
	return rebuild(t, func(_ int, part value) value { return fill(part, next) })
}

// match appends to found what v has at each hole of t, in the order of fill.
func (c *compiler) match(found []*ir.Value, t, v value) []*ir.Value {
	c.steps++
	switch t := t.(type) {
	case *ir.Value:
		if !isHole(t) {
			return found
		}
		if v == nil {
			v = c.anyValue(t.Type)
		}
		return append(found, scalarOf(v))
	case composite:
		if t == v {
			return found
		}
		parts := t.parts()
		given := make([]value, len(parts))
		if v != nil && t.hasFormOf(v) {
			given = v.(composite).parts()
		} else if v != nil {
			given = c.conform(t, v).(composite).parts()
		}
		for i, part := range parts {
			found = c.match(found, part, given[i])
		}
	}
	return found
}

// anyValue returns something of type t that is visible throughout the kernel.
func (c *compiler) anyValue(t ir.Type) (x *ir.Value) {
	x = c.Const(t.Kind, 0)
	if t.Tile {
		c.atStartOf(c.scope.outermost(), func() { x = c.Value(ir.Splat, nil, t, x) })
	}
	return x
}

// recall returns v with holes where an earlier template t of the same variable had them.
func recall(t, v value) value {
	if x, ok := v.(*ir.Value); ok {
		if old, ok := t.(*ir.Value); ok && isHole(old) {
			return newHole(x.Type)
		}
		return v
	}
	old, ok := t.(composite)
	if !ok || reflect.TypeOf(t) != reflect.TypeOf(v) {
		return v
	}
	switch t := t.(type) {
	case *view:
		if t.window == nil {
			v = v.(*view).unplaced()
		}
	case *pointer:
		ok = t.path.hasFormOf(v.(*pointer).path)
	case *entry:
		ok = t.hasFormOf(v)
	}
	parts := old.parts()
	if !ok || len(parts) != len(v.(composite).parts()) {
		return v
	}
	return rebuild(v, func(i int, part value) value { return recall(parts[i], part) })
}
