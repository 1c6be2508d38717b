package ops

import "github.com/gotile/gotile/tile"

// attendInFP8 first copies the values to where wgmma can read them as they land, if so many queries share them that it pays.
func attendInFP8[T, Out tile.Float](s *steps, c card, a attentionArrays[T, Out], value tile.Array[T], o AttentionOptions) {
	batch, heads, keys, d := value.Dim(0), value.Dim(1), value.Dim(2), value.Dim(3)
	switch {
	case !suitsWarpgroups(c, a.query, value) || a.query.Dim(1)/heads*a.query.Dim(2) <= 128 || value.Len() == 0:
		s.launch(newAttention[tile.BF16, single](c, a, value, o))
	case o.FP8Weights && isZero(o.Starts): // a packed sequence could start within a run
		if copied := temporary[T](s, batch, heads, d, tile.CeilDiv(keys, weightRun)*weightRun); s.err == nil {
			s.launch(valueTurner[T]{copied, value, tileExtent(d, 32, 128)})
			s.launch(newAttention[T, single](c, a, copied.T(), o))
		}
	default:
		if copied := temporary[tile.BF16](s, batch, heads, keys, d); s.err == nil {
			s.err = Copy(s.q, copied, value)
			s.launch(newAttention[tile.BF16, single](c, a, copied, o))
		}
	}
}

// weightRun is the number of keys that inFactorOrder shuffles.
const weightRun = 16

// inFactorOrder reorders the keys of each row. A thread has two pairs of each run of scores, but gives
// tensor cores four fp8 weights in a row. With the values in this order too, no weight moves between threads.
func inFactorOrder[T any](rows tile.Tile[T]) tile.Tile[T] {
	return reorder(rows, order{[4]int{rows.Dim(1) / weightRun, 2, 4, 2}, [4]int{0, 2, 1, 3}})
}

// valueTurner transposes the values, since wgmma reads bytes only along the summed axis, and puts them in that order.
type valueTurner[T tile.Float] struct {
	turned, value tile.Array[T]
	depth         int `tile:"const"`
}

const turnedKeys = 128

func (k valueTurner[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.turned.Dim(3), turnedKeys), tile.CeilDiv(k.turned.Dim(2), k.depth), matrices(k.turned))
}

func (k valueTurner[T]) Run(b tile.Block) {
	values := matrix(k.value, k.turned, b.ID(2)).Tiled(turnedKeys, k.depth).Load(b.ID(0), b.ID(1))
	matrix(k.turned, k.turned, b.ID(2)).Tiled(k.depth, turnedKeys).Store(inFactorOrder(values.T()), b.ID(1), b.ID(0))
}
