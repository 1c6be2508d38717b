package inspect

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

// filler makes a kernel value whose arrays have no memory. A list has one element, which stands for all.
type filler struct {
	dynamic []any
	next    uint64 // an address that no array has yet
}

// fill sets the fields that the assignments name, and gives the other arrays the rank.
// It returns lines that say what it assumed, since that may be why the kernel is refused.
func fill(kernel reflect.Value, assignments []string, rank int, dynamic []any) (assumed string, err error) {
	f := filler{dynamic: dynamic}
	named := map[string]bool{}
	for _, assignment := range assignments {
		path, text, ok := strings.Cut(assignment, "=")
		if !ok {
			return "", fmt.Errorf("%q sets no field: write NAME=VALUE", assignment)
		}
		if err := f.assign(kernel, strings.Split(path, "."), text); err != nil {
			return "", fmt.Errorf("%s: %w", assignment, err)
		}
		named[path] = true
	}
	for _, field := range reflect.VisibleFields(kernel.Type()) {
		if field.Tag.Get("tile") == "const" && field.Type.Kind() == reflect.Int && !named[field.Name] {
			assumed += fmt.Sprintf("\ngotile: the constant %s is 0: set it with %[1]s=VALUE", field.Name)
		}
	}
	before := f.next
	err = f.complete(kernel, fmt.Sprint(rank, "d"), nil)
	if f.next != before {
		assumed += fmt.Sprintf("\ngotile: the arrays that are not named have rank %d: change that with --rank, or name one, as in X=1d", rank)
	}
	return assumed, err
}

