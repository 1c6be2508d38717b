package front

import (
	"go/token"
	"go/types"
	"math"
	"reflect"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/source"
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

// argument returns the part of the kernel value that n describes, which has type t.
func (c *compiler) argument(n *signature.Node, t types.Type, r record) value {
	c.work(1)
	switch n.Kind {
	case signature.Data:
		start := len(c.Region.Ops)
		x := c.readData(t, r.plus(c.Builder, c.int(n.Offset)))
		c.explain(start, `; tag the field tile:"const", if it may be fixed for each compile`, n.Name)
		return x
	case signature.Const:
		return c.fromHost(n.Value, t)
	case signature.Array:
		return c.arrayArgument(n.Array, r.plus(c.Builder, c.int(n.Offset)))
	case signature.Struct:
		a := &aggregate{}
		for i, field := range n.Fields {
			a.items = append(a.items, c.argument(field, itemType(t, i), r))
		}
		return a
	case signature.List:
		l, length := &list{n, c.readRecord(r, n.Offset, ir.Ptr, nil)}, c.int(0)
		if n.Elem != nil {
			start := len(c.Region.Ops)
			length = c.Assume(c.readRecord(r, n.Offset+8, ir.I64, nil), ir.Fact{Max: math.MaxInt32, Multiple: 1})
			c.explain(start, `; a list's length is a run-time value, so use a fixed array, or a field tagged tile:"const"`, n.Name)
		}
		return &slice{l, c.int(0), length, length}
	}
	if n.Elem == nil {
		return null{}
	}
	if n.Kind == signature.Pointer {
		p := c.temporary(elemOf(t), token.NoPos, c.argument(n.Elem, elemOf(t), r))
		p.variable.shared = true
		return p
	}
	dynamic, err := typeOfNode(n.Elem)
	if err != nil {
		c.failWith(err, n.Name)
	}
	return &boxed{dynamic, c.argument(n.Elem, dynamic, r)}
}

func typeOfNode(n *signature.Node) (types.Type, error) {
	if n.Source != nil {
		return n.Source, nil
	}
	return source.TypeOf(n.Type)
}

// explain notes how the Ops from start on, which read the named field, could be constants.
func (c *compiler) explain(start int, advice, name string) {
	if name != "" {
		advice = ", as it comes from " + name + advice
	}
	for _, op := range c.Region.Ops[start:] {
		c.origins[op] = advice
	}
}

func (c *compiler) arrayArgument(l *signature.Layout, r record) value {
	if l.Zero {
		return unset{field: l.Name}
	}
	start := len(c.Region.Ops)
	number := func(offset int, f ir.Fact) *ir.Value { return c.Assume(c.readRecord(r, offset, ir.I64, nil), f) }
	extent := ir.Fact{Max: math.MaxInt64, Multiple: 1}
	stride := ir.Fact{Min: math.MinInt64, Max: math.MaxInt64, Multiple: int64(max(1, l.Align/max(1, l.ElemSize&-l.ElemSize)))}
	if l.Small {
		extent.Max, stride.Min, stride.Max = math.MaxInt32, -math.MaxInt32, math.MaxInt32
	}
	if l.Forward {
		stride.Min, stride.Max = 1, min(stride.Max, (1<<40-1)/int64(max(1, l.ElemSize)))
	}
	a := &view{window: &ir.Window{Array: l, Ordinal: c.int(0)}}
	a.base = c.Assume(c.readRecord(r, 0, ir.Ptr, l), ir.Fact{Min: math.MinInt64, Max: math.MaxInt64, Multiple: int64(l.Align)})
	for axis := range l.Rank {
		a.dims = append(a.dims, number(l.DimOffset(axis), extent))
		if axis == l.Unit {
			a.strides = append(a.strides, c.int(1))
		} else {
			a.strides = append(a.strides, number(l.StrideOffset(axis), stride))
		}
		a.window.Origin, a.window.Axes = append(a.window.Origin, c.int(0)), append(a.window.Axes, axis)
	}
	a.window.Dims = a.dims
	if l.Listed {
		a.window.Ordinal = number(l.OrdinalOffset(), ir.Fact{Max: math.MaxInt32, Multiple: 1})
	}
	c.explain(start, `; an array's extents and strides are run-time values, so use a field tagged tile:"const"`, l.Name)
	return a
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

// fromHost returns a Go value of type t, which is plain data or holds strings, as a constant.
func (c *compiler) fromHost(v reflect.Value, t types.Type) value {
	c.work(1)
	k := kindOf(t)
	switch {
	case k.IsNarrow():
		return c.Const(k, v.Field(0).Uint())
	case k != ir.Invalid:
		return c.hostNumber(v, k)
	case isString(t):
		return text(v.String())
	}
	c.mustBeSupported(t)
	a := &aggregate{make([]value, itemCount(t))}
	for i := range a.items {
		if v.Kind() == reflect.Array {
			a.items[i] = c.fromHost(v.Index(i), itemType(t, i))
		} else {
			a.items[i] = c.fromHost(v.Field(i), itemType(t, i))
		}
	}
	return a
}

func (c *compiler) hostNumber(v reflect.Value, k ir.Kind) *ir.Value {
	switch {
	case k == ir.Bool:
		return c.Bool(v.Bool())
	case k.IsFloat():
		return c.Float(k, v.Float())
	case k.IsSigned():
		return c.Const(k, uint64(v.Int()))
	}
	return c.Const(k, v.Uint())
}
