package generate

// A loop is a for statement that is being generated.
type loop struct {
	label    string
	variable *variable
	labelled bool
}

// loop makes a loop of a few trips, in any of Go's forms. Its variable is in scope for body.
func (g *generator) loop(body func() string) string {
	l := &loop{label: g.name("loop")}
	i := variable{name: g.name("i"), typ: "int", small: true, declared: true}
	step := pick(g, 1, 1, 2, 3, 4, 8)
	var before, first string // statements before the loop, and at the start of its body
	header := g.choose(
		form{5, func() string { return f("%s := range %s", i.name, g.small()) }},
		form{2, func() string { return f("%s := range %d", i.name, 1+g.IntN(4)) }},
		form{5, func() string {
			return f("%[1]s := %[2]s; %[1]s %[3]s %[4]s+%[5]d; %[1]s += %[5]d", i.name, g.small(), pick(g, "<", "<="), g.small(), step)
		}},
		form{3, func() string {
			return f("%[1]s := %[2]s; %[1]s %[3]s %[4]s-%[5]d; %[1]s -= %[5]d", i.name, g.small(), pick(g, ">", ">="), g.small(), step)
		}},
		form{1, func() string {
			return f("%[1]s := %[2]s; %[1]s < 9; %[1]s += %[3]s + 1", i.name, g.small(), g.smallParameter())
		}},
		form{1, func() string { return f("%[1]s := 1; %[1]s < %[2]s+6; %[1]s *= 2", i.name, g.small()) }},
		form{2, func() string { // across the end of 32 bits
			i.small = false
			base := pick(g, 1<<31-4, -1<<31-4, 1<<32-4)
			return f("%[1]s := %[2]s + %[3]d; %[1]s < %[4]d; %[1]s += %[5]d", i.name, g.small(), base, base+8, step)
		}},
		form{2, func() string { // around the end of its type
			i.typ, i.small = pick[typ](g, "int8", "uint8", "int16", "int32", "uint32"), false
			top := uint64(1)<<(i.typ.bits()-when(i.typ.isSigned(), 1)) - 1
			start := f("(%s(%s) + %d)", i.typ, g.smallParameter(), top-7)
			return f("%[1]s := %[2]s; %[1]s != %[2]s+%[3]d; %[1]s += %[4]d", i.name, start, step*(1+g.IntN(5)), step)
		}},
		form{2, func() string {
			next := g.name("next")
			before, first = f("%s := %s\n", next, g.small()), f("%s := %s\n%[2]s += %d\n", i.name, next, step)
			if g.oneIn(2) {
				return f("%s < %s+3", next, g.small())
			}
			first += f("if %s > %s {\nbreak\n}\n", i.name, g.small())
			return ""
		}},
		form{2, func() string { return f("%s := range kit.Steps(%s, %s+2, %d)", i.name, g.small(), g.small(), step) }},
		form{1, func() string { i.small = false; return f("_, %s := range %s", i.name, g.list()) }},
		form{1, func() string {
			i.typ, i.small = "int32", false
			return f("_, %s := range %s", i.name, g.value(quad, 0))
		}},
	)
	code := g.nested(func() string {
		g.loops = append(g.loops, l)
		l.variable = g.bind(i)
		return body()
	})
	if l.labelled {
		before += l.label + ":\n"
	}
	return f("%sfor %s {\n%s%s}\n", before, header, first, code)
}

// jump makes a conditional break or continue, of any loop around it.
func (g *generator) jump() string {
	jump := pick(g, "break", "continue", "continue")
	if l := pick(g, g.loops...); g.oneIn(2) && l.label != "" {
		l.labelled = true
		jump += " " + l.label
	}
	return f("if %s {\n%s\n}\n", pick(g, g.rarely, func() string { return g.value("bool", 1) })(), jump)
}
