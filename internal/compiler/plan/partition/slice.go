package partition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/ir"
)

// slice is the part of block code that decides whether, and where, some loads run.
type slice struct {
	code    *ir.Region
	memory  memory.Map
	jumps   map[*ir.Op][]*ir.Op // by target
	loads   []*ir.Op
	ops     map[*ir.Op]bool
	values  map[*ir.Value]bool // that the producer's threads hold
	indices map[*ir.Value]bool // tiles of which a Gather's copy computes single elements

	obstacle *ir.Op // to the last load that could not be added
	why      string
}

const (
	mostItems  = 6       // that a producer sends
	mostInTile = 1 << 10 // elements of a tile that a producer holds
)

func newSlice(code *ir.Region, mem memory.Map) *slice {
	s := &slice{code: code, memory: mem, jumps: map[*ir.Op][]*ir.Op{}, ops: map[*ir.Op]bool{}, values: map[*ir.Value]bool{}, indices: map[*ir.Value]bool{}}
	for op := range code.Code() {
		if op.Target != nil {
			s.jumps[op.Target] = append(s.jumps[op.Target], op)
		}
	}
	return s
}

// has returns the slice's Ops with some codes, in order.
func (s *slice) has(codes ...ir.Code) (ops []*ir.Op) {
	for _, op := range s.code.Collect(codes...) {
		if s.ops[op] {
			ops = append(ops, op)
		}
	}
	return ops
}

// add extends the slice to a load, unless that needs what a producer cannot compute.
func (s *slice) add(load *ir.Op) bool {
	t := *s
	t.ops, t.values, t.indices = maps.Clone(s.ops), maps.Clone(s.values), maps.Clone(s.indices)
	if !t.needLoad(load) || len(t.has(ir.Item)) > mostItems && !t.refuse(t.has(ir.Item)[mostItems], "it takes too many scalars from tiles") {
		s.obstacle, s.why = t.obstacle, t.why
		return false
	}
	*s = t
	s.loads = append(s.loads, load)
	return true
}

// refuse records an obstacle. It returns false.
func (s *slice) refuse(op *ir.Op, why string) bool {
	s.obstacle, s.why = op, why
	return false
}

func (s *slice) needLoad(load *ir.Op) bool {
	return s.needOp(load.Owner()) && s.needIndices(load.Args) && s.needWaysOut(load)
}

func (s *slice) needWaysOut(load *ir.Op) bool {
	// Any way out that can come before the load decides whether it runs.
	loop, passed := load.OutermostLoop(), false
	for op := range s.code.Code() {
		passed = passed || op == load
		if passed && (loop == nil || !op.Inside(loop)) {
			break
		}
		ends := op.Code == ir.Check || op.Code.Terminates() && op.Target == nil
		if (ends || op.Target != nil && load.Inside(op.Target)) && !s.needOp(op) {
			return false
		}
	}
	return true
}

// needOp keeps op, and the control flow that leads to it.
func (s *slice) needOp(op *ir.Op) bool {
	if op.Code == ir.Blocks || s.ops[op] {
		return true
	}
	s.ops[op] = true
	for _, jump := range s.jumps[op] {
		if !s.needOp(jump) {
			return false
		}
	}
	if (op.Code == ir.If || op.Code == ir.Check) && !s.needValues(op.Args[:1]) {
		return false
	}
	return s.needOp(op.Owner())
}

func (s *slice) needValues(values []*ir.Value) bool {
	for _, v := range values {
		if !v.IsConst() && !s.values[v] && !s.needValue(v) {
			return false
		}
	}
	return true
}

func (s *slice) needValue(v *ir.Value) bool {
	s.values[v] = true
	op, incoming := v.Def, ir.Exit
	if op == nil {
		op, incoming = v.Region.Owner, ir.Continue
	}
	switch {
	case v.Type.Len() > mostInTile || op.Code == ir.MMA:
		return s.refuse(op, fmt.Sprintf("it has no products, and no tiles of over %d elements", mostInTile))
	case !s.needOp(op):
		return false
	case len(op.Controlled()) == 0:
		return s.repeatable(op) && s.needValues(op.Inputs())
	case incoming == ir.Continue && !s.needValues(op.Args[v.Index:][:1]):
		return false
	}
	for _, jump := range s.jumps[op] {
		if jump.Code == incoming && !s.needValues(jump.Args[v.Index:][:1]) {
			return false
		}
	}
	return true
}

// needIndices takes the operands of a load. Each element of a tile among them must be computable without the others.
func (s *slice) needIndices(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool {
		if !v.Type.Tile {
			return !s.needValues([]*ir.Value{v})
		}
		seen := s.indices[v]
		s.indices[v] = true
		return !seen && !s.needIndex(cmp.Or(v.Def, v.Home().Owner))
	})
}

func (s *slice) needIndex(op *ir.Op) bool {
	switch op.Code {
	case ir.Splat, ir.Iota, ir.Reshape, ir.Permute, ir.Broadcast, ir.Map, ir.TileLoad, ir.Gather:
		return s.repeatable(op) && s.needOp(op.Owner()) && s.needIndices(op.Inputs())
	}
	return s.refuse(op, "each index must follow from its coordinates, scalars and loads alone")
}

// repeatable reports whether op gives a producer what it gives the consumer.
func (s *slice) repeatable(op *ir.Op) bool {
	for o := range op.All() {
		switch o.Code {
		case ir.Element, ir.Exit, ir.Check, ir.Poll, ir.Arg:
		case ir.Load, ir.TileLoad, ir.Gather:
			if !s.memory.Constant(o.Args[min(1, len(o.Args)-1)]) {
				return s.refuse(o, "that memory may change while the kernel runs")
			}
		default:
			if o.OwnEffect() != ir.Pure {
				return s.refuse(o, "it has an effect, or waits for others")
			}
		}
	}
	return true
}
