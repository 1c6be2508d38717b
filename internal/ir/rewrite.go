package ir

// Rewrite offers each Op to replace, in program order and each before those that
// it owns, with b just before it. If replace returns true, the Op is dropped and
// the values stand for its results from then on. Ops that replace appends are
// not offered. Rewrite reports whether anything was replaced.
func (f *Func) Rewrite(replace func(b *Builder, op *Op) ([]*Value, bool)) (changed bool) {
	b, with := NewBuilder(f), make([]*Value, f.NumValues())
	var rewrite func()
	rewrite = func() {
		r := b.Region
		ops := r.Ops
		r.Ops = make([]*Op, 0, len(ops))
		for _, op := range ops {
			for i, v := range op.Args {
				if v.ID < len(with) && with[v.ID] != nil {
					op.Args[i] = with[v.ID]
				}
			}
			b.Pos = op.Pos
			if results, ok := replace(b, op); ok {
				changed = true
				for i, v := range op.Results {
					with[v.ID] = results[i]
				}
				continue
			}
			r.Ops = append(r.Ops, op)
			for _, inner := range op.Regions {
				b.In(inner, rewrite)
			}
		}
	}
	rewrite()
	return changed
}

// RewriteArithmetic is Rewrite for arithmetic alone. To keep an Op, replace returns nil.
func (f *Func) RewriteArithmetic(replace func(b *Builder, op *Op) *Value) bool {
	return f.Rewrite(func(b *Builder, op *Op) ([]*Value, bool) {
		if op.Code.IsArithmetic() {
			if v := replace(b, op); v != nil {
				return []*Value{v}, true
			}
		}
		return nil, false
	})
}

// Replace rewrites every use of a key of with, following chains of replacements.
func (f *Func) Replace(with map[*Value]*Value) {
	for op := range f.Body.All() {
		for i := range op.Args {
			for to := with[op.Args[i]]; to != nil && to != op.Args[i]; to = with[to] {
				op.Args[i] = to
			}
		}
	}
}
