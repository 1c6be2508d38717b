package generate

// rowProgram makes straight code that loads rows, reduces them and stores what it
// computes from both, as a softmax does. Long rows are cut into strips, and spread over a cluster.
func (g *generator) rowProgram() (code string) {
	t := pick(g, "float32", "float32", "int32", bf16, "int16")
	s := shape{1, g.rowLength}
	if g.rowLength < 1<<15 {
		s[0] = pick(g, 1, 2, 4)
	}
	declare := func(s shape, exact bool, value string) string {
		v, declaration := g.declare(variable{class: tileClass, typ: t, shape: s, exact: exact}, value)
		code += declaration
		return v.name
	}
	load := func() string {
		from := g.input(t, largeArray)
		if g.oneIn(4) {
			from = g.output(t, exactValues, largeArray)
		}
		return declare(s, exactValues, f("%s.Tiled(%v)%s.LoadAt(0, %s)", from.name, s, g.pad(t, exactValues), pick(g, text("0"), text("0"), g.offset)()))
	}
	x := load()
	for range 1 + g.IntN(2) {
		y := g.node(text(x), func() string {
			return g.choose(
				form{2, text(x)},
				form{1, load},
				form{1, func() string { return g.masked(t, s, x) }},
				form{1, text(f("%s.Maximum(tile.As[%s](tile.Map(tile.Iota(1, %v), func(i int) int { return i%%5 - 2 })))", x, t, s))},
			)
		})
		reduced := declare(s.with(1, 1), anyValues, f("%s.%s(1)", y, pick(g, "Sum", "Sum", "Max", "Min")))
		result := f("%s.%s(%s)", pick(g, x, y), pick(g, "Add", "Sub", "Minimum"), reduced)
		code += g.optional(func() string {
			return f("%s.Tiled(%v).StoreAt(%s, 0, %s)\n", g.output(t, anyValues, largeArray).name, s, result, pick(g, "0", "0", "8", "-3"))
		})
		code += g.sometimes(2, text(f("h = h*31 + %s\n", digest(t, reduced+".Max(0).Item()"))))
	}
	return code
}
