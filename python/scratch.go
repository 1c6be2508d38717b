package python

/*
#include <stdbool.h>
#include <stdint.h>

static int64_t (*allocator)(int64_t ordinal, int64_t bytes, bool zero);

static void set_allocator(void *f) { allocator = f; }
static int64_t allocate(int64_t ordinal, int64_t bytes, bool zero) { return allocator(ordinal, bytes, zero); }
*/
import "C"

import (
	"errors"
	"reflect"
	"sync"
	"syscall"
	"unsafe"

	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
)

// The arrays that a function makes on a GPU come from PyTorch's allocator, if the program uses that. It knows when
// the current stream is done with them, and gives a graph that is being captured memory of its own.

// scratches has, by thread, the arrays that the function in progress has made. A call from Python keeps its thread.
var scratches sync.Map

func setAllocator(f unsafe.Pointer) { C.set_allocator(f) }

// withScratch frees the arrays that call makes, since Python lets go of their memory when it returns.
func withScratch(call func() error) error {
	thread, made := syscall.Gettid(), new([]*view.Buffer)
	scratches.Store(thread, made)
	defer func() {
		scratches.Delete(thread)
		for _, b := range *made {
			engine.Free(b) // an error says that the function has done so
		}
	}()
	return call()
}

// scratchOn returns the allocator of a GPU's device.
func scratchOn(d *engine.Device, ordinal int64) engine.Allocator {
	return func(bytes int, zero bool) (*view.Buffer, error) {
		made, inCall := scratches.Load(syscall.Gettid())
		if !inCall || bytes == 0 {
			return nil, nil
		}
		address := C.allocate(C.int64_t(ordinal), C.int64_t(bytes), C.bool(zero))
		if address == 0 {
			return nil, nil
		} else if address < 0 {
			return nil, errors.New("gotile: PyTorch's allocator has failed")
		}
		v, err := d.Wrap(reflect.TypeFor[byte](), *(*unsafe.Pointer)(unsafe.Pointer(&address)), []int{bytes}, nil)
		if list := made.(*[]*view.Buffer); err == nil {
			*list = append(*list, v.Buffer)
		}
		return v.Buffer, err
	}
}
