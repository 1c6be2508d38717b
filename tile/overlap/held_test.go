package overlap_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

type (
	holder[T any] struct {
		scale float32
		_     tile.Array[int8] // left zero
		inner T
	}
	embedder struct{ tile.Array[int16] }
)

// bury puts an array at some depth in each kind of value that a kernel takes.
func bury(r *rand.Rand, a tile.Array[int16]) any {
	v := []any{a, &a, embedder{a}, holder[tile.Array[int16]]{inner: a}, [2]tile.Array[int16]{1: a}}[r.IntN(5)]
	for range r.IntN(4) {
		v = []any{holder[any]{scale: 1, inner: v}, &holder[[]any]{inner: []any{nil, (*embedder)(nil), v}}, [][1]any{{[]byte("x")}, {v}}}[r.IntN(3)]
	}
	return v
}

func TestHeldAgreesWithIn(t *testing.T) {
	r, refused := rand.New(rand.NewPCG(1, 2)), 0
	const trials = 5000
	for range trials {
		out, in := at[int32](4*r.IntN(16), []int{3, 2}, []int{4, 1}), anyStrides[int16](r)
		want := overlap.Check(overlap.Out("out", out), overlap.In("an array in f", in))
		got := overlap.Check(overlap.Out("out", out), overlap.Held("f", bury(r, in)))
		if (got == nil) != (want == nil) || got != nil && got.Error() != want.Error() {
			t.Fatalf("got %v, want %v", got, want)
		} else if got != nil {
			refused++
		}
	}
	if refused < trials/20 || refused > trials-trials/20 {
		t.Errorf("%d of %d overlap, which leaves one answer barely tested", refused, trials)
	}
}

func TestAHeldArrayMayOverlapWhatIsOnlyRead(t *testing.T) {
	x, out := at[int16](0, []int{8}, nil), at[int16](64, []int{8}, nil)
	if err := overlap.Check(overlap.Out("out", out), overlap.Out("unused", tile.Array[int]{}), overlap.In("x", x), overlap.Held("f", embedder{x}), overlap.Held("g", nil)); err != nil {
		t.Error(err)
	}
}

func TestAValueThatRefersToItselfIsRefused(t *testing.T) {
	loop := make([]any, 2)
	loop[0], loop[1] = loop, loop
	if err := overlap.Check(overlap.Held("f", loop)); err == nil || !strings.Contains(err.Error(), "does it refer to itself?") {
		t.Errorf("got %v", err)
	}
}
