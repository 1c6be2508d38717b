package engine

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/tile"
)

type idle struct{}

func (idle) Grid() tile.Grid { return tile.Blocks(1) }
func (idle) Run(tile.Block)  {}

// referring has each kind of reference that a caller could keep on its stack.
type referring struct {
	idle
	List    []int
	Nested  [][]int
	Text    string
	Boxed   any
	Pointer *int
}

func (k *referring) addresses() [5]uintptr {
	return [...]uintptr{uintptr(unsafe.Pointer(&k.List[0])), uintptr(unsafe.Pointer(&k.Nested[0][0])),
		uintptr(unsafe.Pointer(unsafe.StringData(k.Text))), reflect.ValueOf(k.Boxed).Pointer(), uintptr(unsafe.Pointer(k.Pointer))}
}

//go:noinline
func growStack(depth int) byte {
	var room [1024]byte
	if depth > 0 {
		room[depth] = growStack(depth - 1)
	}
	return room[depth/2]
}

// The copy is in the heap, where Go does not adjust pointers into a stack that moves.
func TestAStandInNeverRefersToTheStack(t *testing.T) {
	for _, byPointer := range []bool{false, true} {
		done := make(chan bool)
		go func() { // on a small stack
			defer close(done)
			a, b, text := 1, 2, []byte("text")
			k := referring{List: []int{3}, Nested: [][]int{{4}}, Text: string(text), Boxed: &a, Pointer: &b}
			var s *standIn
			if byPointer {
				s = standInFor(&k)
			} else {
				s = standInFor(k)
			}
			defer s.release()
			growStack(500)
			if got, want := (*referring)(*dataWord(&s.kernel)).addresses(), k.addresses(); got != want {
				t.Errorf("the copy refers to %x, and the value to %x", got, want)
			}
		}()
		<-done
	}
}

func TestStandInsOfOddKernels(t *testing.T) {
	type lone struct{ *referring }
	for _, k := range []tile.Kernel{nil, idle{}, &idle{}, (*idle)(nil), lone{}, referring{Text: "a"}, &referring{List: []int{1}}} {
		for range 2 { // the second comes from the pool
			s := standInFor(k)
			if !reflect.DeepEqual(s.kernel, k) {
				t.Errorf("got %#v for %#v", s.kernel, k)
			}
			s.release()
		}
	}
}
