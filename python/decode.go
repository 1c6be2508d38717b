package python

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

// decoder stores a call's values in a kernel.
type decoder struct {
	reader
	device     *engine.Device
	ordinal    int64
	loans      []*engine.Loan // one for each tensor, in the order of the call
	asOperator bool           // PyTorch has been told which tensors the call writes
}

// A setter stores the next value, which is not None, at an address. Setters are
// made once for each field, so that a call needs little reflection.
type setter func(d *decoder, at unsafe.Pointer) *mismatch

type field struct {
	name     string
	offset   uintptr
	set      setter
	onlyRead bool // by an operator
}

// fieldOf finds a field of t, or of a struct that t embeds.
func fieldOf(t reflect.Type, name string) field {
	found, _ := t.FieldByName(name)
	f := field{name: name, set: setterFor(found.Type)}
	for i := range found.Index {
		f.offset += t.FieldByIndex(found.Index[:i+1]).Offset
	}
	return f
}

func (d *decoder) fields(fields []field, base unsafe.Pointer) *mismatch {
	for _, f := range fields {
		before := len(d.loans)
		if m := d.set(f.set, unsafe.Add(base, f.offset)); m != nil {
			return m.within("." + f.name)
		} else if d.asOperator && f.onlyRead {
			for _, loan := range d.loans[before:] {
				loan.ReadOnly = "the operator has no line //torch:writes " + f.name
			}
		}
	}
	return nil
}

// set leaves the zero value for None.
func (d *decoder) set(set setter, at unsafe.Pointer) *mismatch {
	if d.words[d.at] == tagNone {
		d.at++
		return nil
	}
	return set(d, at)
}

// accept reads the next tag if it is the given one.
func (d *decoder) accept(tag int64) bool {
	if d.words[d.at] != tag {
		return false
	}
	d.at++
	return true
}

func setterFor(t reflect.Type) setter {
	if elem, ok := dtype.ElementOf(t); ok {
		return tensorSetter(elem)
	} else if dtype.IsCode(t) {
		return setterFor(t.Field(0).Type)
	} else if number, ok := dtype.Of(t); ok {
		return numberSetter(t, number)
	}
	switch {
	case t.Kind() == reflect.String, t == reflect.TypeFor[layout.Layout]():
		return textSetter(t)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return listSetter(t)
	case t.Kind() == reflect.Struct:
		return structSetter(t)
	}
	return func(d *decoder, _ unsafe.Pointer) *mismatch {
		return d.wrong(fmt.Sprintf("None, as Python cannot give a %v", t))
	}
}

func tensorSetter(elem reflect.Type) setter {
	want, known := dtype.Of(elem)
	size, wanted := int(elem.Size()), "a tensor of "+want.Name
	if !known {
		wanted = fmt.Sprintf("None, as no tensor holds %v", elem)
	}
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		if !known || d.words[d.at] != tagTensor || dtype.DLPack(d.words[d.at+1]) != want.DLPack {
			return d.wrong(wanted)
		}
		head := d.take(6)
		ordinal, address, flags, rank := head[2], uint64(head[3]), head[4], head[5]
		switch {
		case ordinal != d.ordinal:
			return invalid("is on %s, but another tensor is on %s", deviceName(ordinal), deviceName(d.ordinal))
		case rank > tile.MaxRank:
			return invalid("has %d axes, and the limit is %d", rank, tile.MaxRank)
		case address%uint64(size) != 0:
			return invalid("is not aligned to its %d-byte elements: copy it", size)
		}
		shape, strides := asInts(d.take(rank)), asInts(d.take(rank))
		if address == 0 && !slices.Contains(shape, 0) {
			return invalid("has no memory")
		}
		v, loan, err := d.device.Borrow(address, size, shape, strides)
		if err != nil {
			return invalid("cannot be used: %v", err)
		} else if flags&flagReadOnly != 0 {
			loan.ReadOnly = "it is read-only"
		} else if flags&flagCopied != 0 {
			loan.ReadOnly = "its library has handed over only a copy"
		}
		*(*view.Packed)(at), d.loans = v.Pack(), append(d.loans, loan)
		return nil
	}
}

