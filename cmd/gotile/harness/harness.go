// Package harness is not for use by hand. "gotile ptx" and "gotile explain" add a call of
// Inspect to a copy of the kernel's package, and build and run that. Go lets a user's
// package import nothing under gotile's internal folders, and so this one is public.
package harness

import (
	"fmt"
	"os"

	"github.com/gotile/gotile/cmd/gotile/internal/inspect"
	"github.com/gotile/gotile/tile"
)

// Inspect answers the command's request on standard input, and ends the program. It takes
// pointers to zero values: of the kernel, and of the types that its interfaces may be given.
func Inspect(kernel tile.Kernel, dynamic ...any) {
	if err := inspect.Serve(os.Stdin, kernel, dynamic); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
