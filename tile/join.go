package tile

// Join brings together the parts of the blocks whose IDs differ only on axis, which is a constant.
// No block waits. The one that comes last gets true, and the parts folded in the order of their IDs:
//
//	if sum, last := tile.Join(b, 2, acc, tile.Tile[float32].Add); last {
//		c.Store(sum, i, j)
//	}
//
// The others get false and their own part. A part is a tile, plain data, or a struct or array of those.
// Join orders no other access to memory.
//
// A kernel has at most one Join, outside its loops. It is a fault if only some blocks of a group reach it.
func Join[S any](b Block, axis int, part S, combine func(earlier, later S) S) (whole S, last bool) {
	parts := b.inside.Join(axis, part)
	if parts == nil {
		return part, false
	}
	whole = parts[0].(S)
	for _, later := range parts[1:] {
		whole = combine(whole, later.(S))
	}
	return whole, true
}
