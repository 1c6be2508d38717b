// Package signature splits a kernel value in two: the Signature, which decides
// the compiled code, and the argument record, which each launch passes to it.
//
// A record is a run of bytes that holds, at each Node's Offset:
//
//	Data   the value, in Go's layout
//	Array  int64s: the address, Rank extents, Rank strides (in elements) and, in a list, the ordinal
//	List   int64s: the device address of the elements' records, and their number
//
// The kernel's own record is a launch parameter. Each element of a list has a
// record of its own, in device memory.
//
// [Pack] runs at every launch, and allocates nothing. It follows the plan that was
// made once for the value's type (plan.go) through the value (walk.go), and notes
// the facts about its arrays (facts.go). That gives a key for the cache of
// compiled code, and the places from which pack.go writes the records.
package signature

import (
	"go/types"
	"reflect"
	"slices"

	"github.com/gotile/gotile/tile"
)

// Signature is all that the compiler knows of a kernel value.
type Signature struct {
	Root   *Node
	Size   int           // of the kernel's record, a multiple of 8
	Arrays []*ArrayFacts // every array node, by ArrayFacts.Index
	Hints  tile.Hints
}

// DynamicTypes returns the type of the kernel, and those of the values in its interfaces.
func (s *Signature) DynamicTypes() (dynamic []reflect.Type) {
	if s.Root.Type != nil {
		dynamic = append(dynamic, s.Root.Type)
	}
	for n := range s.Root.all {
		if n.Kind == Interface && n.Elem != nil && n.Elem.Type != nil {
			dynamic = append(dynamic, n.Elem.Type)
		}
	}
	return dynamic
}

// Kind says how a part of the kernel value reaches the kernel.
type Kind uint8

const (
	Data      Kind = iota // plain data, known at run time
	Const                 // plain data or a string, known at compile time
	Array                 // a tile.Array
	Struct                // a struct or fixed array that is not wholly Data or Const
	List                  // a slice
	Interface             // a value of known dynamic type, or nil
	Pointer               // a pointer to the kernel, or the dynamic value of an interface
)

// Node describes one part of the kernel value. Below a List it stands for that
// part of every element.
type Node struct {
	Kind    Kind
	Type    reflect.Type
	Source  types.Type    // in place of Type, where a tool describes a kernel that has no value
	Name    string        // the path from the kernel, such as "Peers[].Data"
	Offset  int           // Data, Array, List: in the enclosing record
	Value   reflect.Value // Const
	Array   *ArrayFacts   // Array
	Fields  []*Node       // Struct: one a field or element
	Elem    *Node         // List, Pointer, Interface; nil for a nil one, and for an empty list whose elements' ranks, constants or types are thus unknown
	Unknown bool          // Interface: a tool cannot tell what it will hold
	Size    int           // List: of one element's record, a multiple of 8
}

// all yields n and each Node below it.
func (n *Node) all(yield func(*Node) bool) { n.walk(yield) }

func (n *Node) walk(yield func(*Node) bool) bool {
	return n == nil || yield(n) && !slices.ContainsFunc(n.Fields, func(f *Node) bool { return !f.walk(yield) }) && n.Elem.walk(yield)
}

// ArrayFacts is what the compiler knows of an array, and each launch checks.
type ArrayFacts struct {
	Index    int
	Name     string
	Zero     bool // the field was left zero; nothing else is then known
	Listed   bool // it lies in a list, and the facts hold for every element
	Rank     int
	ElemSize int
	Unit     int  // the last axis whose stride is 1, or -1
	Align    int  // a power of two up to 16 that divides the address and, in bytes, every stride but Unit's
	Small    bool // every extent with the longest tile added, and the magnitude of every stride, is below 2³¹
	Forward  bool // every stride is positive and, in bytes, below 2⁴⁰
	Repeats  bool // two of its elements may be the same memory
	Group    int  // arrays of different groups share no byte
}

// Offsets of the parts of an array, from its Node's Offset. The ordinal numbers
// the arrays that one node stands for, in the order that they are packed.
func (a *ArrayFacts) DimOffset(axis int) int    { return 8 * (1 + axis) }
func (a *ArrayFacts) StrideOffset(axis int) int { return 8 * (1 + a.Rank + axis) }
func (a *ArrayFacts) OrdinalOffset() int        { return 8 * (1 + 2*a.Rank) }
