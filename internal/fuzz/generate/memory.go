package generate

// view picks a view to read. If exact, sums and products of its elements are.
func (g *generator) view(t typ, exact bool) *variable {
	suits := func(v *variable) bool {
		return v.typ == t && (v.small || !exact) && g.readable(v)
	}
	v := g.find(viewClass, suits)
	switch n := g.IntN(6); {
	case n < 4 && v != nil:
		return v
	case n%3 != 0:
		if v := g.output(t, exact, false); suits(v) {
			return v
		}
	}
	return g.input(t, false)
}

// destination picks a view to write values to, which are exact or not.
func (g *generator) destination(t typ, exact, large bool) *variable {
	v := g.find(viewClass, func(v *variable) bool { return v.typ == t && v.mutable && (exact || !v.small || !t.rounds()) })
	if v != nil && !large && !g.oneIn(3) {
		return v
	}
	return g.output(t, exact && g.oneIn(2), large)
}

// derived takes up to n views of v in a row, with bounds known at run time.
func (g *generator) derived(v *variable, n int, writing bool) string {
	code := v.name
	for range g.IntN(n + 1) {
		code = g.node(text(code), func() string {
			axis := g.IntN(2)
			return g.choose(
				form{4, func() string {
					return f("kit.Cut(%s, %d, %s, %s+%d)", code, axis, g.offset(), g.offset(), pick(g, 5, 16, 40, 99)+when(v.large, 40))
				}},
				form{2, func() string {
					return f("%s.Chunk(%d, %s&1, %d)", code, axis, g.small(), pick(g, 3, 8, 16, 24)+when(v.large, 40))
				}},
				form{3, text(code + ".T()")},
				form{1, func() string { return f("%s.Step(%d, %s)", code, axis, pick(g, "-1", "2", "-2", g.small()+"|1")) }},
				form{1, text(f("kit.Lifted(%s)", code))},
				form{when(!writing, 1), func() string {
					return f("%s.Index(0, %s).Broadcast(%s+9, 24)", g.wholeRow(v.typ), g.index("8"), g.smallParameter())
				}},
			)
		})
	}
	return code
}

// wholeRow is a contiguous input of 192 elements, seen as 8 rows.
func (g *generator) wholeRow(t typ) string {
	name := "Flat" + t.title()
	return g.argument(name, variable{}, func(bool) string {
		g.field(name, f("tile.Array[%s]", t), f("kit.Random[%s](m, %d, 192)", t, g.IntN(100)))
		return f("k.%s.Reshape(8, 24)", name)
	}).name
}

func (g *generator) declareView() string {
	v := *g.view(g.elementType(), false)
	value := g.derived(&v, 3, v.mutable)
	_, code := g.declare(v, value)
	return code
}

func (g *generator) declareShared() string {
	t := g.elementType()
	v, code := g.declare(variable{class: viewClass, typ: t, mutable: true, small: !t.rounds() || g.oneIn(2)},
		f("tile.Shared[%s](b, %d, %d)", t, pick(g, 4, 8, 13, 16), pick(g, 8, 16, 19, 32)))
	v.buffer = v.name
	return code
}

func (g *generator) element(t typ) string {
	return f("kit.Get(%s, %s, %s)", g.derived(g.view(t, false), 1, false), g.small(), g.offset())
}

// valueFor makes a value that may be stored in v.
func (g *generator) valueFor(v *variable) string {
	if v.small {
		return g.exact(v.typ, 2)
	}
	return g.value(v.typ, 2)
}

func (g *generator) storeElement() string {
	if g.place == inThread {
		return g.storeOwnCell()
	}
	v := g.destination(g.elementType(), g.oneIn(2), false)
	return f("kit.Put(%s, %s, %s, %s)\n", g.derived(v, 1, true), g.valueFor(v), g.small(), g.offset())
}

