package engine

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/tile"
)

// A standIn is a pooled copy of a kernel value. Launching the copy lets the
// caller's value stay on its stack: allocating it would cost more than all else
// that gotile does in a launch. What outlasts the launch must clone the copy.
type standIn struct {
	kernel tile.Kernel   // refers to value's element
	value  reflect.Value // an array of one struct, since reflect.Copy, unlike Set, lets its source stay on the stack
	pool   *sync.Pool
}

var standIns sync.Map // of reflect.Type to *sync.Pool

// escaped stays nil. It lets code tell the Go compiler of an escape that it cannot see.
var escaped unsafe.Pointer

// standInFor copies k, or what it points to. Nothing is hidden from escape analysis, which
// finds for itself that k's struct is only read, and is told that all it refers to reaches the heap.
func standInFor(k tile.Kernel) *standIn {
	t, from := reflect.TypeOf(k), *dataWord(&k)
	if escaped != nil {
		escaped = *(*unsafe.Pointer)(from)
	}
	if t == nil {
		return new(standIn)
	}
	known, ok := standIns.Load(t)
	if !ok {
		known, _ = standIns.LoadOrStore(t, new(sync.Pool))
	}
	pool := known.(*sync.Pool)
	if from == nil {
		return &standIn{kernel: reflect.Zero(t).Interface().(tile.Kernel)}
	}
	s, _ := pool.Get().(*standIn)
	if s == nil {
		s = &standIn{kernel: reflect.Zero(t).Interface().(tile.Kernel)}
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		} else if *dataWord(&s.kernel) == nil {
			return s // the value is a lone pointer, map or func, which is refused whatever it holds
		}
		s.value, s.pool = reflect.New(reflect.ArrayOf(1, t)).Elem(), pool
		*dataWord(&s.kernel) = s.value.Addr().UnsafePointer()
	}
	reflect.Copy(s.value, reflect.NewAt(s.value.Type(), from).Elem())
	return s
}

func (s *standIn) release() {
	if s.pool != nil {
		s.value.SetZero() // or it would keep arrays alive
		s.pool.Put(s)
	}
}

// dataWord is where an interface holds a pointer, or the address of any larger value.
func dataWord(k *tile.Kernel) *unsafe.Pointer { return &(*[2]unsafe.Pointer)(unsafe.Pointer(k))[1] }
