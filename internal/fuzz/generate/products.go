package generate

// operands are the element types of a product.
type operands struct{ a, b, acc typ }

var products = []operands{
	{bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {f16, f16, "float32"}, {f16, f16, "float32"},
	{tf32, tf32, "float32"}, {e4m3, e4m3, "float32"}, {e5m2, e4m3, "float32"}, {"int8", "int8", "int32"}, {"uint8", "int8", "int32"},
}

// product makes one MMA of any shape, from any exact operands.
func (g *generator) product(t typ, s shape, depth int) string {
	in, k := pick(g, f16, bf16, "float32"), pick(g, 1, 4, 16, 16, 32)
	if t == "int32" {
		in = pick[typ](g, "uint8", "int32")
	}
	return f("tile.MMA(%s, %s, %s)", g.tile(in, shape{s[0], k}, true, depth), g.tile(in, shape{k, s[1]}, true, depth), g.tile(t, s, true, 0))
}

// productLoop makes a loop that feeds tensor cores from memory, with other work in its body.
// The accumulator stays an integer that every tensor core holds exactly, and is never -0.
func (g *generator) productLoop() string {
	types := pick(g, products...)
	out := shape{pick(g, 16, 32, 64, 64, 64, 64, 128), pick(g, 8, 16, 32, 32, 64, 64, 128)}
	depth := pick(g, 16, 32, 32, 64)
	if types.b == e4m3 || types.b == "int8" {
		depth = pick(g, 32, 64)
	}
	var code string
	source := func(t typ) *variable {
		from := *g.input(t, true)
		if g.oneIn(8) {
			from = *g.output(t, true, true)
		}
		value := g.derived(&from, pick(g, 0, 1, 2), from.mutable)
		v, declaration := g.declare(from, value)
		code += declaration
		return v
	}
	x, y := source(types.a), source(types.b)
	start := g.node(text(f("tile.Zeros[%s](%v)", types.acc, out)), func() string {
		if g.oneIn(4) {
			return g.tile(types.acc, out, true, 0)
		}
		return f("tile.Zeros[%s](%v)", types.acc, out)
	})
	acc, declaration := g.declare(variable{class: tileClass, typ: types.acc, shape: out}, start)
	step := func() string { return g.productStep(types, x, y, acc, depth) }
	loop := func() string {
		return g.choose(
			form{1, func() string { return g.loop(step) }},
			form{2, func() string {
				i := g.name("s")
				count := pick(g, f("tile.CeilDiv(%s.Dim(1), %d)", x.name, depth), g.smallParameter(), "block%4 + 1")
				return f("for %s := range %s {\n%s}\n", i, count, g.nested(func() string {
					g.loops = append(g.loops, &loop{variable: g.bind(variable{name: i, typ: "int", small: true, declared: true})})
					return step()
				}))
			}},
		)
	}
	code += declaration + loop()
	if g.oneIn(8) {
		code += g.optional(loop)
	}
	t := pick(g, types.acc, types.acc, bf16, f16)
	result := g.node(text(acc.name), func() string {
		return acc.name + pick(g, "", "", "", "", f(".Sub(%s.Max(%d))", acc.name, g.IntN(2)), f(".Add(%s.Min(1))", acc.name))
	})
	return code + g.store(t, out, false, f("tile.As[%s](%s)", t, result))
}

func (g *generator) productStep(types operands, x, y, acc *variable, depth int) string {
	g.depth = 2
	first := len(g.vars)
	extra := func(odds int, make func() string) string {
		return g.optional(func() string {
			if g.oneIn(odds) {
				return make()
			}
			return ""
		})
	}
	left, right := shape{acc.shape[0], depth}, shape{depth, acc.shape[1]}
	code := extra(4, g.statement)
	a, b := g.operandTile(x, left, 1), g.operandTile(y, right, 0)
	if types.a == types.b && (types.a == bf16 || types.a == f16) && g.oneIn(4) {
		// As in attention, the first operand is itself a product.
		a = g.node(text(a), func() string {
			inner := pick(g, 16, 32, 64)
			query := f("%s.Tiled(%d, %d).Load(%s, 0)", x.name, left[0], inner, pick(g, "0", "block&1"))
			scores := f("tile.MMA(%s, %s, tile.Zeros[float32](%v))", query, g.operandTile(y, shape{inner, depth}, 1), left)
			if g.oneIn(2) {
				scores = g.masked("float32", left, scores)
			}
			code += f("%s := %s\n", acc.name+"Scores", scores)
			return f("tile.As[%s](%s)", types.a, acc.name+"Scores"+pick(g, "", f(".Sub(%sScores.Max(1))", acc.name)))
		})
	}
	previous := acc.name + extra(5, func() string {
		return f(".%s(%s)", pick(g, "Add", "Maximum"), g.tile(acc.typ, g.thinner(acc.shape), true, 0))
	})
	code += f("%s = tile.MMA(%s, %s, %s)\n", acc.name, a, b, previous)
	code += extra(4, g.statement)
	if to := pick(g, x, y); to.mutable {
		code += g.optional(func() string {
			s := shape{16, 32}
			return f("%s.Tiled(%v).StoreAt(%s, %s, %s*16)\n", to.name, s, g.load(g.input(to.typ, true).name, to.typ, s, true), g.small(), g.small())
		})
	}
	return code + g.observeFrom(first)
}

// operandTile loads a tile that moves along an axis with the innermost loop.
func (g *generator) operandTile(from *variable, s shape, axis int) string {
	i := g.loops[len(g.loops)-1].variable
	at := [2]string{pick(g, "0", "0", "block&1"), f("int(%s)", i.name)}
	if !i.small {
		at[1] += "&3"
	}
	if axis == 0 {
		at[0], at[1] = at[1], at[0]
	}
	plain := f("%s.Tiled(%v).Load(%s, %s)", from.name, s, at[0], at[1])
	return g.node(text(plain), func() string {
		return g.choose(
			form{8, text(plain)},
			form{8, text(f("%s.Tiled(%v).Load(%s, %s).T()", from.name, s.turned(), at[1], at[0]))},
			form{2, func() string {
				return f("%s.Tiled(%v)%s.LoadAt((%s)*%d+%s, (%s)*%d+%s)", from.name, s, g.pad(from.typ, true), at[0], s[0], g.small(), at[1], s[1], g.offset())
			}},
			form{1, func() string { return g.masked(from.typ, s, plain) }},
			form{when(from.typ.isElement(), 1), func() string { return f("%s.Maximum(%s)", plain, g.tile(from.typ, g.thinner(s), true, 1)) }},
		)
	})
}
