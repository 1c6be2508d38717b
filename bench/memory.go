package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// copies are the sides that measure copy bandwidth: Python's fastest, and gotile's.
const copies = "copy|own-copy"

// ownCopy adds a long copy, for the card's bandwidth. Only the first set has arrays for it, since a small row has hundreds of sets.
func (s *setup) ownCopy(z sizer) {
	if !s.checked {
		s.yardstick("own-copy", 0, nil)
		return
	}
	n := z.of(16384) * z.of(16384)
	from, to := zeros[tile.BF16](s, n), zeros[tile.BF16](s, n)
	check(s.dev.Launch(fill[tile.BF16]{Out: from, Scale: 1}))
	s.yardstick("own-copy", 4*float64(n), func(q gotile.Queue) error { return ops.Copy(q, to, from) })
}

var rowOps = []string{"softmax", "rmsnorm", "layernorm"}

// rowwiseRow is held against copies of the same arrays.
func rowwiseRow(op string, m, n int) row {
	return row{
		unit: traffic, work: 4 * volume(m, n), goals: []goal{{copies, 0.92}, {"eager|compile|triton", 0.98}},
		setUp: func(s *setup) {
			const eps = 1e-5
			x, weight, bias, out := random[tile.BF16](s, 1, m, n), random[tile.BF16](s, 1, n), random[tile.BF16](s, 1, n), zeros[tile.BF16](s, m, n)
			s.pose("rowwise", map[string]any{"op": op, "eps": eps})
			compete(s, "gotile", out, map[string]launch{
				"softmax":   func(q gotile.Queue) error { return ops.Softmax(q, out, x) },
				"rmsnorm":   func(q gotile.Queue) error { return ops.RMSNorm(q, out, x, weight, eps) },
				"layernorm": func(q gotile.Queue) error { return ops.LayerNorm(q, out, x, weight, bias, eps) },
			}[op])
			s.yardstick("own-copy", 0, func(q gotile.Queue) error { return ops.Copy(q, out.Reshape(m*n), x.Reshape(m*n)) })
		},
	}
}

func memoryRows(z sizer) (rows []row) {
	for _, op := range rowOps {
		for _, size := range [][2]int{{65536, 1024}, {32768, 5120}, {4096, 50257}, {2048, 131072}} {
			r := rowwiseRow(op, z.of(size[0]), z.of(size[1]))
			r.name = fmt.Sprintf("%s/%dx%d", op, size[0], size[1])
			rows = append(rows, r)
		}
	}
	m, n := z.of(8192), z.of(16384)
	return append(rows, row{
		name: "add", unit: traffic, work: 12 * volume(m, n), goals: []goal{{copies, 0.97}, {"eager", 0}},
		setUp: func(s *setup) {
			s.pose("add", nil)
			competeAdd(s, m, n)
			s.ownCopy(z)
		},
	}, row{
		name: "transpose", unit: traffic, work: 4 * volume(n, n), goals: []goal{{copies, 0.85}, {"eager", 0}},
		setUp: func(s *setup) {
			x, out := random[tile.BF16](s, 1, n, n), zeros[tile.BF16](s, n, n)
			s.pose("transpose", nil)
			compete(s, "gotile", out, func(q gotile.Queue) error { return ops.Copy(q, out, x.T()) })
			s.ownCopy(z)
		},
	})
}

func competeAdd(s *setup, m, n int) vectorAdd {
	x, y, out := random[float32](s, 1, m, n), random[float32](s, 1, m, n), zeros[float32](s, m, n)
	k := vectorAdd{x.Reshape(m * n), y.Reshape(m * n), out.Reshape(m * n)}
	compete(s, "gotile", out, launcher(k))
	return k
}

type vectorAdd struct{ X, Y, Out tile.Array[float32] }

const addTile = 1024

func (k vectorAdd) Grid() tile.Grid { return k.Out.Tiled(addTile).Grid() }

func (k vectorAdd) Run(b tile.Block) {
	i := b.ID(0)
	k.Out.Tiled(addTile).Store(k.X.Tiled(addTile).Load(i).Add(k.Y.Tiled(addTile).Load(i)), i)
}