// settable lets an unexported field be set.
func settable(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

// edit lets change set the dynamic value of an interface.
func edit(v reflect.Value, change func(reflect.Value) error) error {
	held := reflect.New(v.Elem().Type()).Elem()
	held.Set(v.Elem())
	defer func() { v.Set(held) }()
	return change(reflect.Indirect(held))
}

func (f *filler) assign(v reflect.Value, path []string, text string) error {
	switch v = settable(v); {
	case v.Kind() == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		if v.Type().Elem() != v.Type() {
			return f.assign(v.Index(0), path, text)
		}
	case v.Kind() == reflect.Array:
		return f.assignEach(v, path, text)
	case len(path) == 0:
		return f.parse(v, text)
	case v.Kind() == reflect.Interface && !v.IsNil():
		return edit(v, func(held reflect.Value) error { return f.assign(held, path, text) })
	case v.Kind() == reflect.Struct:
		var names []string
		for _, field := range reflect.VisibleFields(v.Type()) {
			if part, err := v.FieldByIndexErr(field.Index); err == nil && field.Name == path[0] {
				return f.assign(part, path[1:], text)
			}
			names = append(names, field.Name)
		}
		return fmt.Errorf("%v has no field %s: it has %s", v.Type(), path[0], strings.Join(names, ", "))
	}
	return fmt.Errorf("%v has no field %s", v.Type(), strings.Join(path, "."))
}

// assignEach takes one value for all the elements of a fixed array, or one for each.
func (f *filler) assignEach(v reflect.Value, path []string, text string) error {
	texts := strings.Split(text, ",")
	if len(texts) != 1 && len(texts) != v.Len() {
		return fmt.Errorf("%v takes %d values, not %d", v.Type(), v.Len(), len(texts))
	}
	for i := range v.Len() {
		if err := f.assign(v.Index(i), path, texts[i%len(texts)]); err != nil {
			return err
		}
	}
	return nil
}

func (f *filler) parse(v reflect.Value, text string) (err error) {
	t := v.Type()
	if elem, ok := dtype.ElementOf(t); ok {
		var array view.View
		array, err = f.array(elem, text)
		*(*view.Packed)(v.Addr().UnsafePointer()) = array.Pack()
		return err
	}
	switch _, number := dtype.Of(t); {
	case t == reflect.TypeFor[layout.Layout]():
		*v.Addr().Interface().(*layout.Layout), err = layout.Parse(text)
		return err
	case t.Kind() == reflect.String:
		v.SetString(text)
	case t.Kind() == reflect.Interface:
		return f.hold(v, text)
	case !number:
		return fmt.Errorf("set the fields of a %v one by one, as NAME.FIELD=VALUE", t)
	case parseNumber(v, text) != nil:
		return fmt.Errorf("%q is no %v", text, t)
	}
	return nil
}

// parseNumber reads a bool or a number, as Go writes one.
func parseNumber(v reflect.Value, text string) error {
	switch t := v.Type(); {
	case t.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err
	case v.CanInt():
		n, err := strconv.ParseInt(text, 0, t.Bits())
		v.SetInt(n)
		return err
	case v.CanUint():
		n, err := strconv.ParseUint(text, 0, t.Bits())
		v.SetUint(n)
		return err
	case dtype.IsCode(t):
		return parseNumber(settable(v.Field(0)), text)
	case v.CanFloat():
		x, err := strconv.ParseFloat(text, t.Bits())
		v.SetFloat(x)
		return err
	default: // one of package tile's floats
		x, err := strconv.ParseFloat(text, 64)
		settable(v.Field(0)).SetUint(uint64(narrow.Named(t.Name()).FromFloat(x)))
		return err
	}
}

// hold puts the zero value of a named type in an interface.
func (f *filler) hold(v reflect.Value, name string) error {
	for _, pointer := range f.dynamic {
		t := reflect.TypeOf(pointer).Elem()
		for _, zero := range []reflect.Value{reflect.Zero(t), reflect.New(t)} {
			if t.Name() == name && zero.Type().Implements(v.Type()) {
				v.Set(zero)
				return nil
			}
		}
	}
	return fmt.Errorf("the package has no type %s that implements %v", name, v.Type())
}

var arraySyntax = regexp.MustCompile(`^(?:([0-8])d|(\d+(?:x\d+)*))(\.T)?$`)

// array makes a row-major view, apart from all others. Given only a rank, it suits every fast path.
func (f *filler) array(elem reflect.Type, text string) (view.View, error) {
	parts := arraySyntax.FindStringSubmatch(text)
	if parts == nil {
		return view.View{}, errors.New("write an array as a rank up to 8, such as 2d, or a shape, such as 1000x520, with .T after it to transpose it")
	}
	v, bytes, err := engine.RowMajor(elem, shapeOf(parts[1], parts[2]))
	if err != nil {
		return v, errors.New(strings.TrimPrefix(err.Error(), "gotile: "))
	}
	const alignment = 256
	v.Buffer = &view.Buffer{Address: f.next + alignment, Bytes: bytes}
	f.next += uint64(bytes/alignment+2) * alignment
	if transposed := parts[3] != ""; transposed {
		if v.Axes < 2 {
			return v, errors.New("only an array of two axes or more can be transposed")
		}
		slices.Reverse(v.Dims[v.Axes-2 : v.Axes])
		slices.Reverse(v.Strides[v.Axes-2 : v.Axes])
	}
	return v, nil
}

// shapeOf takes the digits of a rank, or extents such as 1000x520. The other is empty.
func shapeOf(rank, extents string) (shape []int) {
	if extents == "" {
		axes, _ := strconv.Atoi(rank)
		return []int{2, 2, 2, 2, 2, 2, 1024, 1024}[tile.MaxRank-axes:]
	}
	for digits := range strings.SplitSeq(extents, "x") {
		extent, _ := strconv.Atoi(digits) // the greatest int if it is too large
		shape = append(shape, extent)
	}
	return shape
}

// complete gives each list an element, and each array left zero a view. Outer holds the lists around v.
func (f *filler) complete(v reflect.Value, array string, outer []reflect.Type) (err error) {
	v = settable(v)
	if _, isArray := dtype.ElementOf(v.Type()); isArray && v.IsZero() {
		return f.parse(v, array)
	} else if isArray || signature.Plain(v.Type()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			return edit(v, func(held reflect.Value) error { return f.complete(held, array, outer) })
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = f.complete(v.Field(i), array, outer)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Len() == 0 && !slices.Contains(outer, v.Type()) {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := 0; i < v.Len() && err == nil; i++ {
			err = f.complete(v.Index(i), array, append(outer, v.Type()))
		}
	}
	return err
}
