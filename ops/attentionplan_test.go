package ops

import (
	"regexp"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestAttentionHasFewKernelsForAllLengths(t *testing.T) {
	x, sizes := gotiletest.New[tile.BF16](t, gotiletest.Open(t, "cpu"), 256), map[int]bool{}
	for d := 32; d <= 256; d += 8 {
		plans := map[attentionPlan]bool{}
		for length := 100; length <= 16384; length += length / 10 {
			for _, batch := range []int{1, 3, 40} {
				heads := x.Slice(0, 0, d).Broadcast(batch, 12, length, d)
				k := newAttention[tile.BF16, single](card{multiprocessors: 132}, attentionArrays[tile.BF16, tile.BF16]{out: heads, query: heads, key: heads}, heads, AttentionOptions{Causal: true})
				if !k.blocks.joined && batch*12%k.blocks.across != 0 || k.plan.depth < d || k.plan.depth >= d+64 {
					t.Fatalf("%d heads of %d×%d run %d abreast, under %+v", batch*12, length, d, k.blocks.across, k.plan)
				}
				plans[k.plan], sizes[k.plan.queries] = true, true
			}
		}
		if len(plans) > 8 {
			t.Errorf("d = %d has %d kernels", d, len(plans))
		}
	}
	if len(sizes) != 4 {
		t.Errorf("blocks have only %v queries, want from one to four warpgroups", sizes)
	}
}

// Otherwise each score of a masked tile takes two comparisons of 64 bits, and the registers for those.
func TestAWindowIsComparedIn32Bits(t *testing.T) {
	x := gotiletest.New[tile.BF16](t, gotiletest.Open(t, "cpu"), 1, 1, 2048, 64)
	wide := func(o AttentionOptions) int {
		p, err := gotile.Compile(newAttention[tile.BF16, single](card{multiprocessors: 132}, attentionArrays[tile.BF16, tile.BF16]{out: x, query: x, key: x}, x, o), "sm_90a")
		if err != nil {
			t.Fatal(err)
		}
		return len(regexp.MustCompile(`setp\.\w+\.[su]64`).FindAllString(p.PTX(), -1))
	}
	if window, causal := wide(AttentionOptions{Causal: true, Window: 512}), wide(AttentionOptions{Causal: true}); window >= causal+32 {
		t.Errorf("%d comparisons of 64 bits with a window, and %d without", window, causal)
	}
}

// The host knows only the mean length of packed sequences, so no row of a tile may be left out.
func TestPackedSequencesJoinWholeTiles(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	x := gotiletest.New[tile.BF16](t, dev, 64)
	queries, keys := x.Broadcast(1, 1, 40, 64), x.Broadcast(1, 1, 40000, 64)
	o := AttentionOptions{Starts: gotiletest.New[int32](t, dev, 5)}
	k := newAttention[tile.BF16, single](card{multiprocessors: 132}, attentionArrays[tile.BF16, tile.BF16]{out: queries, query: queries, key: keys}, keys, o)
	if k.plan.joined != k.plan.queries {
		t.Errorf("blocks join %d rows of %d", k.plan.joined, k.plan.queries)
	}
}
