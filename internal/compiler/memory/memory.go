// Package memory finds what each pointer of block code can point to, and so which accesses may conflict.
package memory

import (
	"math/bits"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
)

// Roots is a set of pieces of memory that do not overlap: groups of arguments
// and Shared arrays. Where there are too many, some share a bit.
type Roots uint64

const (
	globalRoots Roots = 1<<40 - 1
	sharedRoots Roots = (1<<20 - 1) << 40
	localRoot   Roots = 1 << 60 // each thread has its own copy of a Local
	listRoot    Roots = 1 << 61
	outputRoot  Roots = 1 << 62 // stands for what Print writes
)

// Space is a state space of PTX.
type Space uint8

const (
	Generic Space = iota
	Global
	Shared
)

// Map knows what each pointer can point to.
type Map struct {
	code     *ir.Region
	roots    map[*ir.Value]Roots
	written  Roots
	acquires bool // an atomic can make others' writes visible
}

// Space returns the state space that all of ptr's values lie in.
func (m Map) Space(ptr *ir.Value) Space {
	switch roots := m.roots[ptr]; {
	case roots&^(globalRoots|listRoot) == 0:
		return Global
	case roots&^sharedRoots == 0:
		return Shared
	}
	return Generic
}

// Local reports whether ptr points to a Local. No pointer may lead both there and elsewhere.
func (m Map) Local(ptr *ir.Value) bool { return m.roots[ptr] == localRoot }

// Constant reports whether ptr points to global memory that does not change during the launch.
func (m Map) Constant(ptr *ir.Value) bool {
	return m.Space(ptr) == Global && !m.acquires && m.roots[ptr]&m.written == 0
}

// Of analyses the block code of one role, or a whole Func.
func Of(code *ir.Region) Map {
	m := Map{code: code, roots: map[*ir.Value]Roots{}}
	successors := map[*ir.Value][]*ir.Value{}
	edge := func(from, to *ir.Value) {
		if from.Kind() == ir.Ptr && to.Kind() == ir.Ptr {
			successors[from] = append(successors[from], to)
		}
	}
	for op := range code.All() {
		for from, to := range op.Flows {
			edge(from, to)
		}
		if len(op.Results) == 1 && len(op.Regions) == 0 && op.Code != ir.Element {
			for _, v := range op.Args {
				edge(v, op.Result())
			}
		}
	}
	var spread func(v *ir.Value, roots Roots)
	spread = func(v *ir.Value, roots Roots) {
		if roots&^m.roots[v] != 0 {
			m.roots[v] |= roots
			for _, next := range successors[v] {
				spread(next, roots)
			}
		}
	}
	shared := 0
	for op := range code.All() {
		if len(op.Results) != 1 || op.Result().Kind() != ir.Ptr {
			continue
		}
		switch op.Code {
		case ir.Arg, ir.Element:
			if array, _ := op.Attr.(*signature.ArrayFacts); array != nil {
				spread(op.Result(), 1<<(uint(array.Group)%40))
			} else {
				spread(op.Result(), listRoot)
			}
		case ir.Shared:
			spread(op.Result(), 1<<(40+shared%20))
			shared++
		case ir.Table:
			spread(op.Result(), listRoot)
		case ir.Local:
			spread(op.Result(), localRoot)
		case ir.Bitcast:
			spread(op.Result(), globalRoots|sharedRoots)
		}
	}
	for op := range code.All() {
		t := m.TouchedBy(op)
		m.written |= t.writes | t.adds
		m.acquires = m.acquires || orders(op)
	}
	return m
}

// Acquires reports whether an atomic can make the writes of other blocks visible.
func (m Map) Acquires() bool { return m.acquires }

// orders reports whether op is an atomic that orders other accesses.
func orders(op *ir.Op) bool { return op.Code == ir.Atomic && !op.Attr.(ir.Atomicity).Relaxed }

// Touched is what some code reads and writes.
type Touched struct {
	reads, writes, adds Roots
	added               uint32 // a bit for the kind of each add
}

// Union returns what either touches.
func (t Touched) Union(u Touched) Touched {
	return Touched{t.reads | u.reads, t.writes | u.writes, t.adds | u.adds, t.added | u.added}
}

// Changes leaves out the reads.
func (t Touched) Changes() Touched { t.reads = 0; return t }

// Conflicts reports whether the order of t and u matters. That of atomic adds of one kind does not.
func (t Touched) Conflicts(u Touched) bool {
	common := t.writes&(u.reads|u.writes|u.adds) | u.writes&(t.reads|t.adds) | t.adds&u.reads | u.adds&t.reads
	if bits.OnesCount32(t.added|u.added) > 1 {
		common |= t.adds & u.adds
	}
	return common&^localRoot != 0
}

// Ordered reports whether op changes memory, or reads any that may change.
func (m Map) Ordered(op *ir.Op) bool {
	t := m.TouchedBy(op)
	return t.writes|t.adds != 0 || t.reads != 0 && (m.acquires || t.reads&m.written != 0)
}

// Rival returns the first Op whose order with op matters: op itself, if there is no other.
func (m Map) Rival(op *ir.Op) *ir.Op {
	for o := range m.code.All() {
		if o != op && m.orderedBy(o).Conflicts(m.TouchedBy(op)) {
			return o
		}
	}
	return op
}

// TouchedBy leaves out what op's regions hold.
func (m Map) TouchedBy(op *ir.Op) Touched {
	switch op.Code {
	case ir.Load:
		return Touched{reads: m.roots[op.Args[0]]}
	case ir.TileLoad, ir.Gather:
		return Touched{reads: m.roots[op.Args[1]]}
	case ir.Store, ir.Atomic:
		return Touched{writes: m.roots[op.Args[0]]}
	case ir.TileStore, ir.Scatter:
		return Touched{writes: m.roots[op.Args[1]]}
	case ir.TileAdd, ir.ScatterAdd:
		return Touched{adds: m.roots[op.Args[1]], added: 1 << op.Args[0].Kind()}
	case ir.Print:
		return Touched{writes: outputRoot}
	}
	return Touched{}
}

// orderedBy is like TouchedBy, but an atomic that orders counts as writing everything, and a lone store as nothing.
func (m Map) orderedBy(op *ir.Op) Touched {
	if orders(op) {
		return Touched{writes: globalRoots | sharedRoots}
	} else if ir.Attr[ir.AccessAttr](op).Lone {
		return Touched{}
	}
	return m.TouchedBy(op)
}

// OrderedWithin is orderedBy of op and all that it owns.
func (m Map) OrderedWithin(op *ir.Op) (t Touched) {
	for o := range op.All() {
		t = t.Union(m.orderedBy(o))
	}
	return t
}

// Around returns what a block can touch before op runs and after it has run,
// op itself included if it lies in a loop.
func (m Map) Around(op *ir.Op) (before, after Touched) {
	if loop := op.OutermostLoop(); loop != nil {
		before = m.OrderedWithin(loop)
		after = before
	}
	side := &before
	for o := range m.code.All() {
		if o == op {
			side = &after
		} else {
			*side = side.Union(m.orderedBy(o))
		}
	}
	return before, after
}
