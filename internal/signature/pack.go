package signature

import (
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Limits on a kernel value.
const (
	MaxRecord   = 16 << 10 // bytes of the kernel's own record
	maxElements = 1 << 24  // elements of all its lists together
	MaxParts    = 1 << 14  // Nodes
	maxDepth    = 64       // Nodes inside each other
)

// Arguments is a kernel value, taken apart for one launch.
type Arguments struct {
	// Key is equal for two values just if their Signatures are, within one process.
	Key []byte
	// Views has every array that is not zero, those of one node together and by ordinal.
	Views []*view.View

	kernel   any
	hints    tile.Hints
	places   []unsafe.Pointer
	unpacked []view.View // what Views point to
	records  []record    // the kernel's, then one for each List node
	leaves   []leaf
	arrays   []arrayNode
	overlap  overlap

	elements, parts, depth int
	describing             bool // the walk makes Nodes and names too
}

// A column is one part of each value that a node stands for: at a fixed
// distance from each of a run of Arguments.places.
type column struct {
	first, count int
	offset       uintptr
	record       int
}

// record is the shape of the records of one List node, and where they lie in the table.
type record struct{ count, size, start int }

// leaf is a node that takes room in a record.
type leaf struct {
	column
	kind   Kind
	at     int // in the record
	size   int // Data
	target int // Array: in Arguments.arrays; List: in Arguments.records
}

type arrayNode struct {
	ArrayFacts
	first, count int // in Arguments.Views
}

var pool = sync.Pool{New: func() any { return new(Arguments) }}

// Pack takes a kernel value apart. The value must not change before Release.
func Pack(kernel any, hints tile.Hints) (*Arguments, error) {
	a := pool.Get().(*Arguments)
	a.kernel, a.hints = kernel, hints
	if _, err := a.walkKernel(false); err != nil {
		// Only the slower walk knows the names that the message needs.
		if _, named := a.walkKernel(true); named != nil {
			err = named
		}
		return nil, err
	}
	return a, nil
}

// Release ends the use of a and of its slices.
func (a *Arguments) Release() {
	a.kernel = nil
	clear(a.places)
	clear(a.Views)
	clear(a.unpacked)
	pool.Put(a)
}

// Of returns the Signature of a kernel value, less its Hints.
func Of(kernel any) (*Signature, error) {
	a, err := Pack(kernel, tile.Hints{})
	if err != nil {
		return nil, err
	}
	defer a.Release()
	return a.Signature()
}

// Signature describes the value. It keeps none of the value's arrays alive.
func (a *Arguments) Signature() (*Signature, error) { return a.walkKernel(true) }

// Array returns what the array node with the given ArrayFacts.Index stands for, by ordinal.
func (a *Arguments) Array(index int) (*ArrayFacts, []*view.View) {
	n := &a.arrays[index]
	return &n.ArrayFacts, a.Views[n.first : n.first+n.count]
}

// TableBytes is the size of the records of all list elements.
func (a *Arguments) TableBytes() int {
	if len(a.records) == 1 {
		return 0
	}
	last := a.records[len(a.records)-1]
	return last.start + last.count*last.size
}

// AppendRecords appends the kernel's record to kernel and the records of its
// lists' elements, which the device will find at the given address, to table.
func (a *Arguments) AppendRecords(kernel, table []byte, address uint64) (_, _ []byte) {
	kernel, own := extend(kernel, a.records[0].size)
	table, listed := extend(table, a.TableBytes())
	for i := range a.leaves {
		l := &a.leaves[i]
		r, dst := a.records[l.record], listed
		if l.record == 0 {
			dst = own
		}
		before := 0 // elements of the earlier lists in the column
		for j := range l.count {
			out, src := dst[r.start+j*r.size+l.at:], a.place(l.column, j)
			switch l.kind {
			case Data:
				copy(out, unsafe.Slice((*byte)(src), l.size))
			case Array:
				writeArray(out, (*view.Packed)(src), &a.arrays[l.target].ArrayFacts, j)
			case List:
				elements, n := a.records[l.target], (*sliceHeader)(src).len
				binary.LittleEndian.PutUint64(out, address+uint64(elements.start+before*elements.size))
				binary.LittleEndian.PutUint64(out[8:], uint64(n))
				before += n
			}
		}
	}
	return kernel, table
}

// AppendData appends the bytes of the value's plain run-time data, that of lists included.
func (a *Arguments) AppendData(data []byte) []byte {
	for _, l := range a.leaves {
		for j := 0; j < l.count && l.kind == Data; j++ {
			data = append(data, unsafe.Slice((*byte)(a.place(l.column, j)), l.size)...)
		}
	}
	return data
}

func writeArray(out []byte, v *view.Packed, facts *ArrayFacts, ordinal int) {
	if facts.Zero {
		return
	}
	binary.LittleEndian.PutUint64(out, v.Buffer.Address+uint64(v.Offset))
	for axis := range facts.Rank {
		binary.LittleEndian.PutUint64(out[facts.DimOffset(axis):], uint64(v.Dims[axis]))
		binary.LittleEndian.PutUint64(out[facts.StrideOffset(axis):], uint64(v.Strides[axis]))
	}
	if facts.Listed {
		binary.LittleEndian.PutUint64(out[facts.OrdinalOffset():], uint64(ordinal))
	}
}

// extend appends n zeros to b, and returns them too.
func extend(b []byte, n int) (all, added []byte) {
	all = slices.Grow(b, n)[:len(b)+n]
	clear(all[len(b):])
	return all, all[len(b):]
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (a *Arguments) place(c column, i int) unsafe.Pointer {
	return unsafe.Add(a.places[c.first+i], c.offset)
}
