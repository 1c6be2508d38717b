// Package tmem is the tensor memory of sm_100a, in which the tcgen05 instructions keep sums, scales and first factors.
//
// It has the cells and their allocation (memory.go), the rules by which accesses to them are ordered (order.go),
// and where the elements of registers and matrices lie (layout.go). Package sim decodes the instructions.
package tmem

import "slices"

// The extents of a CTA's tensor memory, in cells of 32 bits.
const Lanes, Columns = 128, 512

// bandLanes is the fewest lanes that an instruction reaches in one column.
const bandLanes = 16

// Address names a cell.
type Address struct{ Lane, Column int }

// Split decodes an address.
func Split(bits uint32) Address { return Address{int(bits >> 16), int(bits & 0xffff)} }

// Memory is that of one CTA. The zero Memory has nothing allocated.
type Memory struct {
	Allocations []Allocation
	columns     [Columns]*column // nil unless allocated
}

// Allocation is some columns, in all lanes.
type Allocation struct {
	Column, Count int
	Site          int32 // the caller's name for the instruction that made it
}

type column struct {
	cells [Lanes]uint32
	bands [Lanes / bandLanes]history
}

// Allocate finds room for a power of two of columns, if there is any.
// It starts at the top, so that code which counts on the address 0 fails.
func (m *Memory) Allocate(count int, site int32) (first int, ok bool) {
	for first = Columns - count; first >= 0; first -= count {
		if !slices.ContainsFunc(m.columns[first:][:count], func(c *column) bool { return c != nil }) {
			fresh := make([]column, count)
			for i := range fresh {
				m.columns[first+i] = &fresh[i]
			}
			m.Allocations = append(m.Allocations, Allocation{first, count, site})
			return first, true
		}
	}
	return 0, false
}

// Free ends an allocation. The conflict is Unallocated unless the columns are exactly one.
func (m *Memory) Free(a *Access, at Address, count int) *Conflict {
	i := slices.IndexFunc(m.Allocations, func(a Allocation) bool { return at == Address{0, a.Column} && a.Count == count })
	if i < 0 {
		return &Conflict{Hazard: Unallocated, At: at}
	}
	if c := m.Touch(a, Write, at, Lanes, count); c != nil {
		return c
	}
	m.Allocations = slices.Delete(m.Allocations, i, i+1)
	clear(m.columns[at.Column:][:count])
	return nil
}

// Touch checks and records an access to a block of cells. Its lanes start and end on multiples of 16.
func (m *Memory) Touch(a *Access, mode Mode, at Address, lanes, columns int) *Conflict {
	for lane := at.Lane; lane < at.Lane+lanes; lane += bandLanes {
		for column := at.Column; column < at.Column+columns; column++ {
			if lane >= Lanes || column >= Columns || m.columns[column] == nil {
				return &Conflict{Hazard: Unallocated, At: Address{lane, column}}
			}
			if c := m.columns[column].bands[lane/bandLanes].touch(a, mode); c != nil {
				c.At = Address{lane, column}
				return c
			}
		}
	}
	return nil
}

// Cell returns a cell that has been touched, some lanes and columns on from an address.
func (m *Memory) Cell(at Address, lanes, columns int) *uint32 {
	return &m.columns[at.Column+columns].cells[at.Lane+lanes]
}
