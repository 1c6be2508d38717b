package generate

// shape picks a tile's shape, often one that is in use.
func (g *generator) shape() shape {
	if v := g.find(tileClass, func(v *variable) bool { return v.shape.size() <= 1024 }); v != nil && g.oneIn(2) {
		return v.shape
	}
	return shape{g.extent(1, 2, 4, 8, 8, 16, 16, 32), g.extent(1, 2, 4, 8, 16, 16, 32, 64)}
}

// indices makes two index tiles that broadcast to s, and lie mostly inside an array.
func (g *generator) indices(s shape) string {
	line := func(axis int) string {
		if g.oneIn(4) {
			return f("tile.Map(%s, func(i int) int { return i %% 19 })", g.tile("int", s, anyValues, 1))
		}
		arithmetic := pick(g, "i + %s", "(i + %s) %% 13", "(i - %s) / 4", "i%%4 + %s", "i*2 - %s", "%s - i", "i ^ %s")
		return f("tile.Map(tile.Iota(%d, %v), func(i int) int { return %s })", axis, s.with(1-axis, 1), f(arithmetic, g.offset()))
	}
	return line(0) + ", " + line(1)
}

// load makes a load of a tile from the view from.
func (g *generator) load(from string, t typ, s shape, exact bool) string {
	tiled := f("%s.Tiled(%v)", from, s) + g.pad(t, exact)
	return g.choose(
		form{3, text(tiled + ".Load(0, 0)")},
		form{3, func() string { return f("%s.Load(%s&1, %s%%2)", tiled, g.small(), g.small()) }},
		form{3, func() string { return f("%s.LoadAt(%s, %s)", tiled, g.small(), g.offset()) }},
	)
}

func (g *generator) pad(t typ, exact bool) string {
	return g.sometimes(4, func() string { return f(".Pad(%s)", g.scalarFor(t, exact)) })
}

// exactOps are the elementwise methods that give the same on all devices, and keep exact tiles exact.
func (g *generator) exactOps(t typ, exact bool) []string {
	switch {
	case t.isInteger():
		return []string{"Add", "Add", "Sub", "Mul", "Maximum", "Minimum"}
	case exact:
		return []string{"Maximum", "Minimum"}
	}
	return []string{"Add", "Add", "Sub", "Maximum", "Minimum"}
}

// tile makes a tile expression. If exact, its floats are small integers, and not -0.
func (g *generator) tile(t typ, s shape, exact bool, depth int) string {
	exact = exact && t.rounds()
	leaf := func() string {
		v := g.find(tileClass, func(v *variable) bool { return v.typ == t && v.shape == s && (v.exact || !exact) })
		other := g.find(tileClass, func(v *variable) bool { return v.typ.isNumber() && v.shape.size() == s.size() })
		return g.choose(
			form{when(v != nil, 20), func() string { return v.name }},
			form{when(other != nil && t.isNumber() && !exact, 8), func() string { return f("tile.As[%s](%s).Reshape(%v)", t, other.name, s) }},
			form{10, func() string { return g.load(g.derived(g.view(t, exact), 2, forReading), t, s, exact) }},
			form{1, func() string { return f("tile.Full(%s, %v)", g.scalarFor(t, exact), s) }},
			form{when(t.isNumber() && !exact, 2), func() string { return f("tile.As[%s](tile.Iota(%d, %v))", t, g.IntN(2), s) }},
		)
	}
	return g.node(leaf, func() string {
		if depth <= 0 || g.oneIn(6) {
			return leaf()
		}
		return g.choose(
			form{5, func() string { return g.elementwise(t, s, exact, depth-1) }},
			form{4, func() string { return g.rearranged(t, s, exact, depth-1) }},
			form{3, func() string { return g.alongAxis(t, s, exact, depth-1) }},
			form{when((t == "float32" || t == "int32") && !exact && s.size() <= 512, 1), func() string { return g.product(t, s, depth-1) }},
			form{when(t == "float32" && !exact && s.size() <= 512 && max(s[0], s[1]) <= 64, 1), func() string { return g.scaledProduct(s, depth-1) }},
			form{when(t.isNumber() && s[0]%2+s[1]%2 == 0, 1), func() string { return g.repacked(t, s, g.IntN(2), exact, depth-1) }},
		)
	})
}

// thinner is s, or a shape that broadcasts to it.
func (g *generator) thinner(s shape) shape {
	return pick(g, s, s, s.with(0, 1), s.with(1, 1))
}

