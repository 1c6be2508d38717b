// Package device is what the runtime asks of a device: memory, streams that
// carry out commands in order, and graphs of commands.
//
// Package cuda implements it with the driver. Package host implements it with
// goroutines, for package cpu, which runs a kernel natively, and for package
// sim, a Loader of HostModules.
package device

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
)

var (
	// ErrAbsent means that the machine has no driver or no GPU, as opposed to a broken one.
	ErrAbsent = errors.New("no NVIDIA GPU")
	// ErrOutOfMemory means that an allocation did not fit.
	ErrOutOfMemory = errors.New("out of memory")
)

// Device is safe for use by many goroutines, as are its Streams.
type Device interface {
	Loader
	NewStream() (Stream, error)
	// WrapStream adopts another library's stream, which Close does not destroy.
	WrapStream(handle uintptr) (Stream, error)
	// OutsideCapture calls f, whose work on other streams then does not upset another library's capture.
	OutsideCapture(f func() error) error
	// NewGraph records commands, none of them an Upload, to be run in order many times. It may keep them.
	NewGraph(commands []Command) (Graph, error)
	// Copy carries out c apart from every stream, and returns when it is done.
	Copy(c *Copy) error

	// Wrap adopts memory that another library owns.
	Wrap(p unsafe.Pointer, bytes int) (Memory, error)
	// Pin returns zeroed host memory that streams can copy to and from while the host goes on.
	Pin(bytes int) (Memory, error)
	// AllocShared returns zeroed memory that peers can reach.
	AllocShared(bytes int) (Memory, error)
	// MapFile returns the start of a file in the host's memory, which kernels can load from and store to.
	MapFile(f *os.File, bytes int) (Memory, error)
	// Reach lets this device's kernels use the shared memory of another.
	Reach(peer Device) error
	// Release gives up memory that is not Pooled, and that no command uses any more. It may do so later.
	Release(m Memory) error
	// Trim hands the pool's unused memory back to the system.
	Trim() error
	// Unload undoes one Load, of a module that no command uses any more. After Close it does nothing.
	Unload(m Module)

	// Close unloads the device's modules. Its streams, graphs and memory are gone already.
	Close() error
}

// Stream carries out commands in order, while the host goes on. A closed
// stream can still be waited for.
type Stream interface {
	// Do queues c, which the caller may then reuse.
	Do(c Command) error
	// Time runs c after the queued work, and returns how long it took.
	Time(c Command) (time.Duration, error)
	// Alloc returns Pooled memory for later commands. Even 0 bytes have an address.
	Alloc(bytes int, zero bool) (Memory, error)
	// Free returns Pooled memory to the pool after the queued work.
	Free(m Memory) error
	// WaitFor holds later commands back until the work queued on other so far is done.
	WaitFor(other Stream) error
	// Wait returns when the work queued so far is done.
	Wait() error
	// Busy reports whether Wait would have to wait.
	Busy() bool
	// Cancel makes the kernels queued so far end soon, and does not wait. It may set
	// flag, the abi.Status.Cancelled of those kernels, which the caller clears after a Wait.
	Cancel(flag Memory) error
	// Failure returns a *Failure for the commands that have failed on the host since the last call, or nil.
	Failure() error
	// Signals is memory of the host that kernels can reach. A Failure sets its Alarm too.
	Signals() *abi.Signals
	// Capturing reports whether the owner of a wrapped stream is recording it into a graph.
	Capturing() bool
	// Handle is the driver's name for the stream, or 0.
	Handle() uintptr
	// Close waits for the queued work, unless the stream is wrapped.
	Close() error
	// Closed reports whether Close has finished its wait.
	Closed() bool
}

// Graph is a Command that stands for many. It may be closed while it runs.
type Graph interface{ Close() error }

// Memory is a range of bytes that a device can reach.
type Memory struct {
	Address uint64
	Bytes   int
	Host    []byte // the same bytes, where the host can reach them
	Origin  Origin
}

// Origin says where Memory came from, and so how it is given up.
type Origin uint8

const (
	Pooled   Origin = iota // Stream.Alloc
	Shared                 // Device.AllocShared
	Imported               // another process's Shared
	Foreign                // Device.Wrap
	Pinned                 // Device.Pin
	File                   // Device.MapFile
)

// Slice returns a part of m.
func (m Memory) Slice(offset, bytes int) Memory {
	m.Address, m.Bytes = m.Address+uint64(offset), bytes
	if m.Host != nil {
		m.Host = m.Host[offset : offset+bytes]
	}
	return m
}
