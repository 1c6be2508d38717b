package generate

const (
	e2m1 typ = "tile.E2M1x2"
	e8m0 typ = "tile.E8M0"
)

// repacked rounds a tile to 4 bits, and converts it to t. Integers stay integers.
func (g *generator) repacked(t typ, s shape, axis int, exact bool, depth int) string {
	pair := pick(g, e2m1, "tile.Int4x2", "tile.Uint4x2")
	return f("tile.Unpack[%s](tile.Pack[%s](%s, %d), %[4]d)", t, pair, g.tile("float32", s, exact, depth), axis)
}

// scaledProduct makes one ScaledMMA of any shape, whose sums are exact.
func (g *generator) scaledProduct(s shape, depth int) string {
	scale, blocks, block := pick(g, e8m0, e8m0, e4m3), g.extent(1, 2, 2, 4), 32
	if scale == e4m3 {
		block = 16
	}
	usual := pick(g, e2m1, e2m1, e4m3, e5m2)
	factor := func(s shape, axis int) string {
		t := pick(g, usual, usual, usual, e2m1, e4m3)
		values := g.tile("float32", s.with(axis, blocks*block), exactValues, depth)
		if t == e2m1 {
			values = f("tile.Pack[%s](%s, %d)", t, values, axis)
		} else {
			values = f("tile.As[%s](kit.Small(%s, 6))", t, values)
		}
		return f("%s, tile.Map(%s, kit.Scale[%s])", values, g.tile("int32", s.with(axis, blocks), anyValues, 0), scale)
	}
	return f("tile.ScaledMMA(%s, %s, %s)", factor(s, 1), factor(s, 0), g.tile("float32", s, exactValues, 0))
}

const dequantizedBound = 64

// dequantized makes a factor from pairs in memory, which lie along an axis, with a zero point and a scale for each row or column.
func (p *productLoop) dequantized(t typ, s shape, axis int) string {
	g, pair := p.generator, pick(p.generator, e2m1, "tile.Int4x2", "tile.Uint4x2")
	from, bytes := f("tile.Reinterpret[%s](%s)", pair, g.input("uint8", largeArray).name), s.with(axis, s[axis]/2)
	load := pick(g, f("%s.Tiled(%v).Load(0, %s)", from, bytes, p.counter()), f("%s.Tiled(%v).Load(0, %s).T()", from, bytes.turned(), p.counter()))
	in := pick(g, t, t, "float32")
	small := func(of string) string {
		return f("tile.As[%s](tile.Map(%s, func(n int32) int8 { return %s }))", in, g.tile("int32", s.with(axis, 1), anyValues, 0), of)
	}
	zeros, scales, form := small("int8(n&15)"), small("int8(n&1 + 1)"), "%s.Sub(%s).Mul(%s)"
	if pair == e2m1 { // doubling makes integers, and the sum leaves no -0
		form = "%s.Mul(%[3]s.Add(%[3]s)).Add(%[2]s)"
	}
	return f("tile.As[%s](%s)", t, f(form, f("tile.Unpack[%s](%s, %d)", in, load, axis), zeros, scales))
}
