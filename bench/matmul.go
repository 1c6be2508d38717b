package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func matMulRows(z sizer) (rows []row) {
	for _, size := range [][3]int{
		{1024, 1024, 1024}, {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192},
		{4096, 14336, 4096}, {4096, 4096, 14336}, {16, 14336, 4096}, {4000, 4008, 4016},
	} {
		r := sizedMatMulRow(z, size)
		r.group, r.goals = "bf16 MatMul", append(r.goals, goal{"triton", 0.98})
		rows = append(rows, r)
	}
	n := z.of(4096)
	for _, transposed := range []string{"nn", "tn", "tt"} {
		rows = append(rows, matMulRow[tile.BF16, tile.BF16](transposed, transposed, n, n, n))
	}
	return append(rows, matMulRow[tile.F16, tile.F16]("f16", "nt", n, n, n), matMulRow[tile.E4M3, tile.BF16]("fp8", "nt", n, n, n), groupedRow(z))
}

func sizedMatMulRow(z sizer, size [3]int) row {
	return matMulRow[tile.BF16, tile.BF16](fmt.Sprintf("%dx%dx%d", size[0], size[1], size[2]), "nt", z.of(size[0]), z.of(size[1]), z.of(size[2]))
}

// matMulRow times an [m,k]·[k,n]. A "t" in transposed marks an operand that is stored transposed.
func matMulRow[T, Out tile.Number](name, transposed string, m, n, k int) row {
	return row{
		name: "matmul/" + name, unit: flops, work: 2 * volume(m, n, k), goals: []goal{{"cublas", 0.92}},
		setUp: func(s *setup) {
			operand := func(mark byte, rows, columns int) tile.Array[T] {
				if mark == 't' {
					return random[T](s, 1, columns, rows).T()
				}
				return random[T](s, 1, rows, columns)
			}
			a, b, c := operand(transposed[0], m, k), operand(transposed[1], k, n), zeros[Out](s, m, n)
			s.pose("matmul", map[string]any{"transposed": transposed})
			compete(s, "gotile", c, func(q gotile.Queue) error { return ops.MatMul(q, c, a, b) })
		},
	}
}

func groupedRow(z sizer) row {
	n := z.of(4096)
	sizes, m := uneven(64, z.of(1024))
	return row{
		name: "matmul/grouped", unit: flops, work: 2 * volume(m, n, n), goals: []goal{{"dense", 0.85}, {"cublas", 0}},
		setUp: func(s *setup) {
			a, b, c := random[tile.BF16](s, 1, m, n), random[tile.BF16](s, 1, len(sizes), n, n), zeros[tile.BF16](s, m, n)
			var as, bs, cs []tile.Array[tile.BF16]
			start := 0
			for i, size := range sizes {
				as, bs, cs = append(as, a.Slice(0, start, start+size)), append(bs, b.Index(0, i).T()), append(cs, c.Slice(0, start, start+size))
				start += size
			}
			s.pose("grouped", map[string]any{"sizes": sizes})
			compete(s, "gotile", c, func(q gotile.Queue) error { return ops.GroupedMatMul(q, cs, as, bs) })
			s.yardstick("dense", 0, func(q gotile.Queue) error { return ops.MatMul(q, c, a, bs[0]) })
		},
	}
}
