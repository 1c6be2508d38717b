// Package target describes cards as data. Passes ask a Target what it has, never what it is called.
package target

import (
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/ir"
)

// Target is a family of cards that run the same code.
type Target struct {
	Name string // as PTX has it
	PTX  string // the version of the text
	// Proven says that all of its instructions have run on a card that has them. Others must pass a self-test on the user's.
	Proven bool
	Limits
	Features Feature
	Products []Product // the tensor cores' instructions, the best first
	Rates
}

// Limits are those of the smallest card of a target.
type Limits struct {
	SharedBytes     int // of a multiprocessor
	ReservedBytes   int // of those, what the driver keeps for each CTA
	Registers       int // of a multiprocessor, which has a quarter for every fourth warp
	ThreadRegisters int // the most of a thread, as a multiple of 8
	CTAWarps        int
	ResidentWarps   int // of a multiprocessor
	ResidentCTAs    int
	ClusterCTAs     int // 1 where there are no clusters
	TMARank         int // the most axes of a tensor map
	TMABoxSide      int
	TensorColumns   int // of tensor memory, each a word in 128 lanes; 0 where there is none
}

// Feature is a set of the instructions that not every target has, products aside.
type Feature uint16

const (
	TMA              Feature = 1 << iota // bulk copies and reductions through tensor maps, and their proxy fences
	Clusters                             // with each other's shared memory
	RegisterHandover                     // setmaxnreg
	DependentLaunch                      // griddepcontrol
	SuspendingWait                       // mbarrier.try_wait
	Elect                                // elect.sync
	StoreMatrix                          // stmatrix
	ByteConversions                      // to and from fp8
	RoundingToTF32                       // to nearest even
	WideAtomics                          // adds of bf16, and of vectors of floats
)

// Has reports whether t has all of a set of features.
func (t *Target) Has(features Feature) bool { return t.Features&features == features }

// Product is an instruction of the tensor cores. Its factors are each of any of the kinds, and 256 bits deep, or 8 elements.
type Product struct {
	Unit    ir.Unit
	Factors []ir.Kind
	Sums    []ir.Kind
	Scales  ir.Kind // of blocks along K, if it takes such
	M, N    int     // of the smallest
	WidestN int
	// Transposes says that it reads factors in shared memory that are contiguous along M or N, and not only along K.
	Transposes bool
	// Rate is the multiply-adds that a multiprocessor makes in a cycle.
	Rate int
}

// Fills reports whether m×n sums are whole instructions. Those of integers are 8 wide, or else a multiple of 16.
func (p *Product) Fills(m, n int) bool {
	return m%p.M == 0 && n%p.N == 0 && (!p.Sums[0].IsInt() || n == p.N || n%(2*p.N) == 0)
}

// Product returns the instruction by which a unit multiplies an a by a b, or nil.
func (t *Target) Product(unit ir.Unit, a, b, sums ir.Kind) *Product {
	return t.find(a, b, func(p *Product) bool {
		return p.Unit == unit && p.Scales == ir.Invalid && slices.Contains(p.Sums, sums)
	})
}

// ScaledProduct returns the instruction that multiplies an a by a b under block scales of the given kind, or nil.
func (t *Target) ScaledProduct(a, b, scales ir.Kind) *Product {
	return t.find(a, b, func(p *Product) bool { return p.Scales == scales })
}

func (t *Target) find(a, b ir.Kind, suits func(*Product) bool) *Product {
	for i := range t.Products {
		if p := &t.Products[i]; slices.Contains(p.Factors, a) && slices.Contains(p.Factors, b) && suits(p) {
			return p
		}
	}
	return nil
}

// Rates are in cycles. They steer the order of instructions, and so need only be roughly right.
type Rates struct {
	Special        int // that the special-function unit takes for an instruction of a warp; plain arithmetic takes 1
	ProductLatency int // from the end of a product's work to the end of the wait for it
	SharedLatency  int // of a shuffle, a barrier or a load from shared memory
	GlobalLatency  int // of a load from L2
}

// Named returns the target of that name, or nil.
func Named(name string) *Target {
	if code, card, ok := strings.Cut(name, "@"); ok && Named(code) != nil && Named(card) != nil {
		return Named(code).under(Named(card))
	}
	if i := slices.IndexFunc(all, func(t *Target) bool { return t.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// Names lists the targets, the newest first.
func Names() (names []string) {
	for _, t := range all {
		names = append(names, t.Name)
	}
	return names
}
