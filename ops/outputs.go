package ops

import (
	"fmt"

	"github.com/gotile/gotile/tile/overlap"
)

// checkApart refuses outputs that overlap anything.
func checkApart(op string, arguments ...overlap.Argument) error {
	if err := overlap.Check(arguments...); err != nil {
		return fmt.Errorf("ops.%s: %w", op, err)
	}
	return nil
}
