package ops

import "github.com/gotile/gotile/mathf"

// A Place says whose score it is. Sequence is the index in the batch or, where sequences are packed,
// in Starts. Head is the query's. Query and Key count from the start of the sequence, and lie within it.
type Place struct{ Sequence, Head, Query, Key int }

// A Score changes each of attention's scores, once it is scaled. Its method is kernel code with no effects, and is
// inlined, so its package registers its source. Its fields are arguments, and may be arrays to read; they get no gradient.
type Score interface {
	// Apply returns the new score, and its derivative by the old one, which only the backward pass uses.
	// It may be called for keys that the query does not see.
	Apply(score float32, at Place) (changed, slope float32)
}

// A Mask hides keys from queries. It is kernel code, as a [Score] is.
type Mask interface {
	// Sees reports whether a query sees a key.
	Sees(at Place) bool
	// Covers tells the same of a tile: the queries and keys of one head from first to last, both included.
	// Unless some is true, the tile is skipped. If all is, Sees is not asked. "true, false" is always right.
	Covers(first, last Place) (some, all bool)
}

// SoftCap is the [Score] that turns s into c·tanh(s/c), for a positive c. Its tanh is [mathf.FastTanh].
type SoftCap float32

// Apply implements [Score].
func (c SoftCap) Apply(score float32, at Place) (changed, slope float32) {
	changed, slope = unitCap{}.Apply(score*(1/float32(c)), at)
	return float32(c) * changed, slope
}

// unitCap is SoftCap(1), in one instruction. The factors of another cap become part of the scales.
type unitCap struct{}

func (unitCap) Apply(score float32, _ Place) (changed, slope float32) {
	t := mathf.FastTanh(score)
	return t, 1 - t*t
}
