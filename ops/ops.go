// Package ops holds tuned kernels, written in gotile's public language alone.
// Each is short, and meant to be copied and changed.
//
// A function checks shapes, queues its work on q and returns; q.Sync waits for
// it. Outputs come first. Any view is accepted: empty, ragged, strided or
// unaligned. Results are the same from run to run.
//
// An output that shares memory with another argument, or whose own elements do, is
// an error, unless the function says that it works in place. Views that only
// interleave share none: see [github.com/gotile/gotile/tile/overlap].
//
// Each call is one launch, unless the function says otherwise. For a small result of long sums, the blocks of MatMul and the attentions
// meet in a [tile.Join], through about 256 KiB of device memory at most for each multiprocessor.
//
// # Rounding
//
// Arithmetic is done in float32, or in float64 for arrays of that type, and the
// result is rounded once to the output's type. As in any float32 code, the error of
// a sum is relative to its terms, not to what is left when they cancel; a sum of
// products that overflows gives an infinity or a NaN; and results under 2⁻¹²⁶ may
// lose bits or become 0. Tensor cores, which multiply all floats but float32 and
// float64, add in their own way: they truncate, and for fp8 Hopper's keep about 14 bits.
// [Attention] also rounds its weights, and [MatMul] of integers is exact.
package ops

import (
	"embed"

	"github.com/gotile/gotile"
)

// The patterns leave out the names that end in "st.go", so that no program carries the tests.
//
//go:embed *[^t].go *[^s]t.go
var source embed.FS

func init() { gotile.Register(source) }
