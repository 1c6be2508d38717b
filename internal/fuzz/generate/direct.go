package generate

// A direct loop multiplies tiles as they are loaded, into sums of 128 rows that little else touches. On a target with
// tensor memory such products run ahead of the threads, on pairs of CTAs, and take block scales as they are.

// directStep adds a product of loaded factors to a sum, or to zeros that are then added to it.
func (p *productLoop) directStep(sum *variable) string {
	s, kind, depth := sum.shape, p.kinds[0], p.pickDepth(p.kinds[0].a)
	var call string
	growth := loadedBound * loadedBound * depth
	if p.blockScaled {
		call, growth = p.scaledCall(s)
	} else {
		call = f("tile.MMA(%s, %s", p.loaded(kind.a, shape{s[0], depth}, 0), p.loaded(kind.b, shape{depth, s[1]}, 1))
	}
	if p.scales {
		part := p.define(p.acc, s, growth, f("%s, tile.Zeros[%s](%v))", call, p.acc, s))
		return f("%s = %s.Add(%s)\n", sum.name, p.rescaled(sum, growth), part.name)
	}
	return f("%s = %s, %s)\n", sum.name, call, p.rescaled(sum, growth))
}

var scaledFormats = []struct{ a, b, scale typ }{{e4m3, e5m2, e8m0}, {e2m1, e2m1, e8m0}, {e2m1, e2m1, e4m3}}

// scaledCall makes a ScaledMMA up to its sums, and returns its product's bound too. Elements and scales are all within loadedBound.
func (p *productLoop) scaledCall(s shape) (string, int) {
	g := p.generator
	format := pick(g, scaledFormats...)
	bytes := pick(g, 32, 32, 64, 96, 128)
	depth := bytes * (1 + when(format.a == e2m1, 1))
	blocks := depth / (16 + when(format.scale == e8m0, 16))
	load := func(t typ, side, along int, pad string) string {
		from, across, step := g.input(t, largeArray).name, f("b.ID(%d)&1", side), p.counter()+pick(g, "&1", "%3")
		rows, columns := f("%s.Tiled(%d, %d)%s.Load(%s, %s)", from, s[side], along, pad, across, step), f("%s.Tiled(%d, %d)%s.Load(%s, %s)", from, along, s[side], pad, step, across)
		if side == 0 {
			return pick(g, rows, rows, rows, rows, columns+".T()")
		}
		return pick(g, rows+".T()", rows+".T()", rows+".T()", rows+".T()", columns)
	}
	pad := f(".Pad(kit.Scale[%s](1))", format.scale) // 1: zero bits would be 2⁻¹²⁷
	return f("tile.ScaledMMA(%s, %s, %s, %s", load(format.a, 0, bytes, ""), load(format.scale, 0, blocks, pad), load(format.b, 1, bytes, ""), load(format.scale, 1, blocks, pad)),
		loadedBound * loadedBound * loadedBound * loadedBound * depth
}
