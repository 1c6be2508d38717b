package front

import (
	"go/types"
	"reflect"
	"unsafe"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/layout"
)

// A layout.Layout is a struct of one string, so it is always a constant. The
// algebra runs here, on the host, and only At leaves code behind.
func init() {
	define("layout", map[string]intrinsic{
		"Parse": onHost(layout.Parse), "MustParse": onHost(layout.MustParse), "Layout.String": onHost(layout.Layout.String),
		"Layout.Rank": onHost(layout.Layout.Rank), "Layout.Mode": onHost(layout.Layout.Mode),
		"Layout.Size": onHost(layout.Layout.Size), "Layout.Cosize": onHost(layout.Layout.Cosize),
		"Coalesce": onHost(layout.Coalesce), "Complement": onHost(layout.Complement), "Compose": onHost(layout.Compose),
		"RightInverse": onHost(layout.RightInverse), "LeftInverse": onHost(layout.LeftInverse),
		"LogicalDivide": onHost(layout.LogicalDivide), "ZippedDivide": onHost(layout.ZippedDivide), "TiledDivide": onHost(layout.TiledDivide),
		"LogicalProduct": onHost(layout.LogicalProduct), "BlockedProduct": onHost(layout.BlockedProduct), "RakedProduct": onHost(layout.RakedProduct),
		"ByMode": func(c *compiler, in *invocation) value {
			return &boxed{layoutType("byMode"), &aggregate{in.rest(0)}}
		},
		"Layout.At": (*compiler).layoutAt,
	})
}

func layoutType(name string) types.Type {
	obj, _ := source.Lookup(source.LayoutPath, name)
	return obj.Type()
}

// onHost makes an intrinsic of a function of package layout.
func onHost(fn any) intrinsic {
	f := reflect.ValueOf(fn)
	return func(c *compiler, in *invocation) value {
		args := make([]reflect.Value, f.Type().NumIn())
		for i := range args {
			args[i] = in.forHost(i-(len(args)-len(in.args)), f.Type().In(i)) // a receiver comes first, as self
		}
		defer func() {
			switch r := recover().(type) {
			case nil:
			case string:
				c.fail("%s", r)
			default:
				panic(r)
			}
		}()
		return resultOf(mapped(f.Call(args), func(v reflect.Value) value {
			if v.Kind() == reflect.Struct {
				return c.fromHost(v, layoutType("Layout"))
			} else if v.Kind() != reflect.Interface {
				return c.fromHost(v, hostType(v.Type()))
			} else if v.IsNil() {
				return null{}
			}
			return &boxed{layoutType("failure"), text(v.Interface().(error).Error())}
		}))
	}
}

// forHost returns argument i as a Go value of type t.
func (in *invocation) forHost(i int, t reflect.Type) reflect.Value {
	switch t.Kind() {
	case reflect.Int:
		return reflect.ValueOf(in.constant(i, "an argument of the layout algebra"))
	case reflect.String:
		return reflect.ValueOf(string(in.arg(i).(text)))
	case reflect.Struct:
		return reflect.ValueOf(in.layout(i, in.arg(i)))
	}
	switch tiler, ok := in.arg(i).(*boxed); {
	case !ok:
		return reflect.Zero(t)
	case types.Identical(tiler.typ, layoutType("Layout")):
		return reflect.ValueOf(in.layout(i, tiler.value))
	case types.Identical(tiler.typ, layoutType("byMode")):
		modes := mapped(in.c.items(in.given(i, tiler.value)), func(mode value) layout.Layout { return in.layout(i, mode) })
		return reflect.ValueOf(layout.ByMode(modes...))
	}
	in.c.failAt(in.node(i), "in kernel code a Tiler is a layout.Layout or the result of layout.ByMode")
	return reflect.Value{}
}

// layout returns v, which is a part of argument i.
func (in *invocation) layout(i int, v value) layout.Layout {
	code := string(in.given(i, in.c.items(in.given(i, v))[0]).(text))
	return *(*layout.Layout)(unsafe.Pointer(&code))
}

// layoutAt splits the index over the coalesced modes, the last of which has no end.
func (c *compiler) layoutAt(in *invocation) value {
	l := layout.Coalesce(in.layout(self, in.arg(self)))
	offset, index := c.int(0), in.scalar(0)
	for i := range l.Rank() {
		mode, coordinate := l.Mode(i), index
		if i < l.Rank()-1 {
			coordinate, index = c.Binary(ir.Rem, index, c.int(mode.Size())), c.Binary(ir.Div, index, c.int(mode.Size()))
		}
		offset = c.Add(offset, c.Mul(coordinate, c.int(mode.At(1))))
	}
	return offset
}
