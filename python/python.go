// Package python is not for use by hand. It is the Go half of the packages that
// "gotile export --python" builds: the command adds calls of Export to a copy of the
// kernels' package, and links that as a shared library. Go lets a user's package import
// nothing under gotile's internal folders, and so this one is public.
//
// runtime.py, the other half, encodes each call as words. They enter by library.go,
// wire.go reads them, and decode.go checks them against the kernel's fields.
package python

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// Export adds the next kernel to the library. A call gives it a value for each of
// the space-separated fields, and launches the first instance that takes them.
// Instances are pointers to kernel types. Only generated init functions call it.
func Export(fields string, instances ...tile.Kernel) {
	var k kernel
	for _, each := range instances {
		in := &instance{typ: reflect.TypeOf(each).Elem()}
		in.values.New = func() any { return reflect.New(in.typ).Interface() }
		for name := range strings.FieldsSeq(fields) {
			in.fields = append(in.fields, fieldOf(in.typ, name))
		}
		k = append(k, in)
	}
	kernels = append(kernels, k)
}

var kernels []kernel

// A kernel has several instances if it is generic.
type kernel []*instance

type instance struct {
	typ    reflect.Type
	fields []field
	values sync.Pool // of pointers to zero values: fresh memory would be much of a call's cost
}

func (in *instance) release(value tile.Kernel) {
	reflect.ValueOf(value).Elem().SetZero()
	in.values.Put(value)
}

// launch carries out one call. On the host, it returns when the kernel is done.
func launch(words []int64) error {
	r := reader{words: words}
	k, ordinal, handle := kernels[r.word()], r.word(), uintptr(r.word())
	stream, err := streamOf(place{ordinal, handle})
	if err != nil {
		return err
	}
	in, value, err := k.decode(&decoder{r, stream.Device(), ordinal})
	if err != nil {
		return err
	}
	defer in.release(value)
	if ordinal == host {
		return stream.Run(value)
	}
	return stream.Launch(value)
}

// decode returns the first instance that takes the arguments, or the complaint of those that took the most.
func (k kernel) decode(d *decoder) (*instance, tile.Kernel, error) {
	start := d.at
	var closest []*mismatch
	for _, in := range k {
		value := in.values.Get().(tile.Kernel)
		d.at = start
		m := d.fields(in.fields, reflect.ValueOf(value).UnsafePointer())
		if m == nil {
			return in, value, nil
		}
		in.release(value)
		if m.at = d.at; len(closest) == 0 || m.at > closest[0].at {
			closest = append(closest[:0], m)
		} else if m.at == closest[0].at {
			closest = append(closest, m)
		}
	}
	name, _, _ := strings.Cut(k[0].typ.Name(), "[")
	return nil, nil, merge(name, closest)
}

// host is the ordinal of tensors that are on no GPU.
const host = -1

// A place is a device, and one of PyTorch's streams on it.
type place struct {
	ordinal int64
	handle  uintptr
}

var open = struct {
	sync.Mutex
	devices map[int64]*engine.Device
	streams map[place]*engine.Stream
}{devices: map[int64]*engine.Device{}, streams: map[place]*engine.Stream{}}

func streamOf(p place) (s *engine.Stream, err error) {
	open.Lock()
	defer open.Unlock()
	if s := open.streams[p]; s != nil {
		return s, nil
	}
	d := open.devices[p.ordinal]
	if d == nil {
		if d, err = engine.Open(deviceFor(p.ordinal)); err != nil {
			return nil, err
		}
		open.devices[p.ordinal] = d
	}
	if p.ordinal == host {
		s = d.Main()
	} else if s, err = d.WrapStream(p.handle); err != nil {
		return nil, err
	}
	open.streams[p] = s
	return s, nil
}

func deviceFor(ordinal int64) string {
	if name := os.Getenv("GOTILE_DEVICE"); ordinal == host && strings.HasPrefix(name, "sim") {
		return name
	}
	return deviceName(ordinal)
}

func deviceName(ordinal int64) string {
	if ordinal == host {
		return "cpu"
	}
	return fmt.Sprint("cuda:", ordinal)
}

// synchronize waits for every stream, and returns one fault.
func synchronize() (first error) {
	open.Lock()
	streams := slices.Collect(maps.Values(open.streams))
	open.Unlock()
	for _, s := range streams {
		first = cmp.Or(first, s.Sync())
	}
	return first
}

// An exception is what runtime.py raises for an error.
type exception struct {
	Class, Message, File string
	Line                 int
}

func exceptionOf(err error) exception {
	if e, ok := errors.AsType[*diag.CompileError](err); ok {
		return exception{"CompileError", e.Error(), e.Pos.Filename, e.Pos.Line}
	} else if e, ok := errors.AsType[*diag.Fault](err); ok {
		return exception{"Fault", e.Error(), e.Pos.Filename, e.Pos.Line}
	} else if e, ok := errors.AsType[*mismatch](err); ok {
		return exception{Class: e.class, Message: e.Error()}
	}
	// The position of a refused launch is in this package, where Python's traceback has a better one.
	if _, cause, refused := strings.Cut(err.Error(), ": cannot launch *"); refused {
		return exception{Class: "ValueError", Message: cause}
	}
	return exception{Class: "RuntimeError", Message: err.Error()}
}
