package front

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// A step leads from a struct to a field, or from an array to an element.
type step struct {
	index *ir.Value // in range
	field bool
}

func (s step) typeIn(t types.Type) types.Type { return itemType(t, int(s.index.Bits)) }

// A path leads to a part of a value. Its form is the fields, whatever the indices.
type path []step

func (p path) indices() []value { return mapped(p, func(s step) value { return s.index }) }

func (p path) with(indices []value) path {
	p = slices.Clone(p)
	for i := range p {
		p[i].index = scalarOf(indices[i])
	}
	return p
}

func (p path) hasFormOf(q path) bool {
	return slices.EqualFunc(p, q, func(a, b step) bool { return a == b || !a.field && !b.field })
}

func (p path) form() (text string) {
	for _, s := range p {
		if text += "/"; s.field {
			text += fmt.Sprint(s.index.Bits)
		}
	}
	return text
}

func (p path) typeIn(t types.Type) types.Type {
	for _, s := range p {
		t = s.typeIn(t)
	}
	return t
}

// distance returns how many bytes into plain type t the path leads, and the type there.
func (c *compiler) distance(t types.Type, path path) (*ir.Value, types.Type) {
	offset := c.int(0)
	for _, s := range path {
		if s.field {
			offset = c.Add(offset, c.int(c.offsetOf(t, int(s.index.Bits))))
		} else {
			offset = c.Add(offset, c.Mul(s.index, c.int(c.sizeOf(elemOf(t)))))
		}
		t = s.typeIn(t)
	}
	return offset, t
}

func (c *compiler) follow(addr *ir.Value, t types.Type, path path) (*ir.Value, types.Type) {
	offset, part := c.distance(t, path)
	return c.offset(addr, offset), part
}

func (c *compiler) offset(addr, bytes *ir.Value) *ir.Value {
	return c.Value(ir.Offset, nil, addr.Type, addr, bytes)
}

func (c *compiler) loadAt(addr *ir.Value, t types.Type) value {
	return c.assemble(t, func(k ir.Kind, offset int) *ir.Value {
		return c.Value(ir.Load, nil, ir.Scalar(k), c.offset(addr, c.int(offset)))
	})
}

func (c *compiler) storeAt(addr *ir.Value, t types.Type, x value) {
	leaves := c.flatten(x)
	c.eachLeaf(t, func(i int, _ ir.Kind, offset int) {
		c.Op(ir.Store, nil, []*ir.Value{c.offset(addr, c.int(offset)), leaves[i]})
	})
}
