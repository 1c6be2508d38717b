package main

import (
	"cmp"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// model is a Llama with weights, activations and cache of type T.
type model[T tile.Float] struct {
	config
	weights[T]

	cache tile.Array[T]    // [layers, slots, keys then values]
	turns tile.Array[turn] // [positions, depth/2]

	// These have a row for each token of a step,
	x                                tile.Array[float32] // every layer adds to it, so it keeps all its bits
	normed, queries, attended, inner tile.Array[T]
	places                           places
	// and this for each text.
	logits tile.Array[float32]
	picked tile.Array[int] // [sequences]
}

// newModel makes room for some texts, with so many pages in all, which are read up to rows tokens at a time.
func newModel[T tile.Float](dev *gotile.Device, c config, w weights[T], t texts, pages, rows int) (*model[T], error) {
	a, positions := &arena{dev: dev}, t.tokens.Dim(1)
	m := &model[T]{
		config: c, weights: w,
		cache:    zeros[T](a, c.Layers, pages*pageSize, 2*c.KeyHeads*c.Depth),
		turns:    zeros[turn](a, positions, c.Depth/2),
		x:        zeros[float32](a, rows, c.Hidden),
		normed:   zeros[T](a, rows, c.Hidden),
		queries:  zeros[T](a, rows, c.Heads*c.Depth),
		attended: zeros[T](a, rows, c.Heads*c.Depth),
		inner:    zeros[T](a, rows, c.Inner),
		places:   places{zeros[turn](a, rows, c.Depth/2), zeros[int](a, rows)},
		logits:   zeros[float32](a, t.lengths.Len(), c.Vocabulary),
		picked:   zeros[int](a, t.lengths.Len()),
	}
	if a.err != nil {
		return nil, a.err
	}
	return m, gotile.Write(m.turns, c.turns(positions, c.Depth/2))
}

// read queues the layers for the last n tokens of each text, and returns the array that gets a row for each token.
// It finds the lengths on the device, so it can be replayed at any position.
func (m *model[T]) read(q gotile.Queue, t texts, n int) (tile.Array[float32], error) {
	rows := t.lengths.Len() * n
	x, queries := m.x.Slice(0, 0, rows), m.queries.Slice(0, 0, rows)
	attended, inner := m.attended.Slice(0, 0, rows), m.inner.Slice(0, 0, rows)
	at := places{m.places.turns.Slice(0, 0, rows), m.places.slots.Slice(0, 0, rows)}

	err := q.Launch(lookUp[T]{t, at, m.embedding, x, m.turns, n})
	for i, l := range m.layers {
		cache := m.cache.Index(0, i)
		err = cmp.Or(err,
			m.normAndProject(q, l.qkv, x, rotary[T]{at, queries, cache, m.Depth}),
			m.attend(q, t, attended, queries, cache),
			m.project(q, l.out, attended, residual{x}),
			m.normAndProject(q, l.gateUp, x, swiGLU[T]{inner}),
			m.project(q, l.down, inner, residual{x}))
	}
	return x, err
}

// extend queues the choice of each text's next token, from the row of x for its last.
func (m *model[T]) extend(q gotile.Queue, t texts, x tile.Array[float32], s ops.Sampling) error {
	s.Counters = t.lengths // which Sample advances
	return cmp.Or(m.normAndProject(q, m.head, x, store[float32]{m.logits}), ops.Sample(q, m.picked, m.logits, s), q.Launch(record{t, m.picked}))
}

// project gives a sink the product of each row of x with p's weights, plus its bias.
func (m *model[T]) project(q gotile.Queue, p projection[T], x tile.Array[T], to sink) error {
	if on := q.Device().Info(); x.Dim(0) > 1 || isCPU(on) {
		return q.Launch(newMatMul(on, p.weights, x, p.biased(to)))
	}
	return q.Launch(newMatVec(p.weights, x.Index(0, 0), tile.Array[T]{}, 0, p.biased(to)))
}

// normAndProject first takes x through p's norm. For one token on a GPU, that needs no launch of its own.
func (m *model[T]) normAndProject(q gotile.Queue, p projection[T], x tile.Array[float32], to sink) error {
	if x.Dim(0) > 1 || isCPU(q.Device().Info()) {
		normed := m.normed.Slice(0, 0, x.Dim(0))
		return cmp.Or(q.Launch(rmsNorm[T]{x, p.norm, normed, m.Epsilon, m.Hidden}), m.project(q, p, normed, to))
	}
	return q.Launch(newMatVec(p.weights, x.Index(0, 0), p.norm, m.Epsilon, p.biased(to)))
}

func (m *model[T]) attend(q gotile.Queue, t texts, out, queries, cache tile.Array[T]) error {
	// byHead views [groups·tokens, heads·depth] as [groups, heads, tokens, depth].
	byHead := func(a tile.Array[T], groups int) tile.Array[T] {
		return a.Reshape(groups, a.Dim(0)/groups, a.Dim(1)/m.Depth, m.Depth).Permute(0, 2, 1, 3)
	}
	sequences, pages, half := t.lengths.Len(), cache.Dim(0)/pageSize, cache.Dim(1)/2
	return ops.PagedAttention(q, byHead(out, sequences), byHead(queries, sequences), ops.PagedCache[T]{
		Keys: byHead(cache.Chunk(1, 0, half), pages), Values: byHead(cache.Chunk(1, 1, half), pages), Table: t.pages, Lengths: t.lengths,
	}, ops.AttentionOptions{Causal: true})
}

// arena allocates arrays, and keeps the first error.
type arena struct {
	dev *gotile.Device
	err error
}

func zeros[T any](a *arena, shape ...int) (array tile.Array[T]) {
	if a.err == nil {
		array, a.err = gotile.New[T](a.dev, shape...)
	}
	return array
}
