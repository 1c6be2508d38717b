// Package view holds what is inside a tile.Array, and the arithmetic of views.
// An Array has the memory layout of a View, so that gotile's own packages can
// cast one to the other, and hides it from users.
package view

import "unsafe"

// MaxRank is the greatest number of axes of an array or tile.
const MaxRank = 8

// View is a strided window on a Buffer. The zero View has no Buffer.
type View struct {
	Buffer *Buffer
	// Host is the start of Buffer in host memory. Only the copies that the cpu
	// device hands to a running kernel have it, so host code cannot read elements.
	Host    unsafe.Pointer
	Offset  int // bytes from the start of Buffer to the element at index 0
	Axes    int
	Dims    [MaxRank]int
	Strides [MaxRank]int // in elements
}
