package ops

import (
	"fmt"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// checkOutput takes the name of out, and then those of the inputs.
func checkOutput[Out, T any](op string, names []string, out tile.Array[Out], inputs ...tile.Array[T]) error {
	return checkOutputs(op, func(i int) string { return names[i] }, []tile.Array[Out]{out}, inputs)
}

// checkOutputs refuses outputs that overlap anything. name counts through the outputs and then the inputs.
func checkOutputs[Out, T any](op string, name func(int) string, outputs []tile.Array[Out], inputs []tile.Array[T]) error {
	if err := overlap.Check(name, outputs, inputs); err != nil {
		return fmt.Errorf("ops.%s: %w", op, err)
	}
	return nil
}

// unlessInPlace hides an input from checkOutput if out only replaces it element by element.
func unlessInPlace[Out, T any](out tile.Array[Out], in tile.Array[T]) tile.Array[T] {
	if overlap.InPlace(out, in) {
		return tile.Array[T]{}
	}
	return in
}
