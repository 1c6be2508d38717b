package front

import (
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// A value is what an expression evaluates to. It never changes, and is one of:
//
//	*ir.Value   a number or bool
//	text        a string
//	null        nil, of any type but a slice
//	unset       a zero Array, Tiled, Tile, Block or Thread
//	*conflict   what is left where unlike values meet
//	a composite, which holds other values
//
// A nil value is absent: no execution that reaches it looks at it.
type value any

type null struct{}

// A composite has a form, which is known at compile time, and parts.
type composite interface {
	parts() []value
	// with returns the value of the same form that has the given parts.
	with(parts []value) value
	hasFormOf(other value) bool
}

// aggregate is a struct, an array, or the results of a call.
type aggregate struct{ items []value }

func tuple(items ...value) *aggregate { return &aggregate{items} }

// resultOf returns what a call with the given results evaluates to.
func resultOf(results []value) value {
	if len(results) == 1 {
		return results[0]
	}
	return tuple(results...)
}

func (a *aggregate) parts() []value           { return a.items }
func (a *aggregate) with(parts []value) value { return &aggregate{parts} }
func (a *aggregate) hasFormOf(v value) bool {
	b, ok := v.(*aggregate)
	return ok && len(a.items) == len(b.items)
}

// boxed is an interface value that is not nil.
type boxed struct {
	typ   types.Type
	value value
}

func (b *boxed) parts() []value           { return []value{b.value} }
func (b *boxed) with(parts []value) value { return &boxed{b.typ, parts[0]} }
func (b *boxed) hasFormOf(v value) bool {
	other, ok := v.(*boxed)
	return ok && types.Identical(b.typ, other.typ)
}

func asValues(scalars ...[]*ir.Value) []value {
	var values []value
	for _, x := range slices.Concat(scalars...) {
		values = append(values, x)
	}
	return values
}

func asScalars(values []value) []*ir.Value { return mapped(values, scalarOf) }

func scalarOf(v value) *ir.Value { return v.(*ir.Value) }

func mapped[A, B any](items []A, f func(A) B) []B {
	results := make([]B, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func isTrue(x *ir.Value) bool  { return x.IsInt(1) }
func isFalse(x *ir.Value) bool { return x.IsInt(0) }

// zero returns the zero value of t.
func (c *compiler) zero(t types.Type) value {
	v := c.zeros[t]
	if v == nil {
		v = c.newZero(t)
		c.zeros[t] = v
	}
	return v
}

func (c *compiler) newZero(t types.Type) value {
	if k := kindOf(t); k != ir.Invalid {
		return c.Const(k, 0)
	}
	switch opaqueName(t) {
	case "array", "tiled":
		return unset{fault: diag.UnsetArray}
	case "tile":
		return unset{fault: diag.UnsetTile}
	case "block":
		return unset{fault: unsetBlock}
	case "thread":
		return unset{fault: unsetThread}
	}
	c.mustBeSupported(t)
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Info()&types.IsString != 0 {
			return text("")
		}
	case *types.Slice:
		return &slice{null{}, c.int(0), c.int(0), c.int(0)}
	case *types.Array:
		return &aggregate{slices.Repeat([]value{c.zero(u.Elem())}, int(u.Len()))}
	case *types.Struct:
		return &aggregate{mapped(slices.Collect(u.Fields()), func(f *types.Var) value { return c.zero(f.Type()) })}
	}
	return null{}
}

// items returns the fields or elements of v.
func (c *compiler) items(v value) []value {
	if u, ok := v.(*unread); ok {
		v = c.readWhole(u)
	}
	return c.usable(v).(*aggregate).items
}

// flatten returns the numbers in v, which is plain data, in the order of memory.
func (c *compiler) flatten(v value) []*ir.Value {
	var leaves []*ir.Value
	var walk func(value)
	walk = func(v value) {
		if x, ok := v.(*ir.Value); ok {
			leaves = append(leaves, x)
			return
		}
		for _, item := range c.items(v) {
			walk(item)
		}
	}
	walk(v)
	c.work(len(leaves))
	return leaves
}

// assemble builds plain data of type t, asking leaf for each number in turn.
func (c *compiler) assemble(t types.Type, leaf func(k ir.Kind, offset int) *ir.Value) value {
	c.mustBeSupported(t)
	var build func(t types.Type, offset int) value
	build = func(t types.Type, offset int) value {
		if k := kindOf(t); k != ir.Invalid {
			c.work(1)
			return leaf(k, offset)
		}
		a := &aggregate{make([]value, itemCount(t))}
		for i := range a.items {
			a.items[i] = build(itemType(t, i), offset+c.offsetOf(t, i))
		}
		return a
	}
	return build(t, 0)
}

// unflatten undoes flatten. It takes what it needs from the front of leaves.
func (c *compiler) unflatten(t types.Type, leaves *[]*ir.Value) value {
	return c.assemble(t, func(ir.Kind, int) *ir.Value { return take(leaves, 1)[0] })
}

func take[T any](from *[]T, n int) []T {
	head := (*from)[:n:n]
	*from = (*from)[n:]
	return head
}

// eachLeaf calls f for each number of plain type t.
func (c *compiler) eachLeaf(t types.Type, f func(i int, k ir.Kind, offset int)) {
	i := 0
	c.assemble(t, func(k ir.Kind, offset int) *ir.Value {
		f(i, k, offset)
		i++
		return nil
	})
}

// isConstant reports whether v is plain data that is wholly known.
func isConstant(v value) bool {
	switch v := v.(type) {
	case *ir.Value:
		return v.IsConst()
	case *aggregate:
		return !slices.ContainsFunc(v.items, func(item value) bool { return !isConstant(item) })
	}
	return false
}
