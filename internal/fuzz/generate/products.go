package generate

// operands are the element types of a product.
type operands struct{ a, b, acc typ }

var productTypes = []operands{
	{bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {f16, f16, "float32"}, {f16, f16, "float32"},
	{tf32, tf32, "float32"}, {e4m3, e4m3, "float32"}, {e5m2, e4m3, "float32"}, {e4m3, e5m2, "float32"}, {"int8", "int8", "int32"}, {"uint8", "int8", "int32"},
	{tf32, tf32, "float32"}, {"float64", "float64", "float64"}, {"uint8", "uint8", "int32"},
}

// product makes one MMA of any shape, from any exact operands.
func (g *generator) product(t typ, s shape, depth int) string {
	in, k := pick(g, f16, bf16, "float32"), pick(g, 1, 4, 16, 16, 32)
	if t == "int32" {
		in = pick[typ](g, "uint8", "int32")
	}
	return f("tile.MMA(%s, %s, %s)", g.tile(in, shape{s[0], k}, exactValues, depth), g.tile(in, shape{k, s[1]}, exactValues, depth), g.tile(t, s, exactValues, 0))
}

// A productLoop is a loop that feeds tensor cores from memory. Its accumulator stays
// an integer that every tensor core holds exactly, and is never -0.
type productLoop struct {
	*generator
	operands
	x, y, sums *variable
	query      string // in a chain of two products, the first's left operand
	keys       *variable
	depth      int // along K, of the last product
	inner      int // and of the first
}

// productLoop makes such a loop, with its operands and the store of its sums.
func (g *generator) productLoop() (code string) {
	p := &productLoop{generator: g, operands: pick(g, productTypes...), depth: pick(g, 16, 32, 32, 64), inner: pick(g, 16, 32, 64)}
	out := shape{pick(g, 16, 32, 64, 64, 128), pick(g, 8, 16, 32, 32, 64, 64, 128)}
	if g.tuned {
		out[0] = pick(g, 64, 64, 128)
	}
	if g.oneIn(40) {
		out[1] = 256
	}
	if p.b == e4m3 || p.b == e5m2 || p.b.isInteger() {
		p.depth = pick(g, 32, 64)
	}
	source := func(t typ) *variable {
		if t.isNarrow() && g.oneIn(6-when(t == tf32, 4)) { // the loop converts it
			t = pick(g, "float32", "float32", "float32", e4m3)
		}
		from := *g.input(t, largeArray)
		if g.oneIn(12) {
			from = *g.output(t, exactValues, largeArray)
		}
		v, declaration := g.declare(from, g.derived(&from, pick(g, 0, 0, 1, 2-when(g.tuned, 2)), from.mutable))
		code += declaration
		return v
	}
	p.x, p.y = source(p.a), source(p.b)
	if (p.a == bf16 || p.a == f16) && g.oneIn(2) {
		code += g.optional(func() string {
			p.keys, p.query = source(p.a), g.name("query")
			return f("%s := tile.As[%s](%s.Tiled(%d, %d).Load(b.ID(0)&1, 0))\n_ = %[1]s\n", p.query, p.a, p.x.name, out[0], p.inner)
		})
	}
	zeros := f("tile.Zeros[%s](%v)", p.acc, out)
	start := g.node(text(zeros), func() string {
		return g.choose(form{3, text(zeros)}, form{1, func() string { return g.tile(p.acc, out, exactValues, 0) }})
	})
	var declaration string
	p.sums, declaration = g.declare(variable{class: tileClass, typ: p.acc, shape: out}, start)
	code += declaration + p.loop() + g.sometimes(8, p.loop)
	sums, t := p.sums.name, pick(g, p.acc, p.acc, bf16, f16)
	result := sums + g.sometimes(4, func() string {
		return f(".%s(%s.%s(%d))", pick(g, "Add", "Sub"), sums, pick(g, "Max", "Min"), g.IntN(2))
	})
	result = f("tile.As[%s](%s)", t, result)
	return code + g.store(t, out, anyValues, result) + g.sometimes(6, func() string {
		return f("%s.Tiled(%v).Store(%s, 0, 0)\n", g.deepOutput(t), out, result)
	})
}

// loop makes a loop of trips, mostly a plain one.
func (p *productLoop) loop() string {
	g := p.generator
	if g.oneIn(3 + when(g.tuned, 3)) {
		return g.loop(p.trip)
	}
	i := g.name("s")
	count := pick(g, text(f("tile.CeilDiv(%s.Dim(1), %d)", p.x.name, p.depth)), g.smallParameter, text("3"), text("block%4 + 1"))()
	return f("for %s := range %s {\n%s}\n", i, count, g.nested(func() string {
		l := &loop{variable: g.bind(variable{name: i, typ: "int", small: true, declared: true})}
		g.loops = append(g.loops, l)
		return p.trip()
	}))
}

// trip makes the body: one product, or two in a chain, perhaps among other statements.
func (p *productLoop) trip() string {
	g, sums := p.generator, p.sums
	g.depth = 2
	first, odds := len(g.vars), pick(g, 2, 3, 8)
	left := shape{sums.shape[0], p.depth}
	code := g.sometimes(odds, g.statement)
	var a string
	if p.query == "" {
		a = p.operand(p.a, p.x, left, 1, "b.ID(0)&1")
	} else { // as in attention
		scores := g.name("scores")
		product := f("tile.MMA(%s, %s, tile.Zeros[float32](%v))", p.query, p.operand(p.a, p.keys, shape{p.inner, p.depth}, 1, "0"), left)
		code += f("%s := %s\n", scores, product) + g.sometimes(2, func() string { return f("%s = %s\n", scores, g.masked("float32", left, scores)) })
		a = f("tile.As[%s](%s%s)", p.a, scores, g.sometimes(2, text(f(".Sub(%s.Max(1))", scores))))
	}
	b := p.operand(p.b, p.y, shape{p.depth, sums.shape[1]}, 0, "b.ID(1)&1")
	previous := sums.name + g.sometimes(5, func() string {
		return f(".%s(%s)", pick(g, "Add", "Maximum"), g.tile(sums.typ, g.thinner(sums.shape), exactValues, 0))
	})
	code += f("%s = tile.MMA(%s, %s, %s)\n", sums.name, a, b, previous) + g.sometimes(odds, g.statement)
	if to := pick(g, p.x, p.y); to.mutable {
		code += g.optional(func() string {
			s := shape{16, 32}
			return f("%s.Tiled(%v).StoreAt(%s, %s, %s*16)\n", to.name, s, g.load(g.input(to.typ, largeArray).name, to.typ, s, exactValues), g.small(), g.small())
		})
	}
	return code + g.observeFrom(first)
}

// operand loads a tile, as type t, that moves along an axis with the loop, and lies at across on the other.
func (p *productLoop) operand(t typ, from *variable, s shape, axis int, across string) string {
	g := p.generator
	i := g.loops[len(g.loops)-1].variable
	at := [2]string{pick(g, "0", across, across), i.name}
	if !i.small {
		at[1] = f("int(%s)&3", i.name)
	}
	if axis == 0 {
		at[0], at[1] = at[1], at[0]
	}
	plain := f("%s.Tiled(%v).Load(%s, %s)", from.name, s, at[0], at[1])
	return f("tile.As[%s](%s)", t, g.node(text(plain), func() string {
		return g.choose(
			form{8 + when(g.tuned, 8), text(plain)},
			form{8 + when(g.tuned, 8), text(f("%s.Tiled(%v).Load(%s, %s).T()", from.name, s.turned(), at[1], at[0]))},
			form{3, func() string {
				return f("%s.Tiled(%v)%s.LoadAt((%s)*%d+%s, (%s)*%d+%s)", from.name, s, g.pad(from.typ, exactValues), at[0], s[0], g.small(), at[1], s[1], g.offset())
			}},
			form{2, func() string { // as the halo of a convolution
				return f("%s.Tiled(%v).LoadAt((%s)*%d-%s, (%s)*%d-%d)", from.name, s, at[0], s[0], g.small(), at[1], s[1], pick(g, 0, 0, 8, 16))
			}},
			form{3, func() string { return p.gathered(from, s, at) }},
			form{2, func() string { return p.gathered(from, s.turned(), [2]string{at[1], at[0]}) + ".T()" }},
			form{2, func() string { return g.masked(from.typ, s, plain) }},
			form{when(from.typ.isElement(), 1), func() string { return f("%s.Maximum(%s)", plain, g.tile(from.typ, g.thinner(s), exactValues, 1)) }},
		)
	}))
}

// gathered picks rows for the tile at the given place: by a rule, from a table, or by any tile.
func (p *productLoop) gathered(from *variable, s shape, at [2]string) string {
	g, column := p.generator, s.with(1, 1)
	rows := g.choose(
		form{2, func() string {
			rule := pick(g, "i + %s", "(i*7 + %s) %% 41", "i/4 - %s", "i ^ %s")
			return f("tile.Map(tile.Iota(0, %v), func(i int) int { return %s })", column, f(rule, g.offset()))
		}},
		form{3, func() string {
			table := f("%s.Tiled(%v).Load(%s, 0)", g.input("int32", largeArray).name, column, at[0])
			return f("tile.Map(%s, func(i int32) int { return int(i %% 50) + %d })", table, pick(g, 0, 20))
		}},
		form{1, func() string { return g.tile("int", column, anyValues, 1) }},
	)
	pad := g.choose(form{3, text(f("tile.Convert[%s](0)", from.typ))}, form{1, func() string { return g.scalarFor(from.typ, exactValues) }})
	first := f("(%s)*%d%s", at[1], s[1], g.sometimes(5, func() string { return "+" + g.offset() }))
	return f("%s.Gather(%s, %s, tile.Iota(1, %v).Add(tile.Full(%s)))", from.name, pad, rows, s.with(0, 1), first)
}
