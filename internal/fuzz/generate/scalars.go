package generate

import "github.com/gotile/gotile/internal/fuzz/kit"

// value makes an expression of type t, at most depth operators deep. It has no
// effects, cannot fault, and is not a Go constant.
func (g *generator) value(t typ, depth int) string {
	return g.node(func() string { return g.leaf(t) }, func() string {
		if depth <= 0 || g.oneIn(6) {
			return g.leaf(t)
		}
		sub := func() string { return g.value(t, depth-1) }
		return g.choose(
			form{24, func() string { return g.operation(t, depth-1) }},
			form{1, func() string { return f("kit.Pick(%s, %s, %s)", g.value("bool", depth-1), sub(), sub()) }},
			form{when(t == g.favourites[0] || t == g.favourites[1], 4), func() string { return g.element(t) }},
			form{when(t.isInteger(), 1), func() string { from := g.elementType(); return convert(t, "int", digest(from, g.element(from))) }},
			form{when(depth > 1 && g.depth < 2, 1), func() string { return g.pureFunction("", t, nil, func() string { return g.value(t, 2) }) + "()" }},
		)
	})
}

// leaf makes a variable, a field or a constant.
func (g *generator) leaf(t typ) string {
	v := g.find(scalarClass, func(v *variable) bool { return v.typ == t })
	other := g.find(scalarClass, func(v *variable) bool { return v.typ.isNumber() })
	switch n := g.IntN(10); {
	case n < 6 && v != nil:
		return v.name
	case n < 7 && t.isNumber():
		return convert(t, other.typ, other.name)
	case n < 9 && (t.isInteger() || t.isFloat()):
		return g.parameter(t)
	case t.isInteger() || t.isFloat():
		return f("kit.Same[%s](%s)", t, g.literal(t))
	}
	return g.operation(t, 0)
}

// convert converts x in the way that has one right result.
func convert(to, from typ, x string) string {
	switch {
	case to == from:
		return x
	case to.isNarrow() || from.isNarrow() || to.isInteger() && from.isFloat():
		return f("tile.Convert[%s](%s)", to, x)
	}
	return f("%s(%s)", to, x)
}

func (g *generator) literal(t typ) string {
	if t.isFloat() {
		return pick(g, "0", "1", "-1", "2", "0.5", "0.1", "3", "-7.25", "1e10")
	}
	return g.integerLiteral(t)
}

func (g *generator) integerLiteral(t typ) string {
	spare := 64 - t.bits()
	v := kit.Integer(g.Rand) << spare
	if t.isSigned() {
		return f("%d", v>>spare)
	}
	return f("%d", uint64(v)>>spare)
}

func (g *generator) operation(t typ, depth int) string {
	switch {
	case t.isInteger():
		return g.integer(t, depth)
	case t.isFloat():
		return g.float(t, depth)
	case t.isNarrow():
		from := pick[typ](g, "float32", "float32", "float64", "int32")
		return convert(t, from, g.value(from, depth))
	case t == pair:
		return f("(kit.Pair{Key: %s, Value: %s})", g.value("int8", depth), g.value("float32", depth))
	case t == quad:
		return f("([4]int32{%s, 2: %s, 7})", g.value("int32", depth), g.value("int32", depth))
	}
	return g.condition(depth)
}

// operand is a value, or a literal for the optimiser to work with.
func (g *generator) operand(t typ, depth int) string {
	if g.oneIn(2) {
		return "(" + g.literal(t) + ")"
	}
	return g.value(t, depth)
}

