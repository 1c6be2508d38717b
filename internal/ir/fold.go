package ir

import (
	"math"
	"slices"
)

// Fold returns a simpler Value that equals the given operation, or nil if it
// knows none. It may append Ops, but not if it returns nil. Of two operands
// that commute, a constant must come second.
func (b *Builder) Fold(code Code, attr any, t Type, args ...*Value) *Value {
	switch {
	case code == Offset && args[1].IsInt(0):
		return args[0]
	case code == Item && args[0].Is(Splat):
		return args[0].Def.Args[0]
	case (code == Reshape || code == Broadcast) && args[0].Type == t:
		return args[0]
	case !code.IsArithmetic():
		return nil
	case !slices.ContainsFunc(args, func(v *Value) bool { return !v.IsConst() }):
		return b.evaluate(code, attr, t.Kind, args)
	}
	x := args[0]
	switch code {
	case Select:
		return b.foldSelect(x, args[1], args[2])
	case Convert:
		return b.foldConvert(t.Kind, x)
	case Bitcast:
		return b.foldBitcast(t.Kind, x)
	case Pack:
		return foldPack(args)
	case Unpack:
		if x.Is(Pack) && x.Def.Args[0].Kind().Size() == t.Kind.Size() {
			return b.Bitcast(t.Kind, x.Def.Args[attr.(int)])
		}
	case Round:
		// These never fold to a bare product.
		if x.Def != nil && slices.Contains([]Code{Round, Add, Sub, Div, FMA, Convert, Bitcast, Load, Arg, Asm}, x.Def.Code) {
			return x
		}
	case Neg:
		if x.Is(Neg) {
			return x.Def.Args[0]
		}
	case Not:
		return b.foldNot(x)
	case FMA, Assume:
	default:
		switch k := x.Kind(); {
		case k.IsFloat():
			return b.foldFloat(code, x, args[1])
		case k.IsInt() || k == Bool:
			return b.foldInteger(code, x, args[1])
		}
	}
	return nil
}

func (b *Builder) foldNot(x *Value) *Value {
	if x.Def == nil {
		return nil
	}
	switch args := x.Def.Args; {
	case x.Is(Not):
		return args[0]
	case x.Is(Eq):
		return b.Ne(args[0], args[1])
	case x.Is(Ne):
		return b.Eq(args[0], args[1])
	case x.Is(Lt) && args[0].Kind().IsInt():
		return b.Le(args[1], args[0])
	case x.Is(Le) && args[0].Kind().IsInt():
		return b.Lt(args[1], args[0])
	}
	return nil
}

func (b *Builder) foldSelect(cond, x, y *Value) *Value {
	switch {
	case cond.IsInt(1) || x == y:
		return x
	case cond.IsInt(0):
		return y
	case cond.Is(Not):
		return b.Select(cond.Def.Args[0], y, x)
	case x.Is(Select) && x.Def.Args[0] == cond:
		return b.Select(cond, x.Def.Args[1], y)
	case y.Is(Select) && y.Def.Args[0] == cond:
		return b.Select(cond, x, y.Def.Args[2])
	case x.Kind() != Bool:
		return nil
	case x.IsInt(1) || x == cond:
		return b.Or(cond, y)
	case y.IsInt(0) || y == cond:
		return b.And(cond, x)
	case x.IsInt(0):
		return b.And(b.Not(cond), y)
	case y.IsInt(1):
		return b.Or(b.Not(cond), x)
	}
	return nil
}

func (b *Builder) foldConvert(to Kind, x *Value) *Value {
	mid := x.Kind()
	if to == mid {
		return b.rounded(x)
	}
	if x.Is(Select) && x.Def.Args[1].IsConst() && x.Def.Args[2].IsConst() {
		return b.Select(x.Def.Args[0], b.Convert(to, x.Def.Args[1]), b.Convert(to, x.Def.Args[2]))
	}
	if !x.Is(Convert) {
		return nil
	}
	source := x.Def.Args[0]
	// The first of two conversions can go if it loses nothing, or only bits that the second drops.
	switch from := source.Kind(); {
	case from == Bool && to.IsInt():
	case from.IsInt() && mid.IsInt() && (mid.Holds(from) || to.IsInt() && to.Size() <= mid.Size()):
	case from == F32 && mid == F64:
	case from.IsNarrow() && mid.IsFloat() && (to.IsFloat() || to == from && (to == F16 || to == BF16)):
	default:
		return nil
	}
	return b.Convert(to, source)
}

func (b *Builder) foldBitcast(to Kind, x *Value) *Value {
	switch {
	case to == x.Kind():
		return b.rounded(x)
	case to.IsInt() && x.Kind().IsInt():
		return b.Convert(to, x)
	case x.Is(Bitcast):
		return b.Bitcast(to, x.Def.Args[0])
	case x.Is(Unpack):
		return b.Value(Unpack, x.Def.Attr, Scalar(to), x.Def.Args[0])
	}
	return nil
}

// rounded returns x in the place of an operation that folded away. A float is marked with
// Round, since it may be a product, and the operation may have kept that from fusing.
func (b *Builder) rounded(x *Value) *Value {
	if x.Kind().IsFloat() {
		return b.Value(Round, nil, x.Type, x)
	}
	return x
}

// foldPack returns the word of which parts are all the parts in order, or nil.
func foldPack(parts []*Value) *Value {
	for i, part := range parts {
		if !part.Is(Unpack) || part.Def.Attr != i || part.Def.Args[0] != parts[0].Def.Args[0] {
			return nil
		}
	}
	return parts[0].Def.Args[0]
}

func (b *Builder) foldFloat(code Code, x, y *Value) *Value {
	k := x.Kind()
	switch {
	case (code == Min || code == Max) && x == y:
		return x
	case !y.IsConst():
		return nil
	}
	c := y.Float()
	switch {
	case code == Add && c == 0 && math.Signbit(c), code == Sub && c == 0 && !math.Signbit(c),
		code == Min && math.IsInf(c, 1), code == Max && math.IsInf(c, -1), (code == Mul || code == Div) && c == 1:
		return b.rounded(x)
	case code == Div: // by a power of two whose reciprocal is exact
		if fraction, exponent := math.Frexp(c); math.Abs(fraction) == 0.5 && -120 < exponent && exponent < 120 {
			return b.rounded(b.Mul(x, b.Float(k, 1/c)))
		}
	}
	return nil
}
