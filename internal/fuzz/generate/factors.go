package generate

import "math/bits"

const (
	loadedBound = 2
	mostFactor  = 1 << 10
)

// leastDepth is an extent along K that fills an instruction.
func leastDepth(t typ) int { return 16 + when(t.isFP8() || t.isInteger(), 16) }

func (p *productLoop) pickDepth(t typ) int {
	depth, least := pick(p.generator, p.depths[:]...), leastDepth(t)
	if p.anyExtents {
		return depth
	}
	return (depth + least - 1) / least * least
}

// within returns x, which is at most bound, wrapped if need be so that it is at most most.
func (p *productLoop) within(most int, x string, bound int) (string, int) {
	if small := min(most, pick(p.generator, 2, 3, 4)); bound > most {
		return f("kit.Small(%s, %d)", x, small), small
	}
	return x, bound
}

// known picks a tile that the loop has made, or nil.
func (p *productLoop) known(suits func(*variable) bool) *variable {
	return p.find(tileClass, func(v *variable) bool { return v.bound > 0 && v != p.peak && suits(v) })
}

// result defines a tile by so many products.
func (p *productLoop) result(s shape, products int) *variable {
	chained := when(p.oneIn(3), p.IntN(products))
	earlier := p.known(func(v *variable) bool { return v.typ == p.acc && v.shape == s && v.bound < p.limit })
	start, bound := p.start(s), loadedBound
	if again := p.oneIn(4); chained > 0 {
		earlier = p.result(s, chained)
	} else if !again {
		earlier = nil
	}
	if earlier != nil {
		start, bound = p.within(p.limit/8, earlier.name, earlier.bound)
	}
	factors, growth := p.factors(s, products-1-chained)
	return p.define(p.acc, s, bound+growth, f("tile.MMA(%s, %s)", factors, start))
}

// factors makes those of a product of shape s, out of so many other products. It returns their product's bound too.
func (p *productLoop) factors(s shape, products int) (string, int) {
	g := p.generator
	kind := pick(g, p.kinds[0], p.kinds[0], p.kinds[1])
	depth, onRight := p.pickDepth(kind.a), when(g.oneIn(4) && !g.streamlined, min(products, 1+g.IntN(2)))
	made := [2]int{products - onRight, onRight}
	var reused [2]*variable
	mostDepth := pick(g, 64, 64, 64, 128)
	for side := range 2 {
		v := p.known(func(v *variable) bool {
			along := v.shape[when(v.shape[0] == s[side], 1)] // K
			fits := v.shape[side] == s[side] || v.shape[1-side] == s[side] && !g.streamlined
			return fits && (along == depth || reused[0] == nil && leastDepth(kind.a) <= along && along <= mostDepth) &&
				(v.bound < p.limit || p.products > 2) && (side == 0 || v.typ == kind.b || !g.streamlined)
		})
		if g.IntN(5) < 3-side && v != nil && made[side] == 0 {
			reused[side], depth = v, v.shape[when(v.shape[0] == s[side], 1)]
		}
	}
	most := p.limit / 32 / depth
	a, ofA := p.factor(kind.a, shape{s[0], depth}, 0, most/loadedBound, reused[0], made[0])
	b, ofB := p.factor(kind.b, shape{depth, s[1]}, 1, most/ofA, reused[1], made[1])
	return a + ", " + b, ofA * ofB * depth
}

// factor makes the first or second of a product: from a tile if it has one, else from so many products, else from memory.
func (p *productLoop) factor(t typ, s shape, side, most int, from *variable, products int) (string, int) {
	most = min(max(most, loadedBound), mostFactor)
	if turned := p.IntN(4) < 1+when(s[0] < 64, 2); products > 0 && turned && s[1] >= 64 && !p.streamlined {
		from = p.result(s.turned(), products)
	} else if products > 0 {
		from = p.result(s, products)
	}
	if from == nil && (t == f16 || t == bf16) && s[1-side]%2 == 0 && most >= dequantizedBound && p.oneIn(12) {
		return p.define(t, s, dequantizedBound, p.dequantized(t, s, 1-side)).name, dequantizedBound
	} else if from == nil {
		return p.define(t, s, loadedBound, p.loaded(t, s, side)).name, loadedBound
	}
	turn := p.oneIn(3) && s[0] == s[1] && !p.streamlined || from.shape != s
	if from.typ != t || from.bound > most {
		from = p.computed(t, from, most)
	}
	if turn {
		return from.name + ".T()", from.bound
	}
	return from.name, from.bound
}

