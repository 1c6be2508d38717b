package generate

import "cmp"

// trip adds the body of a loop: steps, with the loop's products dealt out among them.
func (p *productLoop) trip() {
	p.depth = 2
	rarely := 8 + when(p.paired, 12) // these may part neighbours
	p.maybe(rarely, p.declarePlace)
	p.maybe(rarely, p.wayOut)
	p.maybe(rarely, func() { // as in block-sparse attention
		if !p.loops[len(p.loops)-1].testsLast {
			p.emit(f("if %s {\ncontinue\n}\n", p.onSomeTrips()))
		}
	})
	p.maybe(4, func() { // for a later step to use
		if p.products > 2 {
			p.result(p.resultShape(), 1)
		}
	})
	for left := p.products; left > 0; {
		products := 1 + when(!p.direct, p.IntN(min(left, 3)))
		left -= products
		p.maybe(p.calm, p.interlude)
		p.maybe(1, func() { p.step(products) })
		if left > 0 {
			p.maybe(6, p.wayOut)
		}
	}
	p.maybe(2, func() {
		if p.risky { // the first of two checks may fail
			vector := p.array("Vector"+p.acc.title(), p.acc, text("600"))
			p.emit(f("h += int(%[1]s.At(%[2]s) + %[1]s.At(%[3]s))\n", vector, p.scaleIndex(), p.scaleIndex()))
		}
	})
	p.maybe(2, func() {
		if v := p.carried; v != nil {
			x, _ := p.factor(v.typ, v.shape, 0, v.bound, p.known(func(w *variable) bool { return w.shape == v.shape && w != v }), 0)
			p.emit(f("%s = %s\n", v.name, x))
		}
	})
	p.maybe(5, p.swapSums)
	p.maybe(p.calm, p.interlude)
	p.maybe(1, p.storeToSource)
}

// step adds so many products, the last of which goes to a sum or to memory.
func (p *productLoop) step(products int) {
	g := p.generator
	sum := pick(g, p.sums...)
	p.emit(g.choose(
		form{when(g.direct, 1000), func() string { return p.directStep(sum) }},
		form{12, func() string {
			factors, growth := p.factors(sum.shape, products-1)
			p.maybe(p.calm, p.interlude)
			return f("%s = tile.MMA(%s, %s)\n", sum.name, factors, p.rescaled(sum, growth))
		}},
		form{3, func() string { // as in attention that rescales its sums only when it must
			factors, growth := p.factors(sum.shape, products-1)
			x := p.rescaled(sum, growth+loadedBound)
			if x != sum.name {
				p.emit(f("%s = %s\n", sum.name, x))
			}
			return f("if %[2]s {\n%[1]s = %[1]s.Sub(%[3]s)\n}\n%[1]s = tile.MMA(%[4]s, %[1]s)\n", sum.name, p.onSomeTrips(), p.aside(sum.shape), factors)
		}},
		form{3 + when(p.scales, 100), func() string {
			part := p.result(sum.shape, products)
			p.maybe(p.calm, p.interlude)
			x, bound := p.within(p.limit/16, part.name, part.bound)
			for range g.IntN(3) {
				p.maybe(1, func() { x, bound = f("%s.Mul(%s)", x, p.aside(sum.shape)), bound*loadedBound })
			}
			return f("%s = %s.Add(%s)\n", sum.name, p.rescaled(sum, bound), x)
		}},
		form{when(p.products > 1, 3), func() string { p.addToMemory(p.result(p.resultShape(), products)); return "" }},
		form{when(p.products > 1, 1), func() string { return p.storeToMemory(p.result(p.resultShape(), products)) }},
		form{when(g.depth < 3, 1), func() string {
			branch := func() string { return p.block(func() { g.depth = 3; p.step(products) }) }
			return f("if %s {\n%s}%s\n", p.onSomeTrips(), branch(), g.sometimes(2, func() string { return f(" else {\n%s}", branch()) }))
		}},
	))
}

// rescaled makes what a sum is when so much more is added to it.
func (p *productLoop) rescaled(sum *variable, growth int) string {
	g := p.generator
	x := sum.name + g.sometimes(4+when(g.direct, 12), func() string {
		growth += loadedBound
		return g.choose(
			form{2, func() string { return f(".%s(%s)", pick(g, "Add", "Sub", "Maximum"), p.aside(sum.shape)) }},
			form{1, func() string { return f(".Mul(kit.Signs(%s)).Add(%s)", p.aside(sum.shape), p.aside(sum.shape)) }},
			form{when(p.peak != nil && sum.shape[0] == p.rows, 4), func() string { return f(".Sub(kit.Small(%s, %d))", p.peak.name, loadedBound) }},
		)
	})
	if growth*p.trips > p.room {
		return f("kit.Small(%s, 4)", x)
	}
	p.room -= growth * p.trips
	return x
}

// swapSums passes sums from one variable to another.
func (p *productLoop) swapSums() {
	x := pick(p.generator, p.sums...)
	y := p.known(func(v *variable) bool { return v.bound == p.limit && v.shape == x.shape && v != x })
	if y != nil {
		p.emit(f(pick(p.generator, "%[1]s, %[2]s = %[2]s, %[1]s\n", "%[1]s, %[2]s = %[2]s, %[1]s\n", "%s = %s\n"), x.name, y.name))
	}
}

