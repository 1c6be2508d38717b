package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

func checkAttention[T, Out any](op string, a attentionArrays[T, Out], value tile.Array[T], o AttentionOptions) error {
	if err := checkAttentionInputs(op, a.out, a.query, a.key, value, o); err != nil {
		return err
	}
	return checkApart(op, overlap.Out("logSum", a.logSum), overlap.Out("out", a.out), overlap.In("query", a.query), overlap.In("key", a.key),
		overlap.In("value", value), overlap.In("Starts", o.Starts), overlap.In("KeyStarts", o.KeyStarts),
		overlap.Held("Score", o.Score), overlap.Held("Mask", o.Mask))
}

func checkAttentionInputs[T, Out any](op string, out tile.Array[Out], query, key, value tile.Array[T], o AttentionOptions) error {
	const batch, heads, seq, d = 0, 1, 2, 3
	agree := func(a, b interface {
		Rank() int
		Dim(int) int
	}, axes ...int) bool {
		return a.Rank() == 4 && b.Rank() == 4 && !slices.ContainsFunc(axes, func(axis int) bool { return a.Dim(axis) != b.Dim(axis) })
	}
	softCap, capped := o.Score.(SoftCap)
	switch {
	case !agree(out, query, batch, heads, seq) || !agree(query, key, batch, d) || !agree(key, value, batch, heads, seq) || !agree(value, out, d) ||
		query.Dim(heads) > 0 && (key.Dim(heads) == 0 || query.Dim(heads)%key.Dim(heads) != 0):
		return fmt.Errorf("ops.%s: it needs shapes [B,H,Q,E], [B,H,Q,D], [B,G,K,D] and [B,G,K,E], where G divides H, but out is %s, query is %s, key is %s and value is %s",
			op, describe(out), describe(query), describe(key), describe(value))
	case !isFinite(o.Scale):
		return fmt.Errorf("ops.%s: Scale must be finite, but it is %v", op, o.Scale)
	case o.Window < 0:
		return fmt.Errorf("ops.%s: Window must not be negative, but it is %d", op, o.Window)
	case (o.Score != nil || o.Mask != nil) && max(query.Dim(seq), key.Dim(seq)) > math.MaxInt32:
		return fmt.Errorf("ops.%s: with a Score or a Mask, seq must be under 2³¹, but query is %s and key is %s", op, describe(query), describe(key))
	case capped && !(softCap > 0 && isFinite(float32(softCap)) && isFinite(float32(1/softCap))):
		return fmt.Errorf("ops.%s: a SoftCap must be positive and finite, but it is %v; for none, leave Score nil", op, softCap)
	case isZero(o.Starts) && isZero(o.KeyStarts):
		return nil
	case o.Starts.Rank() != 1 || o.Starts.Len() < 2 || !sameShape(o.Starts, cmp.Or(o.KeyStarts, o.Starts)):
		return fmt.Errorf("ops.%s: Starts needs one axis, with the start of each sequence and the end of the last, and KeyStarts the same shape if it is set, but they are %s and %s",
			op, describe(o.Starts), describe(o.KeyStarts))
	}
	return nil
}

func checkLogSum[T any](op string, logSum tile.Array[float32], query tile.Array[T]) error {
	if !slices.Equal(shapeOf(logSum), shapeOf(query)[:3]) {
		return fmt.Errorf("ops.%s: logSum needs the shape %v, with an element for each query, but it is %s", op, shapeOf(query)[:3], describe(logSum))
	}
	return nil
}
