package generate

// view picks a view to read. If exact, sums and products of its elements are.
func (g *generator) view(t typ, exact bool) *variable {
	suits := func(v *variable) bool {
		return v.typ == t && (v.exact || !exact) && g.readable(v)
	}
	v := g.find(viewClass, suits)
	switch n := g.IntN(6); {
	case n < 4 && v != nil:
		return v
	case n%3 != 0:
		if v := g.output(t, exact, usualArray); suits(v) {
			return v
		}
	}
	return g.input(t, usualArray)
}

// destination picks a view to write values to, which are exact or not.
func (g *generator) destination(t typ, exact, large bool) *variable {
	v := g.find(viewClass, func(v *variable) bool { return v.typ == t && v.mutable && (exact || !v.exact || !t.rounds()) })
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
	return g.array("Flat"+t.title(), t, text("192")) + ".Reshape(8, 24)"
}

func (g *generator) declareView() string {
	v := *g.view(g.elementType(), anyValues)
	value := g.derived(&v, 3, v.mutable)
	_, code := g.declare(v, value)
	return code
}

func (g *generator) declareShared() string {
	t := g.elementType()
	v, code := g.declare(variable{class: viewClass, typ: t, mutable: true, exact: !t.rounds() || g.oneIn(2)},
		f("tile.Shared[%s](b, %d, %d)", t, pick(g, 4, 8, 13, 16), pick(g, 8, 16, 19, 32)))
	v.buffer = v.name
	return code
}

// element reads one element of some view.
func (g *generator) element(t typ) string {
	return f("kit.Get(%s, %s, %s)", g.derived(g.view(t, anyValues), 1, forReading), g.small(), g.offset())
}

// scalarFor makes a value that may be an element of a tile or view.
func (g *generator) scalarFor(t typ, exact bool) string {
	if exact {
		return g.exact(t, 2)
	}
	return g.value(t, 2)
}

func (g *generator) storeElement() string {
	if g.place == inThread {
		return g.storeOwnCell()
	}
	v := g.destination(g.elementType(), g.oneIn(2), usualArray)
	return f("kit.Put(%s, %s, %s, %s)\n", g.derived(v, 1, forWriting), g.scalarFor(v.typ, v.exact), g.small(), g.offset())
}

// cell makes statements that use an element as they would a variable, while others access its array.
func (g *generator) cell() string {
	v := g.destination(g.elementType(), anyValues, usualArray)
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
