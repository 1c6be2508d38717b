package generate

import "slices"

// operands are the element types of a product.
type operands struct{ a, b, acc typ }

var productTypes = []operands{
	{bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {bf16, bf16, "float32"}, {f16, f16, "float32"}, {f16, f16, "float32"},
	{tf32, tf32, "float32"}, {tf32, tf32, "float32"}, {tf32, tf32, "float32"}, {tf32, tf32, "float32"}, {tf32, tf32, "float32"},
	{e4m3, e4m3, "float32"}, {e5m2, e4m3, "float32"}, {e4m3, e5m2, "float32"}, {"int8", "int8", "int32"}, {"uint8", "int8", "int32"}, {"uint8", "uint8", "int32"},
	{"float64", "float64", "float64"},
}

// product makes one MMA of any shape, from any exact operands.
func (g *generator) product(t typ, s shape, depth int) string {
	in, k := pick(g, f16, bf16, "float32"), g.extent(1, 4, 16, 16, 32)
	if t == "int32" {
		in = pick[typ](g, "uint8", "int32")
	}
	if batch := pick(g, 1, 2, 3, 4, 8); s[0]%batch == 0 && g.oneIn(2) { // the rows are a batch, whose second factors may be one
		own, m := pick(g, 1, batch, batch), s[0]/batch
		return f("tile.MMA(%s.Reshape(%d, %d, %d), %s.Reshape(%d, %d, %d), %s.Reshape(%d, %d, %d)).Reshape(%v)",
			g.tile(in, shape{s[0], k}, exactValues, depth), batch, m, k, g.tile(in, shape{own * k, s[1]}, exactValues, depth), own, k, s[1],
			g.tile(t, s, exactValues, 0), batch, m, s[1], s)
	}
	return f("tile.MMA(%s, %s, %s)", g.tile(in, shape{s[0], k}, exactValues, depth), g.tile(in, shape{k, s[1]}, exactValues, depth), g.tile(t, s, exactValues, 0))
}

// A productLoop is code that feeds tensor cores from memory: loops (here) whose trips (trips.go)
// hold up to five products, of factors that are loaded or computed from other products (factors.go).
//
// Its floats are integers, and never -0. Each tile has a bound, and is wrapped into a smaller range
// where a sum might otherwise grow past what the tensor cores hold exactly.
type productLoop struct {
	*generator
	kinds   [2]operands // the usual and the rare; their sums are of one type
	acc     typ
	limit   int // on all values
	room    int // by how much the sums may yet grow
	rows    int
	depths  [2]int // along K
	sources map[typ][2]*variable

	sums    []*variable
	peak    *variable // a running maximum of each row
	carried *variable // a factor that one trip leaves for the next

	anyExtents  bool // not only those that tensor cores take as they are
	scales      bool // each trip's product starts afresh, as where each block of K has a scale
	blockScaled bool // those of a direct loop have block scales
	products    int  // in a trip
	trips       int  // the most that the loops around make
	calm        int  // the odds against something else between two statements

	code          string // of the block in hand
	before, after string // all other statements
}

// productLoop makes such code, with the stores of its sums.
func (g *generator) productLoop() string {
	p := &productLoop{generator: g, products: pick(g, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5), trips: 1, calm: pick(g, 4, 10, 30+when(g.tuned, 70))}
	if p.scales = g.tuned && g.oneIn(4); p.scales {
		p.products = pick(g, 1, 1, 1, 1, 1, 2)
	}
	p.pickTypes()
	p.anyExtents = g.odd && g.oneIn(2+when(g.tuned, 3))
	p.rows, p.depths = p.side(16, 16, 32, 64, 64, 128), [2]int{p.side(16, 16, 32, 32), p.side(16, 16, 32, 64)}
	if g.tuned {
		p.rows = p.side(64, 64, 64, 128)
	}
	if g.streamlined {
		p.rows, p.calm = p.side(64, 64, 128, 128, 128, 128), pick(g, 10, 100)
	}
	if g.odd && g.tuned && g.oneIn(3) {
		p.rows = 192
	}
	if g.direct {
		p.rows, p.products, p.calm = pick(g, 128, 128, 128, 128, 256), pick(g, 1, 1, 1, 2), pick(g, 10, 100)
		p.blockScaled = p.acc == "float32" && g.oneIn(3)
	}
	code := p.block(func() {
		p.declareSources()
		p.declareState()
		p.maybe(5+when(g.streamlined, 5), p.declarePlace)
		p.maybe(1, p.loop)
		p.maybe(6, func() {
			p.maybe(2, func() { p.step(1) })
			p.loop()
		})
		for _, sum := range p.sums {
			p.storeSum(sum)
		}
		if v := p.peak; v != nil {
			p.emit(g.optional(func() string { return g.store(v.typ, v.shape, anyValues, v.name) }))
		}
	})
	return p.before + code + p.after
}

// own is the owner's matrix in an array that no other statement uses. It is mostly taken
// before the loops, since a check that comes after a store ends what can be pipelined.
func (p *productLoop) own(t typ, owner string) string {
	view, name := p.separate(t, owner), p.name("own")
	if p.oneIn(5) {
		return view
	}
	p.before += f("%s := %s\n", name, view)
	return name
}

// block returns the statements that body adds to p.code, in a scope of their own.
func (p *productLoop) block(body func()) string {
	defer func(outer string) { p.code = outer }(p.code)
	p.code = ""
	return p.nested(func() string { body(); return p.code })
}

// maybe is a node that runs add once in odds times.
func (p *productLoop) maybe(odds int, add func()) {
	p.sometimes(odds, func() string { add(); return "" })
}

// emit adds a statement. Since it is an argument, those that it needs have been added by then.
func (p *productLoop) emit(code string) { p.code += code }

// define declares a tile that is at most bound.
func (p *productLoop) define(t typ, s shape, bound int, value string) *variable {
	v, code := p.declare(variable{class: tileClass, typ: t, shape: s, bound: bound}, value)
	p.emit(code)
	return v
}

func (p *productLoop) pickTypes() {
	onlyHalves := p.streamlined && !p.oneIn(4)
	types := slices.DeleteFunc(slices.Clone(productTypes), func(o operands) bool { return onlyHalves && o.a != bf16 && o.a != f16 })
	usual := pick(p.generator, types...)
	rare := pick(p.generator, slices.DeleteFunc(types, func(o operands) bool { return o.acc != usual.acc })...)
	p.kinds, p.acc = [2]operands{usual, pick(p.generator, usual, usual, rare)}, usual.acc
	if p.limit = 1 << 23; p.kinds[0].a.isFP8() || p.kinds[1].a.isFP8() { // such products keep only 14 bits
		p.limit = 1 << 13
	}
	p.room = p.limit / 2 // the rest is for a sum that was wrapped, and has just been added to
}

// declareSources declares two views for each type of factor.
func (p *productLoop) declareSources() {
	g := p.generator
	source := func(t typ) *variable {
		if t.isNarrow() && g.IntN(8) < when(!g.streamlined, 1)+when(t == tf32, 4) { // the loop converts it
			t = pick(g, "float32", "float32", "float32", "float32", e4m3)
		}
		from := *g.input(t, largeArray)
		if g.oneIn(12 + when(g.streamlined, 24)) {
			from = *g.output(t, exactValues, largeArray)
		}
		v, declaration := g.declare(from, g.derived(&from, pick(g, 0, 0, when(!g.streamlined, 1), when(!g.tuned, 2)), from.mutable))
		p.emit(declaration)
		return v
	}
	p.sources = map[typ][2]*variable{}
	for _, t := range []typ{p.kinds[0].a, p.kinds[0].b, p.kinds[1].a, p.kinds[1].b} {
		if p.sources[t][0] == nil {
			p.sources[t] = [2]*variable{source(t), source(t)}
		}
	}
}

// declareState declares what the trips share.
func (p *productLoop) declareState() {
	g := p.generator
	s := shape{p.rows, p.side(8, 8, 16, 16, 32, 32, 32, 64, 64)}
	if p.products == 1 && g.oneIn(4) { // the time to compile grows with the elements of a thread
		s[1] = min(p.side(8, 64, 64, 128, 128, 128, 256), 264)
	}
	if g.direct {
		s[1] = pick(g, 32, 32, 32, 64, 64, 96, 128, 24)
	}
	for range 1 + g.IntN(min(p.products, 3)) {
		p.sums = append(p.sums, p.define(p.acc, s, p.limit, p.start(s)))
		s = pick(g, s, s, p.resultShape())
	}
	first := func() *variable {
		s := shape{p.rows, p.pickDepth(p.kinds[0].a)}
		return p.define(p.kinds[0].a, s, loadedBound, p.loaded(p.kinds[0].a, s, 0))
	}
	if p.products > 1 {
		p.maybe(2, func() { first() }) // as the queries of attention
		p.maybe(3, func() { p.peak = p.define(p.acc, shape{p.rows, 1}, mostFactor/2, p.start(shape{p.rows, 1})) })
	}
	p.maybe(8, func() { p.carried = first() })
}

// start makes the first value of some sums.
func (p *productLoop) start(s shape) string {
	zeros := text(f("tile.Zeros[%s](%v)", p.acc, s))
	return p.node(zeros, func() string {
		return p.choose(form{4 + when(p.direct, 8), zeros}, form{1, func() string { return p.tile(p.acc, s, exactValues, 0) }})
	})
}

func (p *productLoop) resultShape() shape {
	return shape{pick(p.generator, p.rows, p.rows, min(p.rows, 64+when(p.streamlined, 64))), p.side(pick(p.generator, 8, 16, 16), 16, 16, 32, 32, 64)}
}

func (p *productLoop) storeSum(sum *variable) {
	g := p.generator
	t := pick(g, p.acc, p.acc, bf16, f16)
	result := f("tile.As[%s](%s%s)", t, sum.name, g.sometimes(4, func() string {
		return f(".%s(%s.%s(%d))", pick(g, "Add", "Sub"), sum.name, pick(g, "Max", "Min"), g.IntN(2))
	}))
	p.emit(g.optional(func() string {
		if len(p.sums) > 1 && !g.oneIn(4) { // no other store covers it
			return f("%s.Tiled(%v).Store(%s, 0, 0)\n", g.separate(t, "block"), sum.shape, result)
		}
		return g.store(t, sum.shape, anyValues, result)
	}))
	p.maybe(6, func() { p.emit(f("%s.Tiled(%v).Store(%s, 0, 0)\n", g.deepOutput(t), sum.shape, result)) })
	p.maybe(12, func() { p.addToMemory(sum) })
}

// loop adds a loop of trips, or one around such a loop.
func (p *productLoop) loop() {
	g := p.generator
	defer func(outer int) { p.trips = outer }(p.trips)
	body := func(trips int, add func()) func() string {
		return func() string { p.trips *= trips; return p.block(add) }
	}
	switch outermost := len(g.loops) == 0; {
	case outermost && g.oneIn(4+when(g.tuned, 6)):
		p.emit(g.loop(body(mostTrips, p.trip)))
	case outermost && g.oneIn(8):
		p.emit(g.loopOf(pick(g, "2", "3", g.smallParameter()+"%3"), body(3, func() {
			p.maybe(2, func() { p.step(1) })
			p.maybe(1, p.loop)
			p.maybe(2, func() { p.step(1) })
		})))
	case outermost && p.products*p.rows*g.blocks <= 256 && g.oneIn(10):
		count := g.scalarField("Hundreds", "int", func() string { return f("%d", 250+g.IntN(20)) }) // so that the roles poll
		p.emit(g.loopOf(count, body(270, func() { g.loops[0].variable.small = false; p.trip() })))
	default:
		place := g.find(scalarClass, func(v *variable) bool { return v.place })
		p.emit(g.loopOf(g.choose(
			form{5 + when(g.streamlined, 10), text(f("tile.CeilDiv(%s.Dim(1), %d)", p.sources[p.kinds[0].a][0].name, pick(g, 32, 32, 64)))},
			form{2 - when(g.paired, 1), g.smallParameter},
			form{2, func() string { return g.smallParameter() + "&7" }}, // too few trips to poll
			form{2, text(pick(g, "1", "2", "3", "3", "5"))},
			form{2, text(p.varying() + "%4 + " + pick(g, "0", "1"))},
			form{when(place != nil, 3), func() string { return place.name + " + 1" }},
		), body(8, p.trip)))
	}
}
