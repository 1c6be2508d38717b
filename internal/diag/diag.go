// Package diag holds the two errors that point into a user's source, and the
// wording of faults, which is the same on every device.
package diag

import (
	"fmt"
	"go/token"
)

// Fault is a failed check in a running kernel.
type Fault struct {
	Pos     token.Position // in the user's file; it has no column
	Message string
	Block   [3]int
	Thread  int // -1 in tile code
}

func (f *Fault) Error() string {
	where := fmt.Sprintf("block %v", f.Block)
	if f.Thread >= 0 {
		where += fmt.Sprintf(", thread %d", f.Thread)
	}
	return fmt.Sprintf("%v: %s (%s)", f.Pos, f.Message, where)
}

// Formats of Fault.Message. Each takes at most four ints.
const (
	GoIndex       = "index out of range [%d] with length %d"
	SliceBound    = "slice bound %d is out of range: it must be from 0 to %d"
	DivideByZero  = "integer divide by zero"
	NegativeShift = "negative shift amount"
	NilPointer    = "invalid memory address or nil pointer dereference"
	Panic         = "panic: " // followed by the user's text

	UnsetArray     = "the array was left zero: make it with gotile.New or gotile.FromSlice"
	UnsetTile      = "the tile was never given a value: start from tile.Zeros"
	ArrayIndex     = "index %d is out of range for axis %d of extent %d"
	ArraySlice     = "slice [%d:%d] is out of range for axis %d of extent %d"
	ArrayChunk     = "chunk %d of size %d: the index must not be negative and the size must be positive"
	ArrayStep      = "step is zero"
	ArrayReshape   = "reshape of %d elements: the new shape must hold as many, with no negative extent, and the view must not need a copy"
	ArrayBroadcast = "cannot broadcast extent %d to %d"
	Reinterpret    = "reinterpret needs a contiguous last axis, and extents and addresses that suit the new element size"
	TileExtract    = "run %d of size %d is out of range for a tile extent of %d"
	ThreadCount    = "thread count %d is negative"
	Rendezvous     = "threads meet at different calls"
	AbsentLane     = "lane %d is not there"
	PartialJoin    = "only %d of a group of %d blocks reach this Join"
)

// Failure is what a failed check panics with in native code. The cpu device
// turns it into a Fault; on the host it is an ordinary panic.
type Failure string

func (f Failure) Error() string { return "gotile: " + string(f) }

// Fail panics with a Failure.
func Fail(format string, values ...any) { panic(Failure(fmt.Sprintf(format, values...))) }

// BadIndex is a Failure that is worded later, so that the check which raises it is short enough to inline.
type BadIndex struct{ Index, Axis, Extent int }

func (b BadIndex) Failure() Failure {
	return Failure(fmt.Sprintf(ArrayIndex, b.Index, b.Axis, b.Extent))
}