// elementwise makes a tile by arithmetic, a Map or a Gather.
func (g *generator) elementwise(t typ, s shape, exact bool, depth int) string {
	x := func(s shape) string { return g.tile(t, s, exact, depth) }
	from, a, b := pick(g, t, t, "int32", "float32", "int"), g.name("e"), g.name("e")
	function := func(parameters string, names ...variable) string {
		return g.pureFunction(parameters, t, names, func() string {
			first := names[0]
			if t.isInteger() && first.typ.isNumber() && !g.oneIn(4) {
				return f("%s %s %s", convert(t, first.typ, first.name), pick(g, "+", "^", "-"), g.value(t, 2))
			}
			return g.scalarFor(t, exact)
		})
	}
	return g.choose(
		form{when(t.isNumber(), 8), func() string { return f("%s.%s(%s)", x(s), pick(g, g.exactOps(t, exact)...), x(g.thinner(s))) }},
		form{when(t.isInteger(), 1), func() string { return f("%s.Scale(%s)", x(s), g.value(t, 1)) }},
		form{when(t.rounds() && !exact, 2), func() string {
			return f("%s.%s(%s)", g.tile(t, s, exactValues, depth), pick(g, "Mul", "Div"), g.tile(t, g.thinner(s), exactValues, depth))
		}},
		form{when(t.isFloat() && !exact, 3), func() string { // exact, so it may fuse
			product := f("%s.Mul(%s)", g.tile(t, s, exactValues, 0), g.tile(t, s, exactValues, 0))
			return f(pick(g, "%s.Add(%s)", "%s.Sub(%s)", "%[2]s.Sub(%[1]s)"), product, x(s))
		}},
		form{when(t.isNumber() && !exact, 3), func() string {
			from := pick(g, "int32", "float32", "int", "uint8", "float64", f16, bf16)
			return f("tile.As[%s](%s)", t, g.tile(from, s, anyValues, depth))
		}},
		form{2, func() string {
			return f("tile.Where(%s, %s, %s)", g.tile("bool", g.thinner(s), anyValues, depth), x(s), x(g.thinner(s)))
		}},
		form{3, func() string {
			return f("tile.Map(%s, %s)", g.tile(from, s, anyValues, depth), function(f("%s %s", a, from), variable{name: a, typ: from}))
		}},
		form{2, func() string {
			return f("tile.Map2(%s, %s, %s)", x(g.thinner(s)), x(s), function(f("%s, %s %s", a, b, t), variable{name: a, typ: t}, variable{name: b, typ: t}))
		}},
		form{2, func() string {
			return f("tile.MapIndex(%s, %s)", x(s), function(f("%s %s, %s tile.Coord", a, t, b),
				variable{name: a, typ: t}, variable{name: b + "[0]", typ: "int"}, variable{name: b + "[1]", typ: "int"}))
		}},
		form{1, func() string { return g.masked(t, s, x(s)) }},
		form{when(g.odd, 2), func() string { return g.touchy(t, s, x(s)) }},
		form{2, func() string {
			return f("%s.Gather(%s, %s)", g.derived(g.view(t, exact), 1, forReading), g.scalarFor(t, exact), g.indices(s))
		}},
	)
}

// masked blanks the part of x beyond a line that moves with a variable, as causal attention does.
func (g *generator) masked(t typ, s shape, x string) string {
	step := g.small
	if len(g.loops) > 0 && g.loops[len(g.loops)-1].variable.small {
		step = text(g.loops[len(g.loops)-1].variable.name)
	}
	return f("tile.MapIndex(%[1]s, func(v %[2]s, at tile.Coord) (zero %[2]s) {\nif %[3]s*%[4]d+at[1]%[9]s %[5]s %[6]s*%[7]d%[8]s {\nreturn zero\n}\nreturn v\n})",
		x, t, step(), s[1], pick(g, ">", ">=", "<"), g.small(), pick(g, s[0], s[1], 23), pick(g, "+at[0]", "+at[0]", "", "-1"), pick(g, "", "", "-at[0]"))
}

