package python

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// An instance is a kernel type or a function, with all its type arguments.
type instance struct {
	typ      reflect.Type  // the kernel, or a struct of the function's parameters after the queue
	function reflect.Value // or none
	fields   []field
	values   sync.Pool // of pointers to zero values: fresh memory would be much of a call's cost
}

// newInstance takes a function or a pointer to a kernel, and the names that Export does.
func newInstance(of any, declared, order, written []string) *instance {
	in := new(instance)
	own := func(name string) string { return name }
	if t := reflect.TypeOf(of); t.Kind() == reflect.Func {
		own = func(name string) string { return fmt.Sprint("P", slices.Index(declared, name)) }
		parameters := make([]reflect.StructField, len(declared))
		for i, name := range declared {
			parameters[i] = reflect.StructField{Name: own(name), Type: t.In(1 + i)}
		}
		in.typ, in.function = reflect.StructOf(parameters), reflect.ValueOf(of)
	} else {
		in.typ = t.Elem()
	}
	in.values.New = func() any { return reflect.New(in.typ).Interface() }
	for _, name := range order {
		f := fieldOf(in.typ, own(name))
		f.name, f.onlyRead = name, !slices.Contains(written, name)
		in.fields = append(in.fields, f)
	}
	return in
}

// tensorsFirst lets the dtypes choose an instance before any number is checked, so that an error blames the number.
func tensorsFirst(marked string) (declared, order, written []string) {
	var others []string
	for word := range strings.FieldsSeq(marked) {
		name := strings.TrimRight(word, "*!")
		if declared = append(declared, name); word == name {
			others = append(others, name)
		} else if order = append(order, name); strings.HasSuffix(word, "!") {
			written = append(written, name)
		}
	}
	return declared, append(order, others...), written
}

func (in *instance) release(value any) {
	reflect.ValueOf(value).Elem().SetZero()
	in.values.Put(value)
}

// queue returns at once.
func (in *instance) queue(s *engine.Stream, value any) error {
	if !in.function.IsValid() {
		return s.Launch(value.(tile.Kernel))
	}
	args := []reflect.Value{reflect.ValueOf((*gotile.Stream)(s))}
	for _, parameter := range reflect.ValueOf(value).Elem().Fields() {
		args = append(args, parameter)
	}
	call := in.function.Call
	if in.function.Type().IsVariadic() {
		call = in.function.CallSlice
	}
	err, _ := call(args)[0].Interface().(error)
	return err
}

// run waits, and returns no other call's fault.
func (in *instance) run(ctx context.Context, s *engine.Stream, value any) error {
	if !in.function.IsValid() {
		return s.RunContext(ctx, value.(tile.Kernel))
	}
	own, err := s.Device().NewStream()
	if err != nil {
		return err
	}
	err = surviving(func() outcome { return outcome{err: in.queue(own, value)} }).err // what it has queued may still use the tensors
	if failure := own.SyncContext(ctx); failure != nil {
		go own.Close() // which would wait for work that could not be cancelled
		return failure
	}
	own.Close()
	return err
}
