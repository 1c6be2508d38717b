package ir

// foldInteger knows the identities of integers and Bools. They hold under wrap-around.
func (b *Builder) foldInteger(code Code, x, y *Value) *Value {
	k := x.Kind()
	switch {
	case x == y && code != Shl && code != Shr:
		switch code {
		case Sub, Xor:
			return b.Const(k, 0)
		case And, Or, Min, Max:
			return x
		case Eq, Ne, Lt, Le:
			return b.Bool(code == Eq || code == Le)
		}
	case y.IsConst():
		return b.foldWithConstant(code, x, y)
	case x.IsInt(0) && code == Sub:
		return b.Neg(y)
	case x.IsInt(0) && (code == Shl || code == Shr || code == Div || code == Rem):
		return x
	case x.IsConst() && code.IsComparison():
		least, greatest := k.Limits()
		if code == Le && x.Int() == least || code == Lt && x.Bits == greatest {
			return b.Bool(code == Le)
		}
	case code == Sub && x.Is(Add) && x.Def.Args[0] == y:
		return x.Def.Args[1]
	case code == Sub && x.Is(Add) && x.Def.Args[1] == y:
		return x.Def.Args[0]
	case code == Add && x.Is(Sub) && x.Def.Args[1] == y:
		return x.Def.Args[0]
	case code == Add && y.Is(Sub) && y.Def.Args[1] == x:
		return y.Def.Args[0]
	case code == Add && y.Is(Neg):
		return b.Sub(x, y.Def.Args[0])
	case (code == And || code == Or || code == Min || code == Max) && x.Is(code) && (x.Def.Args[0] == y || x.Def.Args[1] == y):
		return x
	}
	return nil
}

func (b *Builder) foldWithConstant(code Code, x, c *Value) *Value {
	k := x.Kind()
	zero, ones := b.Const(k, 0), b.Const(k, 1)
	if k != Bool {
		ones = b.Int(k, -1)
	}
	least, greatest := k.Limits()
	switch {
	case c.IsInt(0) && (code == Add || code == Sub || code == Or || code == Xor || code == Shl || code == Shr),
		c.IsInt(1) && (code == Mul || code == Div), c == ones && code == And,
		code == Min && c.Bits == greatest, code == Max && c.Int() == least:
		return x
	case c.IsInt(0) && (code == Mul || code == And || code == Div || code == Rem), c.IsInt(1) && code == Rem:
		return zero
	case c == ones && code == Or:
		return ones
	case c == ones && code == Xor:
		return b.Not(x)
	case c == ones && (code == Mul || code == Div && k.IsSigned()):
		return b.Neg(x)
	case c == ones && code == Rem && k.IsSigned():
		return zero
	case code == Sub:
		return b.Add(x, b.Neg(c))
	case code == Shl || code == Shr:
		return b.foldShift(code, x, c)
	case code == Lt && c.Int() == least, code == Le && c.Bits == greatest:
		return b.Bool(code == Le)
	case code == Eq || code == Ne:
		return b.foldEquality(code, x, c)
	case code.Commutes() && x.Is(code) && x.Def.Args[1].IsConst():
		return b.Binary(code, x.Def.Args[0], b.Binary(code, x.Def.Args[1], c))
	}
	return nil
}

func (b *Builder) foldShift(code Code, x, count *Value) *Value {
	k := x.Kind()
	width := uint64(k.Width())
	switch {
	case count.Bits >= width && code == Shr && k.IsSigned():
		return b.Shr(x, k.Width()-1)
	case count.Bits >= width:
		return b.Const(k, 0)
	case x.Is(code) && x.Def.Args[1].IsConst():
		return b.Binary(code, x.Def.Args[0], b.Const(U32, count.Bits+min(x.Def.Args[1].Bits, width)))
	case count.Kind() != U32:
		return b.Binary(code, x, b.Const(U32, count.Bits))
	}
	return nil
}

func (b *Builder) foldEquality(code Code, x, c *Value) *Value {
	switch {
	case x.Kind() == Bool && c.IsInt(1) == (code == Eq):
		return x
	case x.Kind() == Bool:
		return b.Not(x)
	case x.Is(Select) && x.Def.Args[1].IsConst() && x.Def.Args[2].IsConst():
		return b.Select(x.Def.Args[0], b.Binary(code, x.Def.Args[1], c), b.Binary(code, x.Def.Args[2], c))
	case x.Is(Convert) && x.Def.Args[0].Kind() == Bool:
		return b.Select(x.Def.Args[0], b.Binary(code, b.Const(x.Kind(), 1), c), b.Binary(code, b.Const(x.Kind(), 0), c))
	}
	return nil
}
