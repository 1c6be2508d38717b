// Package layout is the algebra of hierarchical shapes and strides.
//
// A Layout maps an index to an offset. It is written shape:stride, where the two
// are integers or tuples that nest alike. The index is split into one coordinate
// for each extent, the leftmost changing fastest, and the offset is the sum of each
// coordinate times its stride. So (4,2):(2,1) maps 0, 1, 2, ... to 0, 2, 4, 6, 1, 3, 5, 7.
//
// In a kernel every layout must be a constant: a field tagged `tile:"const"`,
// MustParse of a constant, or an operation on such. The operations then run at
// compile time, and only the arithmetic of At is left.
//
// The algebra is that of NVIDIA's CuTe. Where no layout obeys an operation's law,
// or the usual construction does not, the operation returns an error.
package layout

import (
	"encoding/binary"
	"fmt"
)

// Layout is a function from indices to offsets. Extents are positive, and strides are not negative.
// Layouts are equal when their texts are. The zero Layout is 1:0.
type Layout struct {
	code string // described at leafMark; a string makes it comparable and immutable
}

// Rank returns the number of top-level modes. That of a single extent is 1.
func (l Layout) Rank() int { return len(l.tree().modes()) }

// Size returns the number of indices: the product of the extents.
func (l Layout) Size() int { return l.tree().size() }

// Cosize returns one more than the greatest offset.
func (l Layout) Cosize() int { return l.tree().cosize() }

// Mode returns the i-th top-level mode. It panics unless 0 <= i < l.Rank().
func (l Layout) Mode(i int) Layout {
	modes := l.tree().modes()
	if i < 0 || i >= len(modes) {
		panic(fmt.Sprintf("layout: %v has no mode %d", l, i))
	}
	return modes[i].layout()
}

// At returns the offset of an index. From Size on, the last extent above 1 goes
// on without end, as a ragged division needs; and At(-i) is -At(i).
func (l Layout) At(index int) int {
	// This reads the code in place, since the cpu device calls it for every element.
	offset, last := 0, leaf{1, 0}
	for code := l.code; code != ""; code = code[1:] {
		if code[0] != leafMark {
			continue
		}
		if next := decodeLeaf(code); next.extent > 1 {
			offset += index % last.extent * last.stride
			index, last = index/last.extent, next
		}
		code = code[leafBytes:]
	}
	return offset + index*last.stride
}

// A layout's code is its tree in prefix order: parentheses around the modes of a
// tuple, and leafMark before an extent and a stride.
const leafMark, leafBytes = ':', 16

func decodeLeaf(code string) leaf {
	b := []byte(code[1 : 1+leafBytes])
	return leaf{int(binary.LittleEndian.Uint64(b)), int(binary.LittleEndian.Uint64(b[8:]))}
}

func (t tree) encode(code []byte) []byte {
	if t.tuple == nil {
		code = binary.LittleEndian.AppendUint64(append(code, leafMark), uint64(t.extent))
		return binary.LittleEndian.AppendUint64(code, uint64(t.stride))
	}
	code = append(code, '(')
	for _, mode := range t.tuple {
		code = mode.encode(code)
	}
	return append(code, ')')
}

func decode(code string) (t tree, rest string) {
	if code[0] == leafMark {
		return tree{leaf: decodeLeaf(code)}, code[1+leafBytes:]
	}
	for rest = code[1:]; rest[0] != ')'; {
		var mode tree
		mode, rest = decode(rest)
		t.tuple = append(t.tuple, mode)
	}
	return t, rest[1:]
}

func (l Layout) tree() tree {
	if l.code == "" {
		return unit
	}
	t, _ := decode(l.code)
	return t
}

func (t tree) layout() Layout {
	if t.tuple == nil && t.leaf == unit.leaf {
		return Layout{}
	}
	return Layout{string(t.encode(nil))}
}

// result ends an operation that may fail.
func result(t tree, err error, operation string, args ...any) (Layout, error) {
	if err == nil {
		err = t.check()
	}
	if err == nil {
		return t.layout(), nil
	}
	call := fmt.Sprint(args[0])
	for _, arg := range args[1:] {
		call += fmt.Sprintf(", %v", arg)
	}
	return Layout{}, fmt.Errorf("layout: %s(%s): %w", operation, call, err)
}
