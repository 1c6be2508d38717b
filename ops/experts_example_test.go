package ops_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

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
