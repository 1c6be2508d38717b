package main

import (
	"fmt"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

var table = []struct {
	name string
	row  func(bench) row
}{
	{"ops.MatMul, float32, 1024³", matMul[float32](1024)},
	{"ops.MatMul, float32, 2048³", matMul[float32](2048)},
	{"ops.MatMul, bf16, 1024³", matMul[tile.BF16](1024)},
	{"ops.MatMul, bf16, 2048³", matMul[tile.BF16](2048)},
	{"examples/gemm, bf16, 1024³", gemm(1024)},
	{"examples/gemm, bf16, 2048³", gemm(2048)},
	{"ops.MatMul, float32, 1 row by 49152×576 weights", layer[float32](1, 49152, 576)},
	{"ops.MatMul, bf16, 1 row by 49152×576 weights", layer[tile.BF16](1, 49152, 576)},
	{"ops.MatMul, bf16, 32 rows by 49152×576 weights", layer[tile.BF16](32, 49152, 576)},
	{"saxpy by Scale and Add, 2²⁴", saxpyRow(func(k saxpy) tile.Kernel { return k })},
	{"saxpy by Map2, 2²⁴", saxpyRow(func(k saxpy) tile.Kernel { return mappedSaxpy{k} })},
	{"saxpy in threads, 2²⁴", saxpyRow(func(k saxpy) tile.Kernel { return threadSaxpy{k} })},
	{"softmax, 4096×1024", softmaxRow(false)},
	{"ops.Softmax, 4096×1024", softmaxRow(true)},
	{"RMSNorm, 4096×1024", rmsNormRow(false)},
	{"ops.RMSNorm, 4096×1024", rmsNormRow(true)},
	{"5×5 blur, 3000×4000", blurRow},
	{"block sum with Sync, 2¹⁸", blockSumRow},
}

// input returns normal numbers that T holds exactly: on the host, and in an array.
func input[T tile.Float](b bench, shape ...int) ([]float32, tile.Array[T]) {
	a := must(gotile.New[T](b.dev, shape...))
	values, rounded := make([]float32, a.Len()), make([]T, a.Len())
	for i := range values {
		rounded[i] = tile.Convert[T](b.random.NormFloat64())
		values[i] = tile.Convert[float32](rounded[i])
	}
	check(gotile.Write(a, rounded))
	return values, a
}

// near reports an element that is not within the tolerance of what it should be.
func near(i int, got, want, tolerance float64) error {
	if !(math.Abs(got-want) <= tolerance) {
		return fmt.Errorf("element %d is %v, and should be %v", i, got, want)
	}
	return nil
}
