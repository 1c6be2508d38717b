package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// rebuild empties r and calls edit on each of its Ops, to append whatever takes its place.
func (p *Plan) rebuild(r *ir.Region, edit func(b *ir.Builder, op *ir.Op)) {
	ops := r.Ops
	r.Ops = nil
	for _, op := range ops {
		edit(&ir.Builder{Func: p.Func, Region: r, Pos: op.Pos}, op)
	}
}

// rewrite rebuilds all block code.
func (p *Plan) rewrite(edit func(b *ir.Builder, op *ir.Op)) {
	for _, r := range blockRegions(p.Body) {
		p.rebuild(r, edit)
	}
}

// keep appends an existing Op.
func keep(b *ir.Builder, op *ir.Op) {
	op.Parent = b.Region
	b.Region.Ops = append(b.Region.Ops, op)
}

// before builds Ops in front of op.
func (p *Plan) before(op *ir.Op, build func(b *ir.Builder)) {
	r := op.Parent
	at := slices.Index(r.Ops, op)
	rest := slices.Clone(r.Ops[at:])
	r.Ops = r.Ops[:at]
	build(&ir.Builder{Func: p.Func, Region: r, Pos: op.Pos})
	r.Ops = append(r.Ops, rest...)
}

// onEscape builds Ops that run just before control leaves by a jump or a failed Check.
func (p *Plan) onEscape(jump *ir.Op, build func(b *ir.Builder)) {
	if jump.Code != ir.Check || jump.Args[0].IsConst() {
		p.before(jump, build)
		return
	}
	ok := jump.Args[0]
	p.before(jump, func(b *ir.Builder) {
		b.When(b.Not(ok), func() {
			build(b)
			b.Op(ir.Check, jump.Attr, slices.Concat([]*ir.Value{b.Bool(false)}, jump.Args[1:]))
		})
	})
	remove(jump)
}

// substitute makes ops, and all inside them, use to in place of from.
func substitute(ops []*ir.Op, from, to *ir.Value) {
	for op := range (&ir.Region{Ops: ops}).All() {
		for i, v := range op.Args {
			if v == from {
				op.Args[i] = to
			}
		}
	}
}

// remove takes op out of its region.
func remove(op *ir.Op) {
	op.Parent.Ops = slices.DeleteFunc(op.Parent.Ops, func(o *ir.Op) bool { return o == op })
}

func cloneAll(b *ir.Builder, m *ir.Mapping, ops []*ir.Op) {
	for _, op := range ops {
		b.Clone(op, m)
	}
}
