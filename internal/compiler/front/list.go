package front

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
)

// list is what a slice among the arguments is a slice of.
type list struct {
	node    *signature.Node
	records *ir.Value
}

func (l *list) parts() []value           { return []value{l.records} }
func (l *list) with(parts []value) value { return &list{l.node, scalarOf(parts[0])} }
func (l *list) hasFormOf(v value) bool {
	other, ok := v.(*list)
	return ok && l.node == other.node
}

// entry refers to an element of a list, or a part of one.
type entry struct {
	list // whose records start with the element's
	typ  types.Type
	path path
}

func (e *entry) parts() []value { return append(e.path.indices(), e.records) }

func (e *entry) with(parts []value) value {
	return &entry{list{e.node, scalarOf(parts[len(e.path)])}, e.typ, e.path.with(parts)}
}

func (e *entry) hasFormOf(v value) bool {
	other, ok := v.(*entry)
	return ok && e.node == other.node && e.path.hasFormOf(other.path)
}

func (e *entry) into(s step) *entry { return &entry{e.list, e.typ, append(slices.Clip(e.path), s)} }

// listElement refers to element i, which has type t.
func (c *compiler) listElement(l *list, t types.Type, i *ir.Value) *entry {
	if l.node.Elem == nil {
		c.fault(diag.GoIndex, i, c.int(0)) // never reached
	}
	return &entry{list: list{l.node, c.offset(l.records, c.Mul(i, c.int(l.node.Size)))}, typ: t}
}

// readEntry reads no more of the element than the fields that the path names.
func (c *compiler) readEntry(e *entry) value {
	node, t, rest := e.node.Elem, e.typ, e.path
	for len(rest) > 0 && node.Kind == signature.Struct && rest[0].index.IsConst() {
		node, t, rest = node.Fields[rest[0].index.Bits], rest[0].typeIn(t), rest[1:]
	}
	r := record{element: e.records}
	if node.Kind == signature.Data && c.canBePassed(node, t) {
		offset, part := c.distance(t, rest)
		return c.readData(part, r.plus(c.Builder, c.Add(offset, c.int(node.Offset))))
	}
	return c.read(c.newVariable(t, token.NoPos, c.argument(node, t, r)), rest)
}