func (g *generator) integer(t typ, depth int) string {
	x := func() string { return g.value(t, depth) }
	size := func() int { return pick(g, 1, 2, 3, 4, 4, 7, 8, 8, 12, 16, 32, 64, 100) }
	return g.choose(
		form{12, func() string {
			return f("(%s %s %s)", x(), pick(g, "+", "+", "-", "-", "*", "&", "|", "^", "&^"), g.operand(t, depth))
		}},
		form{4, func() string { return f("(%s*%d + %s)", x(), size(), g.operand(t, depth)) }},
		form{2, func() string { return f("(%s - %s)", g.literal(t), x()) }},
		form{6, func() string {
			divisor := size()
			if t.isSigned() && g.oneIn(5) {
				divisor = -divisor
			}
			return f("(%s %s %d)", x(), pick(g, "/", "%"), divisor)
		}},
		form{2, func() string { return f("(%s & %d)", x(), size()-1) }},
		form{2, func() string {
			return f("(%s %s %s)", x(), pick(g, "/", "%"), f(pick(g, "(%s | 1)", "max(%s, 1)", "(%s&15 + 1)"), x()))
		}},
		form{3, func() string {
			return f("(%s %s %d)", x(), pick(g, "<<", ">>"), pick(g, 1, 2, 3, 4, 7, 8, 15, 31, 32, 33, 63, 64))
		}},
		form{2, func() string {
			count := f(pick(g, "(%s & 7)", "(%s & 63)", "uint8(%s)", "uint64(%s)"), g.value(pick(g, integers...), depth))
			return f("(%s %s %s)", x(), pick(g, "<<", ">>"), count)
		}},
		form{2, func() string { return f("(%s%s)", pick(g, "-", "^"), x()) }},
		form{3, func() string { return f("%s(%s, %s)", pick(g, "min", "max"), x(), g.operand(t, depth)) }},
		form{7, func() string { from := pick(g, integers...); return convert(t, from, g.value(from, depth)) }},
		form{1, func() string {
			from := pick(g, "float32", "float64", f16)
			return convert(t, from, g.value(from, depth))
		}},
		form{2, func() string { return convert(t, "int", g.offset()) }},
		form{1, func() string { return f("%s(%s[%s])", t, g.value(quad, 0), g.index("4")) }},
		form{1, func() string { return f("%s(%s[%s])", t, g.list(), g.index("len(k.List)")) }},
		form{1, func() string { return f("%s(%s)", t, g.library(depth)) }},
	)
}

// library calls a function that gives some integer.
func (g *generator) library(depth int) string {
	width := pick(g, 8, 16, 32, 64)
	x := g.value(typ(f("uint%d", width)), depth)
	return g.choose(
		form{5, func() string {
			return f("bits.%s%d(%s)", pick(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), width, x)
		}},
		form{2, func() string { return f("bits.RotateLeft%d(%s, %s)", width, x, g.value("int", 0)) }},
		form{2, func() string { return f("tile.CeilDiv(int(%s)-9, %d)", x, pick(g, 2, 7, 16, -4)) }},
		form{1, func() string { return f("tile.Random(uint64(%s), 5)[%d]", x, g.IntN(4)) }},
	)
}

func (g *generator) float(t typ, depth int) string {
	x := func() string { return g.value(t, depth) }
	library := map[typ]string{"float32": "mathf", "float64": "math"}[t]
	return g.choose(
		form{6, func() string { return f("(%s %s %s)", x(), pick(g, "+", "-"), g.operand(t, depth)) }},
		form{3, func() string { return f("%s(%s * %s)", t, x(), g.operand(t, depth)) }},
		form{2, func() string { return f("(%[1]s(%[2]s * %[3]s) - %[1]s(%[2]s * %[4]s))", t, x(), x(), g.parameter(t)) }},
		form{3, func() string { // exact, so it may fuse
			return f(pick(g, "(%s*%s + %s)", "(%s*%s - %s)", "(%[3]s - %[1]s*%[2]s)"), g.exact(t, 0), g.exact(t, 0), x())
		}},
		form{1, func() string { return f("%s(%s / %s)", t, x(), x()) }},
		form{1, func() string { return f("%s(%s / %s)", t, x(), pick(g, "2", "3", "-8", "0.1")) }},
		form{1, func() string { return f("(-%s)", x()) }},
		form{2, func() string { return f("%s(%s, %s)", pick(g, "min", "max"), x(), g.operand(t, depth)) }},
		form{2, func() string {
			return f("%s.%s(%s)", library, pick(g, "Abs", "Sqrt", "Floor", "Ceil", "Round", "RoundToEven"), x())
		}},
		form{1, func() string { return f("%s.FMA(%s, %s, %s)", library, x(), x(), x()) }},
		form{4, func() string {
			from := pick(g, "float32", "float64", f16, bf16, pick(g, tf32, e4m3, e5m2), pick(g, integers...), pick(g, integers...))
			return convert(t, from, g.value(from, depth))
		}},
	)
}

