package opt

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// An access is a Load, Store or Atomic, with what is known of the memory that it touches.
type access struct {
	*ir.Op
	place
	memory any  // equal for pointers that may overlap; nil if unknown
	scalar bool // it plainly moves one number
}

// A place is size bytes at a constant offset from an address that only the run knows.
type place struct {
	base         string // equal only for equal addresses
	offset, size int64
}

func accessOf(op *ir.Op) *access {
	values := op.Args[1:]
	if op.Code == ir.Load {
		values = op.Results
	}
	address, terms := facts.Sum{}, map[int]int64{} // by the values' IDs, which print in one order
	address.Add(op.Args[0], 1)
	for v, factor := range address {
		if v != nil {
			terms[v.ID] = factor
		}
	}
	k := values[0].Kind()
	return &access{
		Op:     op,
		place:  place{fmt.Sprint(terms), address[nil], int64(len(values) * k.Size())},
		memory: ir.MemoryOf(op.Args[0]),
		scalar: op.Code != ir.Atomic && len(values) == 1 && k != ir.Bool && k != ir.Ptr,
	}
}

func (a *access) mayOverlap(b *access) bool {
	if a.base == b.base {
		distance := b.offset - a.offset
		return -b.size < distance && distance < a.size
	}
	return a.memory == b.memory || a.memory == nil || b.memory == nil
}