// rearranged makes a tile from the elements of others.
func (g *generator) rearranged(t typ, s shape, exact bool, depth int) string {
	x := func(s shape) string { return g.tile(t, s, exact, depth) }
	axis := g.IntN(2)
	return g.choose(
		form{3, func() string { return x(s.turned()) + ".T()" }},
		form{2, func() string { return f("%s.Broadcast(%v)", x(s.with(axis, 1)), s) }},
		form{2, func() string {
			rows := g.divisor(s.size())
			return f("%s.Reshape(%v)", x(shape{rows, s.size() / rows}), s)
		}},
		form{when(s[axis] > 1, 2), func() string {
			first := s[axis] / 2
			if g.odd {
				first = pick(g, first, 1+g.IntN(s[axis]-1))
			}
			return f("%s.Concat(%d, %s)", x(s.with(axis, first)), axis, x(s.with(axis, s[axis]-first)))
		}},
		form{when(s.size() <= 512, 2), func() string {
			runs := max(2, g.extent(2, 4))
			whole := s.with(axis, s[axis]*runs+when(g.odd, pick(g, 0, g.IntN(s[axis]))))
			return f("%s.Extract(%d, %s, %d)", x(whole), axis, pick(g, text("1"), func() string { return g.index(f("%d", runs)) })(), s[axis])
		}},
		form{when(s[axis] > 1, 2), func() string {
			parts := g.divisor(s[axis])
			part := s.with(axis, s[axis]/parts)
			return f("%s.Reshape(%d, %d, %d).Permute(%s).Reshape(%v)", x(s), part[0], parts, part[1], pick(g, "1, 0, 2", "0, 2, 1", "2, 0, 1", "2, 1, 0"), s)
		}},
	)
}

// alongAxis makes a tile by a reduction, scan or sort.
func (g *generator) alongAxis(t typ, s shape, exact bool, depth int) string {
	axis := g.IntN(2)
	if s[1-axis] == 1 {
		axis = 1 - axis
	}
	long, reduced := s, f(".Broadcast(%v)", s)
	if s[axis] == 1 {
		long, reduced = s.with(axis, min(g.extent(2, 8, 32, 64), max(1, 2048/s.size()))), ""
	}
	key := func(name string) string {
		if t.rounds() {
			return convert("int8", t, name)
		}
		return digest(t, name) + "%5"
	}
	fold := f("func(l, r %[1]s) %[1]s { return %[2]s }", t, g.choose(
		form{2, text(f("kit.Pick(%s < %s, l, r)", key("l"), key("r")))},
		form{when(t.isInteger(), 3), text(pick(g, "l + r", "l ^ r", "l * r", "kit.Pick(r&1 == 0, l, r)"))},
		form{when(t.isFloat(), 1), text("max(l, r)")},
	))
	return g.choose(
		form{when(t.isNumber() && !exact, 4), func() string { return f("%s.Sum(%d)%s", g.tile(t, long, exactValues, depth), axis, reduced) }},
		form{when(t.isNumber(), 3), func() string {
			return f("%s.%s(%d)%s", g.tile(t, long, exact, depth), pick(g, "Max", "Min"), axis, reduced)
		}},
		form{when(t == "int", 6), func() string {
			return f("%s.%s(%d)%s", g.tile(pick(g, "int32", "float32", f16), long, anyValues, depth), pick(g, "ArgMax", "ArgMin"), axis, reduced)
		}},
		form{when(t.isNumber() && s.size() <= 2048, 3), func() string { return g.topK(t, s, axis, exact, depth) }},
		form{2, func() string { return f("%s.Reduce(%d, %s)%s", g.tile(t, long, exact, depth), axis, fold, reduced) }},
		form{when(s.size() <= 2048, 2), func() string { // along registers, lanes and warps
			whole := shape{g.extent(32), g.extent(32)}
			return f("%s.Reshape(%d).Reduce(0, %s).Broadcast(%v)", g.tile(t, whole, exact, 0), whole.size(), fold, s)
		}},
		form{when(s.size() <= 2048, 2), func() string { return f("%s.Scan(%d, %s)", g.tile(t, s, exact, depth), axis, fold) }},
		form{when(t == "int" && s.size() <= 2048, 4), func() string { return g.byKeys(s, axis) }},
		form{when(s.size() <= 2048, 2), func() string {
			return f("%s.Sort(%d, func(l, r %s) bool { return %s < %s })", g.tile(t, s, exact, depth), axis, t, key("l"), key("r"))
		}},
	)
}

// topK makes the values of a TopK or, for ints, perhaps its places.
func (g *generator) topK(t typ, s shape, axis int, exact bool, depth int) string {
	from, result := t, "values, _"
	if t == "int" && g.oneIn(2) {
		from, result, exact = pick(g, "int32", "float32", f16), "_, values", anyValues
	}
	x := g.tile(from, s.with(axis, s[axis]*min(g.extent(1, 2, 8, 32), 2048/s.size())), exact, depth)
	return f("func() tile.Tile[%s] { %s := %s.TopK(%d, %d); return values }()", t, result, x, axis, s[axis])
}
