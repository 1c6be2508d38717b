package verify

import (
	_ "embed"
	"testing"
)

//go:embed testdata/tensormem.ir
var inTensorMemory string

func TestMultiplier(t *testing.T) {
	const issue = "issue a, b, false, queue {unit=tcgen05 width=32 depth=16}"
	tryOn(t, inTensorMemory, "sm_100a", Multiplier, asItIs,
		change{"never sent", edits{"send queue, true", ""}, "needs an Issue, a Send and a Receive"},
		change{"sent by the consumer", before("ones f16", "send queue, true"), "wrong role"},
		change{"out of reach", edits{"[0 8 3 4 9] lanes=[1 2 5 6 7] warps=[10 11]", "[0 8 3 4 11] lanes=[1 2 5 6 7] warps=[9 10]"}, "cannot reach"},
		change{"a pair with whole factors", edits{"{persistent} { // of the consumer", "{persistent paired halved} {"}, "half of the second factor"},
	)
	tryOn(t, inTensorMemory, "sm_100a", Paths,
		change{"a stage is kept", edits{"release tiles, full", ""}, "before a stage is released"},
		change{"a stage is gone", before("send queue", issue), "may be gone"},
	)
}

// placed gives all that lies in shared memory its offset, and the launch so many bytes.
func placed(bytes string) edits {
	return edits{"multiplied}", "multiplied offset=1024 barriers=6144}"}.and(before("layout Sums", "recipe {sharedbytes="+bytes+"}")).
		and(before("signals handle", "room handle = buffer {use=scratch bytes=1024 offset=7168}"))
}

func TestColumns(t *testing.T) {
	tryOn(t, inTensorMemory, "sm_100a", Columns, asItIs,
		change{"no power of two", edits{"columns=256", "columns=160"}, "cannot allocate"},
		change{"too many", edits{"columns=256", "columns=1024"}, "cannot allocate"},
		change{"too few", edits{"columns=256", "columns=128"}, "not allocated"},
		change{"an accumulator's", edits{"32] stages=1}", "32] stages=2}"}, "another's"},
		change{"a factor in its own sums", edits{"factor=64", "factor=32"}, "another's"},
	)
	tryOn(t, inTensorMemory, "sm_100a", SharedMemory,
		change{"half of each memory", placed("115712"), accepted},
		change{"room for a third CTA", placed("65536"), "more CTAs could share"},
	)
	const firstEnded = "ended f32[128 32]@Sums = wait first {0}"
	tryOn(t, inTensorMemory, "sm_100a", Paths, asItIs,
		change{"sums over running sums", edits{"sums=96", "sums=32"}, "still running"},
		change{"a factor over running sums", edits{"factor=128", "factor=32"}, "still running"},
		change{"sums over a factor", edits{"sums=96", "sums=64"}, "may still be reading"},
		change{"over a factor that is read", edits{"sums=96", "sums=64"}.and(before("second f32", firstEnded)), accepted},
		change{"over sums that are yet to be read", edits{"sums=96", "sums=32"}.and(before("second f32", firstEnded)), "another product may have"},
	)
}
