package ops_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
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

func ExampleMixtureOfExperts() {
	const tokens, experts, k, d, hidden = 2, 4, 2, 16, 8
	dev := must(gotile.Default())
	x, out := must(gotile.New[tile.BF16](dev, tokens, d)), must(gotile.New[tile.BF16](dev, tokens, d))
	gateUp, down := must(gotile.New[tile.BF16](dev, experts, 2*hidden, d)), must(gotile.New[tile.BF16](dev, experts, d, hidden))
	logits := must(gotile.FromSlice(dev, []float32{0, 3, 1, 3, 2, 0, 0, 1})).Reshape(tokens, experts)

	routes := ops.Routes{Experts: must(gotile.New[int32](dev, tokens, k)), Weights: must(gotile.New[float32](dev, tokens, k))}
	err := errors.Join(
		ops.Route(dev, routes, logits, ops.RouteOptions{Normalize: true}),
		ops.MixtureOfExperts(dev, out, x, ops.Experts[tile.BF16]{GateUp: gateUp, Down: down}, routes),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.2f\n", must(gotile.ToSlice(routes.Experts)), must(gotile.ToSlice(routes.Weights)))
	// Output: [1 3 0 3] [0.50 0.50 0.73 0.27]
}