func (g *generator) condition(depth int) string {
	compare := func() string { return pick(g, "<", "<", "<=", ">", ">=", "==", "!=") }
	return g.choose(
		form{6, func() string {
			t := pick(g, pick(g, integers...), pick(g, integers...), "int", "float32", "float64")
			return f("(%s %s %s)", g.value(t, depth), compare(), g.operand(t, depth))
		}},
		form{5, func() string { return f("(%s %s %s)", g.offset(), compare(), g.offset()) }},
		form{3, func() string { return f("(%s%%%d == %d)", g.value("int", depth), pick(g, 2, 3, 4), g.IntN(2)) }},
		form{when(depth > 0, 3), func() string {
			return f("(%s %s %s)", g.value("bool", depth), pick(g, "&&", "||", "&& !", "!="), g.value("bool", depth))
		}},
		form{when(depth > 0, 1), func() string { t := pick(g, pair, quad); return f("(%s == %s)", g.value(t, 0), g.value(t, 0)) }},
	)
}

// small makes an int that is within about a dozen of zero, and mostly not below.
func (g *generator) small() string {
	return g.node(text("kit.Same(0)"), func() string {
		v := g.find(scalarClass, func(v *variable) bool { return v.small })
		return g.choose(
			form{6, text(v.name)},
			form{3, g.smallParameter},
			form{2, func() string { return f("kit.Same(%d)", g.IntN(4)) }},
			form{3, func() string { return f("(%s %s)", g.value("int", 1), pick(g, "& 1", "& 3", "& 7", "% 3", "% 5")) }},
		)
	})
}

// offset makes an int of about the size of an array's extent.
func (g *generator) offset() string {
	return g.node(text("kit.Same(0)"), func() string {
		return g.choose(
			form{4, g.small},
			form{2, func() string { return f("(%s %% 3 * %d)", g.small(), pick(g, 2, 4, 8, 8, 16)) }},
			form{2, func() string { return f("(%s*%d %s %s)", g.small(), pick(g, 2, 3, 4), pick(g, "+", "-"), g.small()) }},
			form{1, func() string { return f("(%s - %d)", g.small(), pick(g, 1, 4, 8)) }},
			form{1, func() string { return f("(%s.Dim(%d) / 2)", g.view(g.elementType(), anyValues).name, g.IntN(2)) }},
		)
	})
}

// index makes an int in [0, n).
func (g *generator) index(n string) string {
	return f(pick(g, "kit.Wrap(%s, %s)", "int(uint(%s) %% uint(%s))", "min(max(%s, 0), %s-1)"), g.value("int", 1), n)
}

// exact makes a value whose sums and products are exact, if it is a float. It is never -0.
func (g *generator) exact(t typ, depth int) string {
	if t.rounds() {
		return convert(t, "int", f("(%s %% 3)", g.value("int", depth)))
	}
	return g.value(t, depth)
}

// pureFunction makes a function literal whose body has no effects, and may use the given variables.
func (g *generator) pureFunction(parameters string, t typ, variables []variable, result func() string) string {
	var last string
	body := g.nested(func() (code string) {
		g.function(inPure)
		g.depth++
		for _, v := range variables {
			g.bind(v)
		}
		g.leave = func() string { return "return " + result() + "\n" }
		if g.depth < 3 && (variables == nil || g.oneIn(3)) {
			code = g.optional(g.declareScalar) + g.statements(2)
		}
		last = g.leave()
		return code
	})
	return f("func(%s) %s {\n%s%s}", parameters, t, body, last)
}
