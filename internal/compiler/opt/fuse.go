package opt

import "github.com/gotile/gotile/internal/ir"

// Fuse turns float products that are only added or subtracted into FMAs.
func Fuse(f *ir.Func) bool {
	needed := make([]bool, f.NumValues()) // for anything else, so fusing would save nothing
	for op := range f.Body.All() {
		for _, v := range op.Args {
			needed[v.ID] = needed[v.ID] || op.Code != ir.Add && op.Code != ir.Sub
		}
	}
	product := func(v *ir.Value) bool { return v.Is(ir.Mul) && !needed[v.ID] }
	return f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
		if op.Code != ir.Add && op.Code != ir.Sub || !op.Result().Kind().IsFloat() {
			return nil
		}
		x, y := op.Args[0], op.Args[1]
		signed := func(v *ir.Value) *ir.Value {
			if op.Code == ir.Sub {
				return b.Neg(v)
			}
			return v
		}
		switch {
		case product(x):
			return b.Value(ir.FMA, nil, x.Type, x.Def.Args[0], x.Def.Args[1], signed(y))
		case product(y):
			return b.Value(ir.FMA, nil, x.Type, y.Def.Args[0], signed(y.Def.Args[1]), x)
		}
		return nil
	})
}

// PinProducts keeps a block's own scalar products from fusing later. Each warp has a
// copy of that code, less what it does not need, and all copies must round alike.
func PinProducts(f *ir.Func) bool {
	return f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
		if t := op.Result().Type; op.Code == ir.Mul && t.Kind.IsFloat() && op.Scope() == nil {
			return b.Value(ir.Round, nil, t, b.Op(ir.Mul, nil, op.Args, t).Result())
		}
		return nil
	})
}

// DropMarks drops Round and Assume, once no pass is left to read them.
func DropMarks(f *ir.Func) bool {
	return f.RewriteArithmetic(func(_ *ir.Builder, op *ir.Op) *ir.Value {
		if op.Code == ir.Round || op.Code == ir.Assume {
			return op.Args[0]
		}
		return nil
	})
}
