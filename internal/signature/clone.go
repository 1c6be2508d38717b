package signature

import (
	"reflect"
	"unsafe"

	"github.com/gotile/gotile/internal/view"
)

// Clone returns a deep copy of a kernel value that Pack accepts. It calls edit
// on each array of the copy that is not zero.
func Clone(kernel any, edit func(v *view.View, elemSize int)) any {
	cloner(edit).dynamic(reflect.ValueOf(&kernel).Elem())
	return kernel
}

type cloner func(v *view.View, elemSize int)

func (c cloner) dynamic(iface reflect.Value) {
	if !iface.IsNil() {
		iface.Set(c.duplicate(iface.Elem()).Elem())
	}
}

// duplicate returns a pointer to a deep copy of v.
func (c cloner) duplicate(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	c.detach(planOf(v.Type()), copied.UnsafePointer())
	return copied
}

// detach replaces all that the value at the given place refers to by copies.
func (c cloner) detach(p *plan, at unsafe.Pointer) {
	switch p.kind {
	case Array:
		if packed := (*view.Packed)(at); packed.Buffer != nil {
			v := packed.Unpack()
			c(&v, p.elemSize)
			*packed = v.Pack()
		}
	case Struct:
		for i := range p.parts() {
			f := p.part(i)
			c.detach(f.plan, unsafe.Add(at, f.offset))
		}
	case List:
		list := reflect.NewAt(p.typ, at).Elem()
		copied := reflect.MakeSlice(p.typ, list.Len(), list.Len())
		reflect.Copy(copied, list)
		list.Set(copied)
		for i := range list.Len() {
			c.detach(p.elem, unsafe.Add(copied.UnsafePointer(), uintptr(i)*p.elem.size))
		}
	case Interface:
		c.dynamic(reflect.NewAt(p.typ, at).Elem())
	case Pointer:
		if pointer := reflect.NewAt(p.typ, at).Elem(); !pointer.IsNil() {
			pointer.Set(c.duplicate(pointer.Elem()))
		}
	}
}
