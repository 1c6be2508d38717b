// Package python is not for use by hand. It is the Go half of the packages that
// "gotile export --python" builds: the command adds calls of Export to a copy of the
// kernels' package, and links that as a shared library. Go lets a user's package import
// nothing under gotile's internal folders, and so this one is public.
//
// The other half, in the folder runtime, encodes each call as words. They enter by library.go,
// wire.go reads them, decode.go checks them against the fields of a kernel or the parameters of a function,
// and instance.go starts that. streams.go keeps the devices and streams, scratch.go a function's own
// arrays, jobs.go the waits that Ctrl-C can end, and outcome.go words the answer.
package python

import (
	"context"
	"reflect"
	"slices"
	"sync"
)

// Export adds the next kernel or function to the library. A call gives it a value for each of the space-separated
// fields, and runs the first instance that takes them. Those that hold tensors end in *, or in ! if an operator may write
// them. Instances are functions, or pointers to kernel types. Only generated init functions call it.
func Export(name, fields string, instances ...any) {
	e := export{name: name}
	declared, order, written := tensorsFirst(fields)
	for _, each := range instances {
		e.instances = append(e.instances, newInstance(each, declared, order, written))
	}
	exports = append(exports, e)
}

var exports []export

// An export has several instances if it is generic.
type export struct {
	name      string
	instances []*instance
}

// decoders are pooled for the room of their loans.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

// launch carries out one call. On the host it starts a job, under the call's ticket. On a GPU a ticket
// stands for tensors that Python holds, and finishedTicket returns it once the kernel has ended.
func launch(words []int64) (o outcome) {
	d := decoders.Get().(*decoder)
	defer func() {
		clear(d.loans)
		*d = decoder{loans: d.loans[:0]}
		decoders.Put(d)
	}()
	d.words = words
	number, at, ticket := d.word(), place{d.word(), uintptr(d.word())}, d.word()
	e := exports[max(number, ^number)]
	d.asOperator = number < 0
	s, err := takeStream(at)
	if err == nil {
		defer s.giveBack()
		err = pollFaults(s)
	}
	var in *instance
	var value any
	if err == nil {
		d.device, d.ordinal = s.Device(), at.ordinal
		in, value, err = e.decode(d)
	}
	switch {
	case err != nil:
		s = nil
	case at.ordinal == host:
		loans, stream := slices.Clone(d.loans), s.Stream
		return startJob(ticket, func(ctx context.Context) outcome {
			defer in.release(value)
			return outcomeOf(in.run(ctx, stream, value), loans)
		})
	case in.function.IsValid():
		err = withScratch(func() error { return in.queue(s.Stream, value) })
		in.release(value)
	default:
		err = in.queue(s.Stream, value)
		in.release(value)
	}
	if ticket != 0 && at.ordinal != host {
		holdUntilDone(ticket, at, s)
	}
	return outcomeOf(err, d.loans)
}

// decode returns the first instance that takes the arguments, or the complaint of those that took the most.
func (e export) decode(d *decoder) (*instance, any, error) {
	start := d.at
	var closest []*mismatch
	for _, in := range e.instances {
		value := in.values.Get()
		d.at, d.loans = start, d.loans[:0]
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
	return nil, nil, merge(e.name, closest)
}
