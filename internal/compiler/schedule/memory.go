package schedule

import (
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

// Memory knows what each pointer can point to.
type Memory struct {
	roots    map[*ir.Value]Roots
	written  Roots
	acquires bool // an atomic can make others' writes visible
}

// Space returns the state space that all of ptr's values lie in.
func (m Memory) Space(ptr *ir.Value) Space {
	switch roots := m.roots[ptr]; {
	case roots&^(globalRoots|listRoot) == 0:
		return Global
	case roots&^sharedRoots == 0:
		return Shared
	}
	return Generic
}

// Local reports whether ptr points to a Local. No pointer may lead both there and elsewhere.
func (m Memory) Local(ptr *ir.Value) bool { return m.roots[ptr] == localRoot }

// Constant reports whether ptr points to global memory that does not change during the launch.
func (m Memory) Constant(ptr *ir.Value) bool {
	return m.Space(ptr) == Global && !m.acquires && m.roots[ptr]&m.written == 0
}

func traceMemory(p *Plan) {
	m := p.Memory
	successors := map[*ir.Value][]*ir.Value{}
	edge := func(from, to *ir.Value) {
		if from.Kind() == ir.Ptr && to.Kind() == ir.Ptr {
			successors[from] = append(successors[from], to)
		}
	}
	for op := range p.Body.All() {
		flows(op, edge)
		if len(op.Results) == 1 && len(op.Regions) == 0 && op.Code != ir.Element {
			for _, v := range op.Args {
				edge(v, op.Result())
			}
		}
	}
	reached := map[*ir.Value]Roots{} // by this trace: a pointer known from an earlier one may have new successors
	var spread func(v *ir.Value, roots Roots)
	spread = func(v *ir.Value, roots Roots) {
		if roots&^reached[v] != 0 {
			reached[v] |= roots
			m.roots[v] |= roots
			for _, next := range successors[v] {
				spread(next, roots)
			}
		}
	}
	shared := 0
	for op := range p.Body.All() {
		if len(op.Results) != 1 || op.Result().Kind() != ir.Ptr {
			continue
		}
		switch op.Code {
		case ir.Arg, ir.Element:
			if array, _ := op.Attr.(*signature.Layout); array != nil {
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
	for op := range p.Body.All() {
		m.written |= m.touchedBy(op).writes
		m.acquires = m.acquires || orders(op)
	}
	p.Memory = m
}

// orders reports whether op is an atomic that orders other accesses.
func orders(op *ir.Op) bool { return op.Code == ir.Atomic && !op.Attr.(ir.Atomicity).Relaxed }

// touched is what some code reads and writes.
type touched struct{ reads, writes Roots }

func (t touched) union(u touched) touched { return touched{t.reads | u.reads, t.writes | u.writes} }

func (t touched) conflicts(u touched) bool {
	return (t.writes&(u.reads|u.writes)|t.reads&u.writes)&^localRoot != 0
}

// touchedBy leaves out what op's regions hold.
func (m Memory) touchedBy(op *ir.Op) touched {
	switch op.Code {
	case ir.Load:
		return touched{reads: m.roots[op.Args[0]]}
	case ir.TileLoad, ir.Gather:
		return touched{reads: m.roots[op.Args[1]]}
	case ir.Store, ir.Atomic:
		return touched{writes: m.roots[op.Args[0]]}
	case ir.TileStore, ir.TileAdd, ir.Scatter, ir.ScatterAdd:
		return touched{writes: m.roots[op.Args[1]]}
	case ir.Print:
		return touched{writes: outputRoot}
	}
	return touched{}
}

// orderedBy is like touchedBy, but an atomic that orders counts as writing everything.
func (m Memory) orderedBy(op *ir.Op) touched {
	if orders(op) {
		return touched{writes: globalRoots | sharedRoots}
	}
	return m.touchedBy(op)
}

// orderedWithin is orderedBy of op and all that it owns.
func (m Memory) orderedWithin(op *ir.Op) (t touched) {
	for o := range op.All() {
		t = t.union(m.orderedBy(o))
	}
	return t
}

// around returns what a block can touch before op runs and after it has run,
// op itself included if it lies in a loop.
func (p *Plan) around(op *ir.Op) (before, after touched) {
	if loop := outermostLoop(op); loop != nil {
		before = p.Memory.orderedWithin(loop)
		after = before
	}
	side := &before
	for o := range p.Body.All() {
		if o == op {
			side = &after
		} else {
			*side = side.union(p.Memory.orderedBy(o))
		}
	}
	return before, after
}