// cell makes statements that use an element as they would a variable, while others access its array.
func (g *generator) cell() string {
	v := g.destination(g.elementType(), false, false)
	at := func(axis int) string { return g.index(f("%s.Dim(%d)", v.name, axis)) }
	p, place := g.name("p"), at(0)+", "+at(1)
	return f("if %s.Len() > 0 {\n%s := %[1]s.Ptr(%[3]s)\n%[4]s}\n", v.name, p, place, g.nested(func() string {
		first := len(g.vars)
		g.depth++
		g.bind(variable{name: "(*" + p + ")", typ: v.typ, mutable: true, buffer: v.buffer})
		observe := f("h = h*31 + %s\n", digest(v.typ, "(*"+p+")"))
		return observe + g.statements(2) + g.optional(func() string { return f("*%s = %s\n", p, g.value(v.typ, 2)) }) + g.observeFrom(first)
	}))
}

func (g *generator) atomic() string {
	op := pick(g, "Add", "Add", "Max", "Min", "Or", "And", "Xor")
	t := pick[typ](g, "int32", "uint32", "int", "uint64")
	if op != "Or" && op != "And" && op != "Xor" && g.oneIn(3) {
		t = pick[typ](g, "float32", "float64")
	}
	mode := pick(g, "", "", ", tile.Relaxed", ", tile.System")
	if g.place == inBlock && g.oneIn(2) { // in program order, so the old value is known too
		t = pick[typ](g, "int32", "int")
		v, call := g.output(t, true, false), pick(g, op+"(%s, %s", op+"(%s, %s", "Swap(%s, %s", "CAS(%s, 1, %s", "Load(%s%.0s")
		x := "0"
		if call[0] != 'L' {
			x = g.value(t, 1)
		}
		return f("if %[1]s.Len() > 0 {\nh = h*31 + int(tile.Atomic%[2]s%[3]s))\n}\n", v.name, f(call, v.name+".Ptr(0, 0)", x), mode)
	}
	return f("tile.Atomic%s(%s.Ptr(%s, %s), %s%s)\n", op, g.counters(op, t), g.index("8"), g.index("24"), g.exact(t, 2), mode)
}

// alone is a condition that holds in one thread of one block.
func (g *generator) alone() string {
	cond := f("block == %d", g.IntN(12)%g.blocks)
	if g.place == inThread {
		cond += f(" && t.ID() == %d", pick(g, 0, 3, 17, 33))
	}
	return cond
}

// print is made in one block only, since blocks and threads print in any order.
func (g *generator) print() string {
	t := pick(g, pick(g, integers...), "float32", "bool", f16)
	if g.place == inThread {
		return f("if %s {\nfmt.Printf(\"%%v %%d\\n\", %s, t.ID())\n}\n", g.alone(), g.value(t, 1))
	}
	if g.tiles > 0 && g.oneIn(2) {
		return f("if %s {\nfmt.Printf(\"%%v\\n\", %s)\n}\n", g.alone(), g.tile("int32", shape{2, 8}, false, 1))
	}
	return f("fmt.Printf(\"%%v %%d\\n\", %s, block)\n", g.value(t, 1))
}

// risk makes the kernel's one statement that may fault.
func (g *generator) risk() string {
	g.risky = false
	x := pick(g, g.offset, func() string { return g.value("int", 2) })()
	view := func() string { return g.derived(g.view("int32", false), 1, false) }
	code := g.choose(
		form{4, func() string { return f("h += int(%s.At(%s, %s))", view(), g.small(), x) }},
		form{2, func() string { return f("h += %s.Slice(1, %s, %s).Len()", view(), g.small(), x) }},
		form{1, func() string { return f("h += %s.Index(0, %s).Len()", view(), x) }},
		form{1, func() string { return f("h += %s.Chunk(0, %s, 3).Len()", view(), x) }},
		form{1, func() string { return f("h += %s.Step(1, %s%%3).Len()", view(), x) }},
		form{2, func() string { return f("h += int(%s[%s])", g.value(quad, 0), x) }},
		form{2, func() string { return f("h += %s[%s]", g.list(), x) }},
		form{2, func() string { return f("%s = 99 %s (%s & 3)", pick(g, "h", "_"), pick(g, "/", "%"), x) }},
		form{1, func() string { return f("h <<= %s - 2", x) }},
		form{1, func() string { return f("if %s%%2 == 0 {\npanic(\"on purpose\")\n}", x) }},
	)
	if g.place == inBlock && g.blocks == 1 {
		return code + "\n"
	}
	return f("if %s {\n%s\n}\n", g.alone(), code)
}
