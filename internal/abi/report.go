package abi

import (
	"go/token"
	"reflect"
	"sync/atomic"
)

// Status is the device memory in which kernels report a fault. It starts zeroed.
type Status struct {
	Aborted   uint32 // Header.Launch of the latest launch to fault; its loops then give up
	Cancelled uint32 // set by the host: while it is not 0, the loops of every launch give up, with no fault

	Site   uint32 // index into Recipe.Faults
	Block  uint32 // x + Counts[0]*(y + Counts[1]*z)
	Thread int64
	Values [4]int64
	Claim  uint32 // Header.Launch of the first launch to fault, which alone writes the fields from Site to Values

	Relaying uint32 // no part of a report: 1 while a thread reads Signals.Cancelled
	Tickets  uint32 // no part of a report: the word that Header.Tickets points to, as a stream runs one launch at a time
}

// Signals is the host's memory through which a stream's kernels and the host tell each other things, with no call of the driver.
type Signals struct {
	Alarm atomic.Uint32 // set by the thread that wins Status.Claim, once its report is written
	// Cancelled is the slow way to Status.Cancelled, for when a launch into a full queue holds up the driver.
	Cancelled atomic.Uint32
}

// FaultSite is a check in the code. Its message is fmt.Sprintf(Format, Status.Values[:Values]...).
type FaultSite struct {
	Pos    token.Position
	Format string
	Values int
}

// The print buffer is a run of 64-bit words. Word 0 counts the words reserved
// so far, and starts at 0; records follow from word 1. A record that would end
// past word PrintWords is counted but not written. A record's first word is
// Header.Launch<<32 | the index into Recipe.Prints; then each number has a word
// that holds its bits in the low end, a tile's in row-major order.
const PrintWords = 1 << 21

// PrintSite is a call of fmt.Printf.
type PrintSite struct {
	Format string
	Args   []PrintArg
}

// PrintArg is one operand of a PrintSite.
type PrintArg struct {
	Kind   reflect.Kind // Bool, a number, String, or Struct for a narrow float, a pair or a scale
	Narrow string       // Struct: its name in package tile
	Text   string       // String: the constant, which takes no word
	Tile   bool
	Shape  []int
}
