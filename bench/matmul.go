package main

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

const (
	// fp8Libraries are cuBLASLt with sums left in the tensor cores, as gotile's are, and with sums promoted now and then.
	fp8Libraries = "cublas|cublas-promoted"
	// groupedLibraries are torch._grouped_mm, and a call of cuBLAS for each group.
	groupedLibraries = "grouped-mm|cublas"
)

func matMulRows(z sizer) (rows []row) {
	for _, size := range [][3]int{
		{1024, 1024, 1024}, {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192},
		{4096, 14336, 4096}, {4096, 4096, 14336}, {16, 14336, 4096}, {4000, 4008, 4016},
	} {
		r := sizedMatMulRow(z, size)
		r.group, r.goals = "bf16 MatMul", append(r.goals, goal{"triton", 0.98})
		if size[1] == 14336 { // it takes long to tune
			r.goals = append(r.goals, goal{"compile", 0})
		}
		rows = append(rows, r)
	}
	n := z.of(4096)
	for _, transposed := range []string{"nn", "tn", "tt"} {
		rows = append(rows, matMulRow[tile.BF16, tile.BF16](transposed, transposed, n, n, n))
	}
	fp8 := matMulRow[tile.E4M3, tile.BF16]("fp8", "nt", n, n, n)
	fp8.goals[0].against = fp8Libraries
	sizes, _ := uneven(64, z.of(1024))
	return append(rows, matMulRow[tile.F16, tile.F16]("f16", "nt", n, n, n), fp8, groupedRow(sizes, n, n, listedBesideDense))
}

func sizedMatMulRow(z sizer, size [3]int) row {
	return matMulRow[tile.BF16, tile.BF16](fmt.Sprintf("%dx%dx%d", size[0], size[1], size[2]), "nt", z.of(size[0]), z.of(size[1]), z.of(size[2]))
}

// matMulRow times an [m,k]·[k,n] for each of a batch. A "t" in transposed marks an operand that is stored transposed.
func matMulRow[T, Out tile.Number](name, transposed string, m, n, k int, batch ...int) row {
	return row{
		name: "matmul/" + name, unit: flops, work: 2 * volume(m, n, k) * volume(batch...), goals: []goal{{"cublas", 0.92}},
		setUp: func(s *setup) {
			shape := func(rows, columns int) []int { return append(slices.Clone(batch), rows, columns) }
			operand := func(mark byte, rows, columns int) tile.Array[T] {
				if mark == 't' {
					return random[T](s, 1, shape(columns, rows)...).T()
				}
				return random[T](s, 1, shape(rows, columns)...)
			}
			a, b, c := operand(transposed[0], m, k), operand(transposed[1], k, n), zeros[Out](s, shape(m, n)...)
			s.pose("matmul", map[string]any{"transposed": transposed})
			compete(s, "gotile", c, func(q gotile.Queue) error { return ops.MatMul(q, c, a, b) })
		},
	}
}

// A grouping is how a product is told its groups.
type grouping int

const (
	listed            grouping = iota
	listedBesideDense          // one dense product of equal work is timed too
	ragged                     // their ends are on the device
)

// groupedRow has groups of the given numbers of rows.
func groupedRow(sizes []int, n, k int, how grouping) row {
	m, ends := 0, []int32{}
	for _, size := range sizes {
		m += size
		ends = append(ends, int32(m))
	}
	return row{
		name: "matmul/grouped", unit: flops, work: 2 * volume(m, n, k), goals: []goal{{"dense", 0.85}, {groupedLibraries, 0}},
		setUp: func(s *setup) {
			a, b, c := random[tile.BF16](s, 1, m, k), random[tile.BF16](s, 1, len(sizes), n, k), zeros[tile.BF16](s, m, n)
			var as, bs, cs []tile.Array[tile.BF16]
			start := 0
			for i, size := range sizes {
				as, bs, cs = append(as, a.Slice(0, start, start+size)), append(bs, b.Index(0, i).T()), append(cs, c.Slice(0, start, start+size))
				if start += size; size == 0 {
					s.touched -= bytesOf(bs[i])
				}
			}
			s.pose("grouped", map[string]any{"sizes": sizes})
			run := func(q gotile.Queue) error { return ops.GroupedMatMul(q, cs, as, bs) }
			if how == ragged {
				endsThere := uploaded(s, ends, len(ends))
				run = func(q gotile.Queue) error { return ops.RaggedMatMul(q, c, a, b.T(), endsThere) }
			}
			compete(s, "gotile", c, run)
			if how == listedBesideDense {
				s.yardstick("dense", 0, func(q gotile.Queue) error { return ops.MatMul(q, c, a, bs[0]) })
			}
		},
	}
}
