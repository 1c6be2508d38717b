package device

import (
	"context"

	"github.com/gotile/gotile/internal/abi"
)

// Info describes a device.
type Info struct {
	Name            string
	Target          string // such as "sm_90a"; empty where kernels run natively
	Multiprocessors int
	Memory          int64 // in bytes
}

// Loader is the part of a device that takes PTX.
type Loader interface {
	Info() Info
	Load(p *abi.Program) (Module, error)
	// EncodeTensorMap fills the 128 bytes of dst, or refuses what the hardware would.
	EncodeTensorMap(dst []byte, m *TensorMap) error
}

// Module is a loaded program.
type Module interface {
	// Resident is the number of CTAs that the device holds at once: at least
	// one cluster, and a whole number of them.
	Resident() int
}

// HostModule is a Module that a simulator executes on the host. Its global
// memory is what Resolve finds.
type HostModule interface {
	Module
	// Simulate executes a launch, and returns when that is done or ctx is. It may be called
	// from many goroutines at once, and a launch may wait for another through atomics.
	// An error is the simulator's own finding; kernels report faults in memory.
	Simulate(ctx context.Context, l *Launch) error
	// Run is Simulate for a grid of which only the parameters are known.
	Run(ctas int, params [][]byte) error
}

// TensorMapBytes is the size of an encoded TensorMap.
const TensorMapBytes = 128

// TensorMap describes one array to the tensor memory accelerator, innermost
// axis first. Elements are unsigned integers, and pad with zero.
type TensorMap struct {
	Address  uint64
	ElemSize int
	Rank     int
	Dims     [5]uint64
	Strides  [5]uint64 // in bytes; Strides[0] is ElemSize
	Box      [5]uint32
	Swizzle  int // in bytes: 0, 32, 64 or 128
	// Float types the elements instead, as in abi.TensorMap.
	Float string
}
