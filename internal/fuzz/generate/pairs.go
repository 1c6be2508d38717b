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
