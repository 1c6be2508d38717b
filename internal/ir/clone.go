package ir

import (
	"go/token"
	"slices"
)

// Mapping says what stands, in a copy, for each Value and for each Op that is jumped to.
type Mapping struct {
	Values  map[*Value]*Value
	Targets map[*Op]*Op
}

// NewMapping returns a Mapping under which everything stands for itself.
func NewMapping() *Mapping { return &Mapping{map[*Value]*Value{}, map[*Op]*Op{}} }

// Set makes to stand for from.
func (m *Mapping) Set(from, to *Value) { m.Values[from] = to }

// SetAll calls Set on each pair.
func (m *Mapping) SetAll(from, to []*Value) {
	for i, v := range from {
		m.Values[v] = to[i]
	}
}

// Mapped returns what stands for v. A constant may be of another Func.
func (b *Builder) Mapped(m *Mapping, v *Value) *Value {
	if v.IsConst() {
		return b.Const(v.Kind(), v.Bits)
	}
	if to := m.Values[v]; to != nil {
		return to
	}
	return v
}

// MappedAll returns a new slice of what stands for each of values.
func (b *Builder) MappedAll(m *Mapping, values []*Value) []*Value {
	mapped := make([]*Value, len(values))
	for i, v := range values {
		mapped[i] = b.Mapped(m, v)
	}
	return mapped
}

// Clone appends a folded copy of op and of all that it owns, with op's
// position. It adds the copy's results to m, and returns them.
func (b *Builder) Clone(op *Op, m *Mapping) []*Value {
	defer func(pos token.Position) { b.Pos = pos }(b.Pos)
	if op.Pos.IsValid() {
		b.Pos = op.Pos
	}
	args := b.MappedAll(m, op.Args)
	if len(op.Results) == 1 && len(op.Regions) == 0 {
		v := b.Value(op.Code, op.Attr, op.Result().Type, args...)
		m.Set(op.Result(), v)
		return []*Value{v}
	}
	clone := b.Op(op.Code, op.Attr, args)
	clone.Target = op.Target
	if target, ok := m.Targets[op.Target]; ok {
		clone.Target = target
	}
	for _, v := range op.Results {
		m.Set(v, b.AddResult(clone, v.Type))
	}
	for _, r := range op.Regions {
		m.Targets[op] = clone
		b.In(clone.AddRegion(), func() {
			for _, p := range r.Params {
				m.Set(p, b.AddParam(b.Region, p.Type))
			}
			for _, inner := range r.Ops {
				b.Clone(inner, m)
			}
		})
	}
	return clone.Results
}

// Inline appends a copy of the region of a scope, with args for its
// parameters, and returns the values that it exits with.
func (b *Builder) Inline(r *Region, m *Mapping, args ...*Value) []*Value {
	m.SetAll(r.Params, args)
	var exits []*Op
	for op := range r.All() {
		if op.Code == Exit && op.Target == r.Owner {
			exits = append(exits, op)
		}
	}
	if slices.Equal(exits, []*Op{r.Last()}) {
		for _, op := range r.Ops[:len(r.Ops)-1] {
			b.Clone(op, m)
		}
		return b.MappedAll(m, r.Last().Args)
	}
	block := b.Op(Block, nil, nil, r.Owner.ExitTypes()...)
	m.Targets[r.Owner] = block
	b.In(block.AddRegion(), func() {
		for _, op := range r.Ops {
			b.Clone(op, m)
		}
	})
	return block.Results
}
