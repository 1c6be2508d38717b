// Package ops holds tuned kernels, written in gotile's public language alone.
// Each is short, and meant to be copied and changed.
//
// A function checks shapes, queues one launch on q and returns; q.Sync waits for
// it. Outputs come first. Any view is accepted: empty, ragged, strided or
// unaligned. None allocates device memory for its work.
//
// Arithmetic is done in float32, or in float64 for arrays of that type, and is
// rounded once to the output's type.
package ops

import (
	"embed"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }
