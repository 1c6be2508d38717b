// Package abi is the contract between compiled code and whoever launches it.
//
// A kernel's entry has these parameters, in order:
//
//	.param .align 8 .b8 header[72]    a Header
//	.param .align 8 .b8 args[n]       the argument record (package signature); n is at least 8
//	.param .align 64 .b8 map0[128]    one for each of Recipe.TensorMaps, or, where the array lies in a list,
//	.param .u64 map1                  the 64-byte-aligned address of a table of maps, indexed by ordinal
//
// The grid of CTAs has one axis. The kernel works out block ids from the Header.
package abi

// Program is a compiled kernel. It is plain data, so that it can be cached on disk.
type Program struct {
	PTX     string
	Explain string
	Recipe
}

// Recipe says how to launch a Program.
type Recipe struct {
	Entry       string
	Target      string // such as "sm_90a"
	Threads     int    // of one CTA
	Occupancy   int    // CTAs that a multiprocessor should hold at once; 0 leaves it to the assembler
	SharedBytes int    // dynamic shared memory
	ArgBytes    int
	// ClusterCTAs is the number of CTAs in a cluster, or 0. The grid is a multiple of it.
	ClusterCTAs int
	// Persistent kernels loop over blocks, and get no more CTAs than the device
	// holds at once. The others get one cluster, or one CTA, a block.
	Persistent bool
	// Tickets kernels are Persistent, and their CTAs draw their next block from Header.Tickets.
	Tickets bool
	// Early kernels may start before the launch ahead of them in the stream has
	// ended, and wait for it themselves before they touch memory.
	Early bool
	// ReadsEarly lists the arrays that it reads before that wait. It may start early only if no launch ahead still writes them.
	ReadsEarly []int
	Join       *Join // nil if it has none
	TensorMaps []TensorMap
	Faults     []FaultSite
	Prints     []PrintSite
}

// Join describes a kernel's tile.Join. Where there are several blocks on its axis, it needs Header.Counters and Header.Parts.
type Join struct {
	Axis      int
	PartBytes int // a multiple of 16
}

const (
	CounterBytes = 8
	MaxJoinBytes = 1 << 30 // of the parts of all blocks of a launch
)

// TensorMap describes an array argument to the tensor memory accelerator.
// Elements are by default unsigned integers of the array's ElemSize, and pad with
// zero. The kernel never uses the map of an empty array, which may hold anything.
type TensorMap struct {
	Array   int   // signature.ArrayFacts.Index
	Listed  bool  // the parameter is the address of a table
	Axes    []int // the array's axes, innermost first; Axes[0] has stride 1
	Box     []int // extents of one copy, in the order of Axes
	Swizzle int   // in bytes: 0, 32, 64 or 128
	// Float types the elements, where TMA computes on them: "f32", "f16" or "bf16" for
	// adding, and "tf32" to have loads round each float32.
	Float string
}

// Header is the first parameter of every kernel.
type Header struct {
	Counts [3]uint32 // blocks along each axis; their product is below 2³¹
	Launch uint32    // tells this launch from others that share its Status; never 0
	// Inverses are MaxUint32/Counts[0] and MaxUint32/(Counts[0]*Counts[1]), so that no thread divides.
	Inverses [2]uint32
	Status   uint64 // device address of a Status
	Prints   uint64 // device address of the print buffer; needed only if the recipe has Prints
	// Tickets is the device address of a uint32 that is 0 at the start, that no launch
	// running at the same time uses, and that the kernel leaves 0.
	Tickets uint64
	// Signals is 0, or the address of the stream's Signals.
	Signals uint64
	// Relay is the address of Status.Relaying, or 0 on a device that stops its kernels by itself.
	Relay uint64
	// Counters and Parts are device memory that no launch running at the same time uses: for each block,
	// CounterBytes that are 0 at the start and that the kernel leaves 0, and Join.PartBytes of anything.
	Counters, Parts uint64
}

// MaxTileLen is the most elements that one tile may have.
const MaxTileLen = 1 << 18

// AlignUp rounds an offset or a size up to a multiple of align, which is a power of two.
func AlignUp(n, align int) int { return (n + align - 1) &^ (align - 1) }
