package front

import (
	"go/types"

	"github.com/gotile/gotile/internal/ir"
)

// record is a place in the kernel's argument record, or in that of a list's element.
type record struct {
	element *ir.Value // the address of the element's record, or nil
	offset  *ir.Value
}

func (r record) plus(b *ir.Builder, bytes *ir.Value) record {
	if r.offset != nil {
		bytes = b.Add(r.offset, bytes)
	}
	return record{r.element, bytes}
}

// readRecord reads a number, or the address of the array or list that it belongs to.
func (c *compiler) readRecord(r record, offset int, k ir.Kind, array any) *ir.Value {
	r = r.plus(c.Builder, c.int(offset))
	if r.element == nil {
		return c.Value(ir.Arg, array, ir.Scalar(k), r.offset)
	}
	return c.Value(ir.Element, array, ir.Scalar(k), c.offset(r.element, r.offset))
}

// unread is a large array in a record, whose elements are read as they are needed.
type unread struct {
	record
	typ types.Type
}

func (u *unread) parts() []value {
	if u.element == nil {
		return []value{u.offset}
	}
	return []value{u.offset, u.element}
}

func (u *unread) with(parts []value) value {
	r := record{offset: scalarOf(parts[0])}
	if u.element != nil {
		r.element = scalarOf(parts[1])
	}
	return &unread{r, u.typ}
}

func (u *unread) hasFormOf(v value) bool {
	other, ok := v.(*unread)
	return ok && (u.element == nil) == (other.element == nil)
}

// readData returns the plain data of type t at r.
func (c *compiler) readData(t types.Type, r record) value {
	switch k := kindOf(t); {
	case k != ir.Invalid:
		c.work(1)
		return c.readRecord(r, 0, k, nil)
	case c.isLarge(t) && !c.eager:
		return &unread{r, t}
	}
	return c.readWhole(&unread{r, t})
}

func (c *compiler) readWhole(u *unread) *aggregate {
	if is[*types.Array](u.typ) {
		c.mustBeSupported(u.typ)
	}
	a := &aggregate{make([]value, itemCount(u.typ))}
	for i := range a.items {
		a.items[i] = c.readData(itemType(u.typ, i), u.plus(c.Builder, c.int(c.offsetOf(u.typ, i))))
	}
	return a
}

// readEagerly starts the kernel again without unread arrays, since a copy of one is being changed.
func (c *compiler) readEagerly() {
	c.eager, c.stale = true, true
	panic(abandoned{})
}