// interlude adds what may stand between any two statements of a trip.
func (p *productLoop) interlude() {
	g, first := p.generator, len(p.vars)
	made := p.known(func(v *variable) bool { return v.typ == p.acc })
	do := func(add func()) func() string { return func() string { add(); return "" } }
	p.emit(g.choose(
		form{6, func() string { return g.statement() + g.observeFrom(first) }},
		form{when(len(g.loops) > 0, 5), do(p.wayOut)},
		form{when(g.risky, 6), g.risk},
		form{when(g.risky, 3), func() string { // in each element alike
			at := f("%s.At(%s)", g.array("Vector"+p.acc.title(), p.acc, text("600")), p.scaleIndex())
			return p.storeToMemory(p.define(p.acc, made.shape, 0, f("tile.Map(%s, func(v %s) %[2]s { return v + %s })", made.name, p.acc, at)))
		}},
		form{2, text(f("h = h*31 + %s\n", digest(p.acc, made.name+".Max(0).Min(1).Item()")))},
		form{1, func() string { return p.storeToMemory(made) }},
		form{1, do(func() { p.addToMemory(made) })},
		form{1, do(p.declarePlace)},
		form{1, do(p.swapSums)},
	))
}

// onSomeTrips makes a condition on the counter, the block, memory or a product.
func (p *productLoop) onSomeTrips() string {
	g, i := p.generator, p.counter()
	made := p.known(func(v *variable) bool { return v.typ == p.acc })
	return g.choose(
		form{3, func() string { return f("%s == %s", i, g.smallParameter()) }},
		form{2, text(f("%s == kit.Same(%d)", i, g.IntN(4)))},
		form{3, text(f("(%s+%s)%%3 == %d", i, p.varying(), g.IntN(3)))},
		form{1, func() string { return f("kit.Get(%s, %s, 0)&3 == 1", g.input("int32", largeArray).name, i) }},
		form{2, text(f("int(%s.Max(1).Min(0).Item())&3 == 1", made.name))},
		form{2, func() string { // whether any of a tile, or all, passes a test
			test := f(pick(g, "int(v)&255 == %d", "int(v)&255 != %d"), g.IntN(256))
			return f("tile.Map(%s, func(v %s) bool { return %s }).Reshape(%d).Reduce(0, func(l, r bool) bool { return l %s r }).Item()",
				made.name, p.acc, test, made.shape.size(), pick(g, "||", "&&"))
		}},
		form{1, g.rarely},
	)
}

// wayOut adds a break, continue or return, perhaps after some last work.
func (p *productLoop) wayOut() {
	g := p.generator
	p.emit(f("if %s {\n%s%s}\n", p.onSomeTrips(), p.block(func() {
		g.depth = 3
		p.maybe(5, func() { p.step(1) })
		p.maybe(2, func() { p.emit(p.storeToMemory(p.known(func(*variable) bool { return true }))) })
	}), pick(g, g.jumpOut, g.jumpOut, g.leave)()))
}

func (p *productLoop) storeToMemory(v *variable) string {
	g := p.generator
	t := pick(g, p.acc, p.acc, bf16, f16)
	if g.oneIn(4) {
		return g.store(t, v.shape, anyValues, convertTile(t, v))
	} else if g.oneIn(2) { // on by a whole tile, or not quite
		rows := v.shape[0]
		return f("%s.Tiled(%v).StoreAt(%s, %s*%d, 0)\n", g.separate(t, "block"), v.shape, convertTile(t, v), p.counter(), pick(g, rows, rows, rows+8, rows-1, rows/2))
	}
	to := p.own(t, "block")
	return f("%s.Tiled(%v).Store(%s, 0, %s%%4)\n", to, v.shape, convertTile(t, v), p.counter()) + g.sometimes(2, func() string {
		return f("%s.Tiled(8, 8).Store(tile.Zeros[%s](8, 8), 0, 0)\n", to, t) // it waits for nothing, and yet must come second
	})
}

// addToMemory adds a tile to a matrix of the block, or of all blocks. The totals stay exact in any order.
func (p *productLoop) addToMemory(v *variable) {
	g := p.generator
	t, owner := pick(g, p.acc, p.acc, "float32", f16, bf16, "int32", "int"), pick(g, "block", "0")
	exactTo := map[typ]int{f16: 1 << 11, bf16: 1 << 8}[t]
	most := (cmp.Or(exactTo, 1<<24) - loadedBound) / p.trips / max(1, when(owner != "block", g.blocks))
	if most < 1 {
		t, most = "int32", p.limit
	}
	x := v.name
	if t.rounds() && (v.bound > most || p.acc.isInteger()) {
		x = f("kit.Small(%s, %d)", x, min(most, 100))
	}
	to := &variable{typ: t, large: true}
	if t.isInteger() && g.oneIn(4) { // among other accesses
		to, owner = g.output(t, anyValues, largeArray), "block"
	} else {
		to.name = p.own(t, owner)
	}
	at := pick(g, "0, 0", "0, "+p.counter(), "0, "+p.counter()+"&1", p.counter()+"&1, 0")
	p.emit(f("%s.Tiled(%v).AtomicAdd(tile.As[%s](%s), %s)\n", g.derived(to, pick(g, 0, 1), forWriting), v.shape, t, x, at))
	p.maybe(5, func() {
		if owner == "block" {
			p.after += f("h = h*31 + %s\n", digest(t, f("kit.Get(%s, 1, 2)", to.name)))
		}
	})
}

// storeToSource changes what a later trip may load.
func (p *productLoop) storeToSource() {
	g, s := p.generator, shape{16, 32}
	for _, to := range p.sources[p.kinds[0].a] {
		if to.mutable {
			p.emit(f("%s.Tiled(%v).StoreAt(%s, %s, %s*16)\n", to.name, s, g.load(g.input(to.typ, largeArray).name, to.typ, s, exactValues), g.small(), g.small()))
		}
	}
}
