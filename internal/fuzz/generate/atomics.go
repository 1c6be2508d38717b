package generate

import "strings"

func (g *generator) mode() string {
	return pick(g, "", "", ", tile.Relaxed", ", tile.System", ", tile.Relaxed|tile.System")
}

// commuting picks an update whose order does not matter, given exact values, and a type for it.
func (g *generator) commuting() (op string, t typ) {
	op, t = pick(g, "Add", "Add", "Max", "Min", "Or", "And", "Xor"), pick[typ](g, "int32", "uint32", "int", "uint64")
	if strings.Contains("Add Max Min", op) && g.oneIn(3) {
		t = pick[typ](g, "float32", "float64")
	}
	return op, t
}

func (g *generator) atomic() string {
	block := g.place == inBlock
	return g.choose(
		form{3, func() string {
			op, t := g.commuting()
			return g.update(op, t, g.counters(op, t))
		}},
		form{when(block, 2), func() string { return g.ownAtomic(g.output(pick(g, "int32", "int", f16, bf16), anyValues, usualArray)) }},
		form{when(block && g.threadWeight > 0, 4), g.tally},
		form{1, g.pause},
	)
}

// pause waits for the clock, whose value reaches no result.
func (g *generator) pause() string {
	return f("for start := tile.Now(); tile.Now()-start < %d; {\n}\n", pick(g, 0, 300, 2000))
}

func (g *generator) update(op string, t typ, array string) string {
	return f("tile.Atomic%s(%s.Ptr(%s, %s), %s%s)\n", op, array, g.index("8"), g.index("24"), g.exact(t, 2), g.mode())
}

// ownAtomic is made by block code on its own memory, so any update will do, and the old value is known.
func (g *generator) ownAtomic(v *variable) string {
	op, operands := "Add", ", "+g.scalarFor(v.typ, exactValues)
	if v.typ.isInteger() {
		op = pick(g, "Add", "Max", "Min", "Or", "And", "Xor", "Swap", "CAS", "CAS", "Load", "Load", "Store")
	}
	switch op {
	case "Load":
		operands = ""
	case "CAS":
		operands = f(", %s.At(0, 0) & %s", v.name, pick(g, "1", "^"+string(v.typ)+"(0)")) + operands
	}
	code := f("tile.Atomic%s(%s.Ptr(0, 0)%s%s)", op, v.name, operands, g.mode())
	if op != "Store" {
		code = "h = h*31 + " + digest(v.typ, code)
	}
	return f("if %s.Len() > 0 {\n%s\n}\n", v.name, code)
}

// tally has threads update a Shared array, which block code then reads.
func (g *generator) tally() string {
	op, t := g.commuting()
	name := g.name("tally")
	update := g.nested(func() string {
		g.function(inThread)
		g.bind(variable{name: "t.ID()", typ: "int"})
		return g.update(op, t, name)
	})
	code := f("%s := tile.Shared[%s](b, 8, 24)\nb.Threads(%d, func(t tile.Thread) {\n%s})\n", name, t, pick(g, 5, 32, 70), update)
	if t.isInteger() {
		code += g.optional(func() string { return g.ownAtomic(&variable{name: name, typ: t}) })
	}
	return code + f("h = h*31 + %s\n", digest(t, name+".Tiled(8, 32).Load(0, 0).Sum(0).Sum(1).Item()"))
}

// narrowAdd adds a tile of 16-bit floats to an array that all blocks share. A block makes it
// at most once, so that the sums stay exact. The tile's size and place decide the width of the vectors.
func (g *generator) narrowAdd() string {
	t, s := pick(g, f16, f16, bf16), shape{pick(g, 2, 4, 4, 8, 8, 16, 64), pick(g, 32, 64)}
	to := g.array("Add"+t.title(), t, func() string { return f("48, %d", pick(g, 64, 64, 80, 80, 67)) })
	return f("%s.Tiled(%v).AtomicAdd(%s, %s&1, 0)\n", to, s, g.load(g.input(t, usualArray).name, t, s, exactValues), g.small())
}