// asInts relies on int having 64 bits, as it does wherever a package can be exported.
func asInts(words []int64) []int {
	return unsafe.Slice((*int)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}

func numberSetter(t reflect.Type, number dtype.DType) setter {
	wanted := "an int that fits " + number.Name
	if t.Kind() == reflect.Bool {
		wanted = "a bool"
	} else if strings.Contains(number.Name, "float") {
		return floatSetter(t)
	}
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		v, tag, n := reflect.NewAt(t, at).Elem(), d.words[d.at], d.words[d.at+1]
		switch {
		case tag == tagBool && v.Kind() == reflect.Bool:
			v.SetBool(n != 0)
		case tag == tagInt && v.CanInt() && !v.OverflowInt(n):
			v.SetInt(n)
		case (tag == tagUint || tag == tagInt && n >= 0) && v.CanUint() && !v.OverflowUint(uint64(n)):
			v.SetUint(uint64(n))
		default:
			return d.wrong(wanted)
		}
		d.at += 2
		return nil
	}
}

func floatSetter(t reflect.Type) setter {
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		var x float64
		switch {
		case d.accept(tagFloat):
			x = math.Float64frombits(uint64(d.word()))
		case d.accept(tagInt):
			x = float64(d.word())
		case d.accept(tagUint):
			x = float64(uint64(d.word()))
		default:
			return d.wrong("a float")
		}
		if v := reflect.NewAt(t, at).Elem(); v.CanFloat() {
			v.SetFloat(x)
		} else {
			reflect.NewAt(t.Field(0).Type, at).Elem().SetUint(uint64(narrow.Named(t.Name()).FromFloat(x)))
		}
		return nil
	}
}

func textSetter(t reflect.Type) setter {
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		var err error
		if !d.accept(tagText) {
			return d.wrong("a str")
		} else if t.Kind() == reflect.String {
			*(*string)(at) = d.text()
		} else if *(*layout.Layout)(at), err = layout.Parse(d.text()); err != nil {
			return invalid("is no layout: %v", err)
		}
		return nil
	}
}

func listSetter(t reflect.Type) setter {
	set, size := lazySetter(t.Elem()), int(t.Elem().Size())
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		if t.Kind() == reflect.Array && (d.words[d.at] != tagList || int(d.words[d.at+1]) != t.Len()) {
			return d.wrong(fmt.Sprint("a list of ", t.Len()))
		} else if !d.accept(tagList) {
			return d.wrong("a list")
		}
		n := int(d.word())
		if t.Kind() == reflect.Slice {
			list := reflect.NewAt(t, at).Elem()
			list.Grow(n)
			list.SetLen(n)
			at = list.UnsafePointer()
		}
		for i := range n {
			if m := d.set(set, unsafe.Add(at, i*size)); m != nil {
				return m.within(fmt.Sprintf("[%d]", i))
			}
		}
		return nil
	}
}

// lazySetter waits for a value, since a type may hold a list of itself.
func lazySetter(t reflect.Type) setter {
	set := sync.OnceValue(func() setter { return setterFor(t) })
	return func(d *decoder, at unsafe.Pointer) *mismatch { return set()(d, at) }
}

func structSetter(t reflect.Type) setter {
	fields := map[string]field{}
	for _, f := range reflect.VisibleFields(t) {
		if !viaPointer(t, f) {
			fields[f.Name] = fieldOf(t, f.Name)
		}
	}
	return func(d *decoder, at unsafe.Pointer) *mismatch {
		if !d.accept(tagDict) {
			return d.wrong("a dict of the fields of " + t.String())
		}
		for range d.word() {
			name := d.text()
			f, ok := fields[name]
			if !ok {
				return invalid("has the key %q, which is no field of %v", name, t)
			} else if m := d.fields([]field{f}, at); m != nil {
				return m
			}
		}
		return nil
	}
}

// viaPointer reports whether f is promoted through an embedded pointer, and so lies outside t.
func viaPointer(t reflect.Type, f reflect.StructField) bool {
	_, err := reflect.Zero(t).FieldByIndexErr(f.Index)
	return err != nil
}
