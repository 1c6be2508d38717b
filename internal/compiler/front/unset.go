package front

import (
	"go/ast"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

const (
	unsetBlock  = "this Block is a zero value; use the one that is passed to Run"
	unsetThread = "this Thread is a zero value; use the one that b.Threads passes to its body"
)

// unset is a zero Array, Tiled, Tile, Block or Thread.
type unset struct {
	field string // of the kernel, that was left zero
	fault string // or else the fault of using it
}

func isUnset(v value) bool {
	_, ok := v.(unset)
	return ok
}

// optional is a view, a tile or the like that only some run-time paths have set.
type optional struct {
	isSet *ir.Value
	value value
	fault string
}

func (o *optional) parts() []value           { return []value{o.isSet, o.value} }
func (o *optional) with(parts []value) value { return &optional{scalarOf(parts[0]), parts[1], o.fault} }
func (o *optional) hasFormOf(v value) bool {
	_, ok := v.(*optional)
	return ok
}

// unsetFault returns "" unless v is a variable's value that may be unset.
func unsetFault(v value) string {
	switch v := v.(type) {
	case unset:
		return v.fault
	case *optional:
		return v.fault
	}
	return ""
}

func (c *compiler) asOptional(v value, fault string) *optional {
	if o, ok := v.(*optional); ok {
		return o
	} else if unsetFault(v) != "" {
		return &optional{c.Bool(false), nil, fault}
	}
	return &optional{c.Bool(true), v, fault}
}

// mustBeSet returns v, which comes from n. It refuses one that is never set, and checks one that may not be.
func (c *compiler) mustBeSet(n ast.Node, v value) value {
	if o, ok := v.(*optional); ok {
		c.check(o.isSet, o.fault)
		v = o.value
	}
	switch u, ok := v.(unset); {
	case !ok:
	case u.fault == diag.UnsetTile:
		c.failAt(n, "the tile was never given a value; start from tile.Zeros")
	case u.fault == diag.UnsetArray:
		c.failAt(n, "the array was never given a value; assign it a view of one of the kernel's arrays")
	case u.fault != "":
		c.failAt(n, "%s", u.fault)
	default:
		c.failAt(n, "the kernel's field %s was left zero; set it to an array from gotile.New or gotile.FromSlice", u.field)
	}
	return c.usableAt(n, v)
}

// orZero makes a method that gives 0 for an unset receiver.
func orZero(measure func(c *compiler, receiver value) *ir.Value) intrinsic {
	return func(c *compiler, in *invocation) value {
		o := c.asOptional(in.receiver, "")
		if o.value == nil || isUnset(o.value) {
			return c.int(0)
		}
		return c.Select(o.isSet, measure(c, o.value), c.int(0))
	}
}
