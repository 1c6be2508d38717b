package legalize

import "github.com/gotile/gotile/internal/ir"

// combine finds the instructions that do the work of several Ops.
func (l legalizer) combine(op *ir.Op) *ir.Value {
	switch x, k := op.Args[0], op.Result().Kind(); {
	case op.Code == ir.Pack:
		return l.packConverted(op.Args)
	case op.Code == ir.Convert && x.Is(ir.Unpack) && x.Kind().IsNarrow() && k != x.Kind():
		if k == ir.F16 && x.Kind().Size() == 1 && l.convertsBytes() {
			return l.unpackToHalf(x.Kind(), x.Def.Args[0], x.Def.Attr.(int))
		} else if wide := l.unpackConverted(x.Kind(), x.Def.Args[0], x.Def.Attr.(int)); wide != nil {
			return l.Convert(k, wide)
		}
	case op.Code == ir.Convert && k == ir.BF16 && x.Is(ir.Convert) && x.Def.Args[0].Kind() == ir.E8M0 && x.Def.Args[0].Is(ir.Unpack):
		scale := x.Def.Args[0].Def
		return l.powers(scale.Args[0], scale.Attr.(int))
	case convertsInteger(op) && l.isSmall(op):
		return l.Convert(k, l.smallToFloat32(x))
	case op.Code == ir.Mul && k.IsInt() && k.Size() == 8:
		for _, half := range []ir.Kind{ir.I32, ir.U32} {
			if y := op.Args[1]; extends(x, half) && extends(y, half) {
				return l.Compute("mul.wide."+half.PTX(), k, l.Convert(half, x), l.Convert(half, y))
			}
		}
	}
	return nil
}

// convertsInteger reports whether op converts an integer to a float of at most 32 bits.
func convertsInteger(op *ir.Op) bool {
	return op.Code == ir.Convert && op.Args[0].Kind().IsInt() && (op.Result().Kind() == ir.F32 || op.Result().Kind().IsNarrow())
}

// extends reports whether the 64-bit x is plainly a value of kind half.
func extends(x *ir.Value, half ir.Kind) bool {
	if least, greatest := half.Limits(); x.IsConst() {
		return least <= x.Int() && x.Int() <= int64(greatest)
	}
	return x.Is(ir.Convert) && x.Def.Args[0].Kind().IsInt() && half.Holds(x.Def.Args[0].Kind())
}
