package engine

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/tile"
)

// A standIn is a pooled copy of a kernel value. Launching the copy lets the
// caller's value stay on its stack: allocating it would cost more than all else
// that gotile does in a launch.
type standIn struct {
	kernel tile.Kernel   // refers to value
	value  reflect.Value // the struct
	pool   *sync.Pool
}

var standIns sync.Map // of reflect.Type to *sync.Pool

// escaped stays nil. It lets code tell the Go compiler of an escape that it cannot see.
var escaped unsafe.Pointer

// standInFor copies k, or what it points to. k itself does not escape, though all that the copy refers to does.
func standInFor(k tile.Kernel) *standIn {
	if escaped != nil {
		escaped = *(*unsafe.Pointer)(*dataWord(&k))
	}
	t := reflect.TypeOf(k)
	if t == nil {
		return new(standIn)
	}
	known, ok := standIns.Load(t)
	if !ok {
		known, _ = standIns.LoadOrStore(t, new(sync.Pool))
	}
	pool := known.(*sync.Pool)
	from := reflect.ValueOf(*hide(&k))
	if t.Kind() == reflect.Pointer {
		from = from.Elem()
	}
	if !from.IsValid() {
		return &standIn{kernel: reflect.Zero(t).Interface().(tile.Kernel)}
	}
	s, _ := pool.Get().(*standIn)
	if s == nil {
		s = &standIn{kernel: reflect.Zero(t).Interface().(tile.Kernel)}
		if t.Kind() != reflect.Pointer && *dataWord(&s.kernel) == nil {
			return s // the value is a lone pointer, map or func, which is refused whatever it holds
		}
		s.value, s.pool = reflect.New(from.Type()).Elem(), pool
		*dataWord(&s.kernel) = s.value.Addr().UnsafePointer()
	}
	s.value.Set(from)
	return s
}

func (s *standIn) release() {
	if s.pool != nil {
		s.value.SetZero() // or it would keep arrays alive
		s.pool.Put(s)
	}
}

func dataWord(k *tile.Kernel) *unsafe.Pointer { return &(*[2]unsafe.Pointer)(unsafe.Pointer(k))[1] }

// hide returns p, unseen by escape analysis. What it refers to must not be stored on the heap.
//
//go:nosplit
func hide(p *tile.Kernel) *tile.Kernel {
	address := uintptr(unsafe.Pointer(p))
	return *(**tile.Kernel)(unsafe.Pointer(&address))
}
