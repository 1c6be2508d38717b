package tensorfile

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/internal/view"
)

// tensor is a row-major copy of an array.
type tensor struct {
	dtype dtype.DType
	shape []int
	data  []byte
}

func fetch(array any) (t tensor, err error) {
	if array == nil {
		return t, errors.New("nil is no tile.Array")
	}
	elem, ok := dtype.ElementOf(reflect.TypeOf(array))
	if !ok {
		return t, fmt.Errorf("a %T is no tile.Array", array)
	} else if t.dtype, ok = dtype.Of(elem); !ok {
		return t, fmt.Errorf("cannot save %v: only bools, integers and floats", elem)
	}
	copied := reflect.New(reflect.TypeOf(array))
	copied.Elem().Set(reflect.ValueOf(array))
	v := new((*view.Packed)(copied.UnsafePointer()).Unpack())
	t.shape = v.Shape()
	t.data, err = v.Fetch(t.dtype.Size())
	return t, err
}
