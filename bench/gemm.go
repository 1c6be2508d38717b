package main

import (
	"fmt"

	"github.com/gotile/gotile/examples/gemm/kernel"
	"github.com/gotile/gotile/tile"
)

// gemmRows time the example's kernel, with no hints, and its twin on whole arrays.
func gemmRows(z sizer) (rows []row) {
	for _, size := range []int{4096, 8192} {
		n := z.of(size)
		rows = append(rows, row{
			name: fmt.Sprint("gemm/", size), unit: flops, work: 2 * volume(n, n, n),
			goals: []goal{{"cublas", 0.95}, {"triton", 0}, {"whole", 0.98}},
			setUp: func(s *setup) {
				k := exampleGemm(s, n)
				s.pose("matmul", nil)
				compete(s, "gotile", k.Out, launcher(k))
				compete(s, "whole", k.Out, launcher(kernel.Whole(k)))
			},
		})
	}
	return rows
}

func exampleGemm(s *setup, n int) kernel.Gemm {
	return kernel.Gemm{X: random[tile.BF16](s, 1, n, n), Y: random[tile.BF16](s, 1, n, n), Out: zeros[tile.BF16](s, n, n), TM: tileM, TN: tileN, TK: tileK}
}
