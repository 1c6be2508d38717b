// Package arrays is package slices for the arrays of a device: it maps, reduces, scans, sorts,
// selects, counts and fills them. It is written in gotile's public language alone.
//
// A function checks shapes, queues its work on q and returns. None waits for the device, so all
// can be captured in a graph. Outputs come first. Any view is accepted, of any size: empty,
// strided, broadcast or unaligned. Results are the same from run to run.
//
// An output that shares memory with another argument, or whose own elements do, is
// an error, unless the function says that it works in place.
//
// # Functions as arguments
//
// A kernel cannot be given a func, so a function is a value with a method: see [Func] and [Op].
// The method is kernel code with no effects, and is inlined. Its package calls [gotile.Register].
// The value's fields, which may be arrays to read, are arguments of the kernel.
// An output that shares memory with such an array is an error, also where the function works in place.
//
// # NaN
//
// It is as in package slices. Sorting puts NaN before all other values, and takes -0 and 0 as equal.
// [Min] and [Max] give NaN if there is one. For [Unique] and [ReduceByKey] a NaN equals nothing.
//
// # Temporary memory
//
// It comes from the device's pool, and goes back when the work is done. A graph keeps its own.
package arrays

import (
	"embed"

	"github.com/gotile/gotile"
)

// The patterns leave out the names that end in "st.go", so that no program carries the tests.
//
//go:embed *[^t].go *[^s]t.go
var source embed.FS

func init() { gotile.Register(source) }
