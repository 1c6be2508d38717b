package gotile_ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// capped gives the options a Score, which Python cannot.
func capped(o ops.AttentionOptions, softCap float32) ops.AttentionOptions {
	if softCap != 0 {
		o.Score = ops.SoftCap(softCap)
	}
	return o
}

func attention[T, Out tile.Float](q gotile.Queue, out tile.Array[Out], logSum tile.Array[f32], query, key, value tile.Array[T], o ops.AttentionOptions, softCap f32) error {
	return ops.AttentionWithLogSum(q, out, logSum, query, key, value, capped(o, softCap))
}

func attentionBackward[T tile.Float](q gotile.Queue, dQuery, dKey, dValue, dOut, out tile.Array[T], logSum tile.Array[f32], query, key, value tile.Array[T], o ops.AttentionOptions, softCap f32) error {
	return ops.AttentionBackward(q, dQuery, dKey, dValue, dOut, out, logSum, query, key, value, capped(o, softCap))
}
