package front

import (
	"go/types"
	"reflect"

	"github.com/gotile/gotile/internal/ir"
)

// callNative calls the host's own version of a function, if all arguments are constants and it does not panic.
func (c *compiler) callNative(fn any, args []value) (result value, ok bool) {
	f := reflect.ValueOf(fn)
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		x, ok := arg.(*ir.Value)
		if !ok || !x.IsConst() {
			return nil, false
		}
		in[i] = reflect.New(f.Type().In(i)).Elem()
		switch k := x.Kind(); {
		case k == ir.Bool:
			in[i].SetBool(isTrue(x))
		case k.IsFloat():
			in[i].SetFloat(x.Float())
		case k.IsSigned():
			in[i].SetInt(x.Int())
		default:
			in[i].SetUint(x.Bits)
		}
	}
	var out []reflect.Value
	func() {
		defer func() { ok = recover() == nil }()
		out = f.Call(in)
	}()
	return resultOf(mapped(out, func(v reflect.Value) value { return c.fromHost(v, hostType(v.Type())) })), ok
}

// hostType converts a predeclared type, or an array of one.
func hostType(t reflect.Type) types.Type {
	if t.Kind() == reflect.Array {
		return types.NewArray(hostType(t.Elem()), int64(t.Len()))
	}
	return types.Universe.Lookup(t.Name()).Type()
}

// fromHost returns a Go value of type t, which is plain data or holds strings, as a constant.
func (c *compiler) fromHost(v reflect.Value, t types.Type) value {
	c.work(1)
	k := kindOf(t)
	switch {
	case isWrapped(t):
		return c.Const(k, v.Field(0).Uint())
	case k != ir.Invalid:
		return c.hostNumber(v, k)
	case isString(t):
		return text(v.String())
	case opaqueName(t) != "":
		return notPassable(t)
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
