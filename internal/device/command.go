package device

import (
	"context"
	"go/token"
)

// Command is a *Launch, *Native, *Call, *Copy, *Upload, *Move, *Zero or Graph.
type Command any

// Launch runs a grid of CTAs. It has the bytes of each parameter of the entry.
type Launch struct {
	ID     uint32 // names it in a Failure
	Module Module
	CTAs   int
	Params [][]byte
	Waits  bool // it may last until another launch lets it go on
	Early  bool // it may start before the launch ahead of it has ended

	// These tell a simulator where not to look for races.
	ReadOnly   map[uint64]bool  // the addresses of allocations that it does not write
	TileStores []token.Position // lines at which several threads of a block may store to one element
}

// Native runs on the host, and ends soon after its context does. Only package host takes it.
type Native struct {
	ID  uint32 // names it in a Failure
	Run func(context.Context) error
}

// Call has another library queue work, which may wait for other processes, on the stream with the given handle.
// On the host, it is called in its turn, and does the work itself.
type Call struct{ Queue func(stream uintptr) error }

// Failure is the error of the first of some commands that have failed on the host.
type Failure struct {
	Err         error
	First, Last uint32 // their IDs
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Copy moves bytes between host and device. On a stream, Host is pinned.
type Copy struct {
	Host   []byte
	Device Memory
	ToHost bool
	// Unless Width is 0, Host holds rows of Width bytes that lie Pitch apart
	// on the device. Streams take no rows.
	Width, Pitch int
}

// Upload writes Data, as it is when the command is queued, to the device.
type Upload struct {
	To   Memory
	Data []byte
}

// Move copies within the device.
type Move struct{ To, From Memory }

// Zero clears memory.
type Zero Memory