// computed defines a factor by arithmetic on a tile, as a softmax does.
func (p *productLoop) computed(t typ, from *variable, most int) *variable {
	g, s := p.generator, from.shape
	x, bound := p.within(mostFactor/2, convertTile(p.acc, from), from.bound)
	p.maybe(2, func() { x = p.define(p.acc, s, bound, g.masked(p.acc, s, x)).name })
	if g.odd {
		p.maybe(8, func() { x = p.define(p.acc, s, bound, g.touchy(p.acc, s, x)).name })
	}
	p.maybe(2, func() {
		other := p.known(func(v *variable) bool { return v.typ == p.acc && v.shape == s && v != from })
		x = g.choose(
			form{2, func() string {
				bound *= 2
				return f("%[1]s.Sub(%[1]s.Max(%d))", x, pick(g, 1, 1, 1, when(g.streamlined, 1)))
			}},
			form{when(p.peak != nil && s[0] == p.rows, 12), func() string {
				p.emit(f("%[1]s = %[1]s.Maximum(%s.Max(1))\n", p.peak.name, x))
				bound += p.peak.bound
				return f("%s.Sub(%s)", x, p.peak.name)
			}},
			form{2, func() string { bound += loadedBound; return f("%s.Add(%s)", x, p.aside(s)) }},
			form{when(other != nil, 3), func() string {
				bound *= 3
				return f("%[1]s.Mul(kit.Small(%s, 2)).Add(%[1]s)", x, other.name)
			}},
		)
	})
	x, bound = p.within(most, x, bound)
	return p.define(t, s, 1<<bits.Len(uint(bound-1)), f("tile.As[%s](%s)", t, x)) // it may round up
}

func convertTile(t typ, v *variable) string {
	if v.typ == t {
		return v.name
	}
	return f("tile.As[%s](%s)", t, v.name)
}

// counter makes an int that changes from trip to trip, and is about as small as their number.
func (p *productLoop) counter() string {
	if len(p.loops) == 0 {
		return "0"
	}
	i := p.loops[len(p.loops)-1].variable
	if !i.small {
		return f("(int(%s)&3)", i.name)
	}
	return i.name
}

// varying makes an int that differs between blocks, though mostly not between those that are to share loads.
func (p *productLoop) varying() string {
	if !p.oneIn(8) && p.paired {
		return "b.ID(1)"
	}
	return "block"
}

// declarePlace declares an int from 0 to 3 that comes from memory, mostly through a tile, as the expert of a block does.
func (p *productLoop) declarePlace() {
	g := p.generator
	from, at := g.input("int32", largeArray).name, pick(g, "0", "block", "b.ID(1)", p.counter(), p.counter())
	table := f("%s.Tiled(%v).LoadAt(%s, 0)", from, pick(g, shape{1, 8}, shape{1, g.extent(32)}, shape{1, g.extent(128)}, shape{g.extent(16), 128}), at)
	const add = "func(l, r int32) int32 { return l + r }"
	made := p.known(func(v *variable) bool { return v.typ == p.acc })
	value := g.choose(
		form{3, text(f("%s.Scan(1, %s).Max(1).Max(0).Item()", table, add))},
		form{2, text(f("%s.Reduce(1, %s).Min(0).Item()", table, add))},
		form{2, text(f("%s.Sum(0).ArgMax(1).Item()", table))},
		form{1, text(f("%s.Tiled(1, 1).Load(%s, 1).Item()", from, at))},
		form{2, text(f("kit.Get(%s, %s, 1)", from, at))},
		form{2, func() string { // that the block has just written
			to := p.own("int32", "block")
			p.emit(f("kit.Put(%s, int32(%s+1), 0, 0)\n", to, p.counter()))
			return f("kit.Get(%s, 0, 0)", to)
		}},
		form{1, func() string { return made.name + ".Max(0).Min(1).Item()" }},
	)
	_, code := g.declare(variable{typ: "int", small: true, place: true}, f("int(%s) & %d", value, pick(g, 1, 1, 3)))
	p.emit(code)
}

