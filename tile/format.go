package tile

import (
	"fmt"
	"unsafe"

	"github.com/gotile/gotile/internal/printing"
)

// Format makes package fmt print a's elements as NumPy would, after the queued work that
// uses them. Of more than 1000 it fetches and shows only those at the edges. Any verb
// but a plain %v or %s is applied to each element. It is for host code.
func (a Array[T]) Format(f fmt.State, verb rune) {
	printing.Array(f, verb, a.inside.Unpack(), sizeOf[T](), func(bytes []byte) any {
		var element T
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&element)), len(bytes)), bytes)
		return element
	})
}
