package ops_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleMatMul() {
	dev := must(gotile.Default())
	x := must(gotile.FromSlice(dev, []float32{1, 2, 3, 4, 5, 6}, 2, 3))
	out := must(gotile.New[float32](dev, 2, 2))
	if err := errors.Join(ops.MatMul(dev, out, x, x.T()), dev.Sync()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(gotile.ToSlice(out)))
	// Output:
	// [14 32 32 77]
}

// With equal scores, each query gets the mean of the values that it sees.
func ExampleAttention() {
	dev := must(gotile.Default())
	zeros, out := must(gotile.New[float32](dev, 1, 1, 3, 1)), must(gotile.New[float32](dev, 1, 1, 3, 1))
	values := must(gotile.FromSlice(dev, []float32{2, 4, 9}, 1, 1, 3, 1))
	if err := errors.Join(ops.Attention(dev, out, zeros, zeros, values, ops.AttentionOptions{Causal: true}), dev.Sync()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", must(gotile.ToSlice(out)))
	// Output:
	// [2.0 3.0 5.0]
}

// One copy transposes and converts.
func ExampleCopy() {
	dev := must(gotile.Default())
	x := must(gotile.FromSlice(dev, []float32{1.5, 2.5, 300, -4}, 2, 2))
	out := must(gotile.New[int8](dev, 2, 2))
	if err := errors.Join(ops.Copy(dev, out, x.T()), dev.Sync()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(gotile.ToSlice(out)))
	// Output:
	// [1 127 2 -4]
}
