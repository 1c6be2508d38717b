// Package ops holds tuned kernels, written in gotile's public language alone.
// Each is short, and meant to be copied and changed.
//
// A function checks shapes, queues its work on q and returns; q.Sync waits for
// it. Outputs come first. Any view is accepted: empty, ragged, strided or
// unaligned. Results are the same from run to run.
//
// Only a small result of long sums needs device memory for its work: MatMul and
// Attention then keep up to 32 partial results of each element, and at most
// 256 KiB for each multiprocessor.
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