// aside loads what no product reads: a row, a column or a scalar that broadcasts to s, or a whole tile.
func (p *productLoop) aside(s shape) string {
	g, i, axis := p.generator, p.counter(), p.IntN(2)
	line, vector := s.with(axis, 1), func() string { return g.array("Vector"+p.acc.title(), p.acc, text("600")) }
	at := shape{}.with(axis, 1)
	return g.node(text(f("tile.Full[%s](1)", p.acc)), func() string {
		return g.choose(
			form{4, func() string { // contiguous or not, as the array lies
				return f("%s.Tiled(%v).Load(%s*%d, %[3]s*%[5]d)", g.input(p.acc, largeArray).name, line, i, at[0], at[1])
			}},
			form{3, func() string {
				return f("%s%s.Tiled(%d).LoadAt(%s*%d).Reshape(%v)", vector(), pick(g, "", "", "", ".Step(0, 2)"), line.size(), i, pick(g, 16, 32, 3), line)
			}},
			form{3, func() string { return f("tile.Full(%s.At(%s))", vector(), p.scaleIndex()) }},
			form{1, func() string { return f("tile.Full(kit.Get(%s, %s, block))", g.view(p.acc, exactValues).name, i) }},
			form{1, func() string { return f("%s.Tiled(%v).Load(0, %s&1)", g.input(p.acc, largeArray).name, s, i) }},
			form{1, func() string { return g.tile(p.acc, g.thinner(s), exactValues, 0) }},
		)
	})
}

// scaleIndex makes an index that is checked, and in a risky kernel is out of range on some trip of one block.
func (p *productLoop) scaleIndex() string {
	index := f("%s+%s", p.counter(), pick(p.generator, "20", "20+block", "20+b.ID(1)"))
	if trip := p.IntN(4); p.risky {
		p.risky = false
		return f("kit.Pick(%s && %s == %d, 600, %s)", p.alone(), p.counter(), trip, index)
	}
	return index
}

// loaded makes a first or second factor from memory. It mostly moves along K with the loop.
func (p *productLoop) loaded(t typ, s shape, side int) string {
	g := p.generator
	from, across := p.sources[t][pick(g, side, side, side, 1-side)], f("b.ID(%d)&1", side)
	var at [2]string
	at[side], at[1-side] = pick(g, "0", across, across), p.counter()+pick(g, "", "", "&1", "%3")
	if place := g.find(scalarClass, func(v *variable) bool { return v.place }); !g.oneIn(3) && place != nil {
		at[pick(g, side, side, 1-side)] = place.name
	} else if g.oneIn(8) && p.products > 1 {
		at[0], at[1] = at[1], at[0]
	}
	plain := f("%s.Tiled(%v).Load(%s, %s)", from.name, s, at[0], at[1])
	usual := when(g.tuned, 8*p.products) + when(g.streamlined, 40)
	return f("tile.As[%s](%s)", t, g.node(text(plain), func() string {
		return g.choose(
			form{8 + usual, text(plain)},
			form{8 + usual, text(f("%s.Tiled(%v).Load(%s, %s).T()", from.name, s.turned(), at[1], at[0]))},
			form{3, func() string {
				return f("%s.Tiled(%v)%s.LoadAt((%s)*%d+%s, (%s)*%d+%s)", from.name, s, g.pad(from.typ, exactValues), at[0], s[0], g.small(), at[1], s[1], g.offset())
			}},
			form{2, func() string { // as the halo of a convolution
				return f("%s.Tiled(%v).LoadAt((%s)*%d-%s, (%s)*%d-%d)", from.name, s, at[0], s[0], g.small(), at[1], s[1], pick(g, 0, 0, 8, 16))
			}},
			form{3, func() string { return p.gathered(from, s, at) }},
			form{2, func() string { return p.gathered(from, s.turned(), [2]string{at[1], at[0]}) + ".T()" }},
			form{when(s[0]%8 == 0, 4), func() string { return p.paged(from, s, at) }},
			form{when(s[1]%8 == 0, 3), func() string { return p.paged(from, s.turned(), [2]string{at[1], at[0]}) + ".T()" }},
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

// paged puts the tile at the given place together from runs of rows, which start where a table says.
func (p *productLoop) paged(from *variable, s shape, at [2]string) string {
	g, rows := p.generator, 8<<p.IntN(4)
	for s[0]%rows != 0 {
		rows /= 2
	}
	table := f("%s.Tiled(%d, 1).Load(%s, 0).Reshape(%[2]d, 1, 1)", g.input("int32", largeArray).name, s[0]/rows, at[0])
	starts := f("tile.Map(%s, func(i int32) int { return int(i %% %d) + %d })", table, pick(g, 9, 50, 200), pick(g, 0, 8, 50))
	pad := g.choose(form{5, text(f("tile.Convert[%s](0)", from.typ))}, form{1, func() string { return g.scalarFor(from.typ, exactValues) }})
	first := f("(%s)*%d%s", at[1], s[1], g.sometimes(5, func() string { return "+" + g.offset() }))
	return f("%s.Gather(%s, %s.Add(tile.Iota(0, %d, 1)), tile.Iota(0, %d).Add(tile.Full(%s))).Reshape(%v)", from.name, pad, starts, rows, s[1], first, s)
}
