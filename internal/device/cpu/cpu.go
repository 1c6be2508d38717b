// Package cpu runs a kernel's own Run method, as the Go compiler built it. It is
// the oracle that the other devices are tested against.
package cpu

import (
	"context"
	"unsafe"

	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/tile"
)

// Run runs the blocks of a grid on all cores, and returns a *diag.Fault if one
// faults. The arrays of k have their host addresses set. See native.Run for ctx.
func Run(ctx context.Context, k tile.Kernel, g native.Grid) error {
	return native.Run(ctx, g, func(b native.Block) { k.Run(*(*tile.Block)(unsafe.Pointer(&b))) })
}
