package generate

// threadCode makes a call of Threads. Its body is a row of phases with barriers
// between. In each, the threads write one buffer and read the others.
func (g *generator) threadCode() string {
	n := pick(g, 1, 7, 32, 32, 40, 64, 64, 100, 160)
	count, together := f("%d", n), !g.oneIn(3)
	if !together && g.oneIn(2) {
		count = f("%s*%d + 3", g.smallParameter(), n/4)
	}
	trips, leaves := f("%s & 3", g.small()), g.oneIn(2)
	finish := f("*%s.Ptr(block, t.ID()) += h\n", g.threadSums())
	body := g.nested(func() string {
		g.function(inThread)
		g.depth++
		if leaves {
			g.leave = text(finish + "return\n")
		}
		first := len(g.vars)
		g.bind(variable{name: "t.ID()", typ: "int"})
		g.bind(variable{name: pick(g, "t.Lane()", "t.Count()", "t.ID()"), typ: "int"})
		g.bind(variable{name: pick(g, "t.Warp()", "(t.ID() % 8)", "(t.Lane() / 4)"), typ: "int", small: true})
		g.bind(variable{name: "(t.ID() & 3)", typ: "int", small: true})
		if !together {
			return g.phase() + g.observeFrom(first+4)
		}
		code := g.optional(g.declareScalar)
		meet := func() string { return "t.Sync()\n" + g.optional(func() string { return g.warpFunction(n) }) }
		for range 1 + g.IntN(2) {
			code += g.optional(func() string {
				if g.oneIn(3) {
					return f("for range %s {\n%s}\n", trips, g.nested(func() string { return "t.Sync()\n" + g.phase() + meet() }))
				}
				return "t.Sync()\n" + g.phase() + meet()
			})
		}
		return code + g.observeFrom(first+4)
	})
	return f("b.Threads(%s, func(t tile.Thread) {\nh := 0\n%s%s})\n", count, body, finish)
}

// threadSums has a checksum for each thread of each block.
func (g *generator) threadSums() string {
	return g.argument("ThreadSums", variable{}, func(bool) string {
		g.field("ThreadSums", "tile.Array[int]", f("kit.Random[int](m, 0, %d, 256)", g.blocks))
		return "k.ThreadSums"
	}).name
}

// phase makes code in which the threads write one view, each its own cell.
func (g *generator) phase() string {
	return g.nested(func() string {
		target := *g.destination(g.elementType(), g.oneIn(2), usualArray)
		if shared := g.find(viewClass, func(v *variable) bool { return v.mutable }); shared != nil && g.oneIn(2) {
			target = *shared
		}
		target.shape[1] = pick(g, 4, 8, 16)
		g.target = &target
		return f("{\n%s%s}\n", g.block(3), g.optional(g.storeOwnCell))
	})
}

// storeOwnCell writes the thread's cell of the current target.
func (g *generator) storeOwnCell() string {
	v := g.target
	cell := f("t.ID()/%[1]d, t.ID()%%%[1]d", v.shape[1])
	value := g.scalarFor(v.typ, v.exact)
	if v.typ.isInteger() && g.oneIn(2) {
		value += f(" + kit.Get(%s, %s)", v.name, cell)
	}
	return f("kit.Put(%s, %s, %s)\n", v.name, value, cell)
}

// warpFunction stands between two phases of n threads, where nothing is written.
func (g *generator) warpFunction(n int) string {
	declare := func(t typ, value string) string {
		_, code := g.declare(variable{typ: t, mutable: true}, value)
		return code
	}
	return g.choose(
		form{1, text("t.SyncWarp()\n")},
		form{2, func() string { return declare("uint32", f("t.Ballot(%s)", g.value("bool", 1))) }},
		form{when(g.leave == nil, 5), func() string {
			t := pick(g, scalars...)
			return declare(t, f("tile.Shuffle(t, %s, %s)", g.value(t, 1), g.index(f("min(32, %d-32*t.Warp())", n))))
		}},
	)
}
