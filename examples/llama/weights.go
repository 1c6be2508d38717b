package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

// weights holds matrices as [outputs, inputs]. Those that take the same input are stacked,
// and outputs that a sink combines are made neighbours, so that one block has both.
type weights[T tile.Float] struct {
	embedding tile.Array[T]
	layers    []layer[T]
	head      projection[T]
}

type layer[T tile.Float] struct{ qkv, out, gateUp, down projection[T] }

// projection is an RMSNorm, a product and a bias. The first and last may be left zero.
type projection[T tile.Float] struct{ norm, weights, bias tile.Array[T] }

// biased puts p's bias, if it has one, before a sink.
func (p projection[T]) biased(next sink) sink {
	if p.bias.Len() == 0 {
		return next
	}
	return biased[T]{p.bias, next}
}

const embeddingName, headName = "model.embed_tokens.weight", "lm_head.weight"

func loadWeights[T tile.Float](dev *gotile.Device, c config, files checkpoint) (weights[T], error) {
	l := &loader[T]{arena{dev: dev}, files}
	w := weights[T]{embedding: l.load(embeddingName, c.Vocabulary, c.Hidden)}
	w.head = projection[T]{norm: l.load("model.norm.weight", c.Hidden), weights: w.embedding}
	if !c.Tied || files[headName] != nil { // as in Transformers, a stored head wins over the tie
		w.head.weights = l.load(headName, c.Vocabulary, c.Hidden)
	}
	for i := 0; i < c.Layers && l.err == nil; i++ {
		w.layers = append(w.layers, l.layer(c, fmt.Sprintf("model.layers.%d.", i)))
	}
	return w, cmp.Or(l.err, files.mustBeUsed(c.Layers))
}

type loader[T tile.Float] struct {
	arena
	files checkpoint
}

func (l *loader[T]) load(name string, shape ...int) (a tile.Array[T]) {
	s := l.files[name]
	if s == nil || l.err != nil {
		l.err = cmp.Or(l.err, fmt.Errorf("the model has no tensor %s", name))
		return a
	}
	s.used = true
	switch dtype := s.file.DType(s.name); {
	case !slices.Equal(s.file.Shape(s.name), shape):
		l.err = fmt.Errorf("%s has shape %v, but config.json says %v", s.name, s.file.Shape(s.name), shape)
	case dtype == "bfloat16":
		a, l.err = loadAs[T, tile.BF16](l.dev, s.file, s.name)
	case dtype == "float16":
		a, l.err = loadAs[T, tile.F16](l.dev, s.file, s.name)
	case dtype == "float32":
		a, l.err = loadAs[T, float32](l.dev, s.file, s.name)
	default:
		l.err = fmt.Errorf("%s holds %s, and only bfloat16, float16 and float32 are supported", s.name, dtype)
	}
	return a
}

// loadAs converts a tensor if it must: some checkpoints keep their norms in float32.
func loadAs[T, Stored tile.Float](dev *gotile.Device, f *tensorfile.File, name string) (tile.Array[T], error) {
	stored, err := tensorfile.Load[Stored](dev, f, name)
	if a, same := any(stored).(tile.Array[T]); same || err != nil {
		return a, err
	}
	a, err := gotile.Empty[T](dev, f.Shape(name)...)
	if err != nil {
		return a, err
	}
	return a, cmp.Or(ops.Copy(dev, a, stored), gotile.Free(stored))
}

func (l *loader[T]) layer(c config, prefix string) (w layer[T]) {
	linear := func(name string, biased bool, outputs, inputs int) projection[T] {
		p := projection[T]{weights: l.load(prefix+name+".weight", outputs, inputs)}
		if biased {
			p.bias = l.load(prefix+name+".bias", outputs)
		}
		return p
	}
	queries, keys, qwen := c.Heads*c.Depth, c.KeyHeads*c.Depth, c.ModelType == "qwen2"
	attentionNorm := l.load(prefix+"input_layernorm.weight", c.Hidden)
	q := linear("self_attn.q_proj", c.AttentionBias || qwen, queries, c.Hidden)
	k := linear("self_attn.k_proj", c.AttentionBias || qwen, keys, c.Hidden)
	v := linear("self_attn.v_proj", c.AttentionBias || qwen, keys, c.Hidden)
	w.out = linear("self_attn.o_proj", c.AttentionBias && !qwen, c.Hidden, queries)
	mlpNorm := l.load(prefix+"post_attention_layernorm.weight", c.Hidden)
	gate := linear("mlp.gate_proj", c.MLPBias, c.Inner, c.Hidden)
	up := linear("mlp.up_proj", c.MLPBias, c.Inner, c.Hidden)
	w.down = linear("mlp.down_proj", c.MLPBias, c.Hidden, c.Inner)

	w.qkv = projection[T]{attentionNorm, l.stack(c.Depth, q.weights, k.weights, v.weights), l.stack(c.Depth, q.bias, k.bias, v.bias)}
	w.gateUp = projection[T]{mlpNorm, l.interleave(gate.weights, up.weights), l.interleave(gate.bias, up.bias)}
	return w
}

// stack joins the rows of q, k and v. RoPE pairs element j of a head with element j + depth/2,
// and those become neighbours, since their order does not matter to query·key.
func (l *loader[T]) stack(depth int, q, k, v tile.Array[T]) (all tile.Array[T]) {
	if l.err != nil || q.Len() == 0 {
		return all
	}
	all = l.withRows(q, q.Dim(0)+k.Dim(0)+v.Dim(0))
	zip := func(first int, src tile.Array[T]) {
		heads, columns := src.Dim(0)/depth, src.Len()/src.Dim(0)
		l.move(all.Slice(0, first, first+src.Dim(0)).Reshape(heads, depth/2, 2, columns), src.Reshape(heads, 2, depth/2, columns).Permute(0, 2, 1, 3))
	}
	if l.err == nil {
		zip(0, q)
		zip(q.Dim(0), k)
		l.move(all.Slice(0, q.Dim(0)+k.Dim(0), all.Dim(0)), v)
	}
	return all
}

// interleave takes rows from even and odd in turn.
func (l *loader[T]) interleave(even, odd tile.Array[T]) (all tile.Array[T]) {
	if l.err != nil || even.Len() == 0 {
		return all
	}
	if all = l.withRows(even, 2*even.Dim(0)); l.err == nil {
		l.move(all.Step(0, 2), even)
		l.move(all.Slice(0, 1, all.Dim(0)).Step(0, 2), odd)
	}
	return all
}

// withRows allocates a matrix or a vector, as like is one.
func (l *loader[T]) withRows(like tile.Array[T], rows int) tile.Array[T] {
	if like.Rank() == 1 {
		return zeros[T](&l.arena, rows)
	}
	return zeros[T](&l.arena, rows, like.Dim(1))
}

func (l *loader[T]) move(dst, src tile.Array[T]) {
	l.err = cmp.Or(l.err, ops.Copy(l.dev, dst, src), gotile.Free(src))
}
