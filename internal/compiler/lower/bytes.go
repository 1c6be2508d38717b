package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// readDealtBytes loads a tile whose words are each dealt out to four lanes, as pairs of 4-bit elements are for a product.
// A load for each byte would keep shared memory too busy, so all four load whole vectors, and pick their own bytes.
func (l *lowerer) readDealtBytes(layout linear.Layout, k ir.Kind, b buffer) (f fragment, ok bool) {
	dealt := layout.Lane[:2]
	next := slices.IndexFunc(layout.Register, func(bit uint32) bool { return b.offsets.Apply(bit) == 4 })
	if k.Size() != 1 || k == ir.Bool || next < 0 || !slices.Equal(dealt.Then(b.offsets), linear.Map{1, 2}) ||
		(dealt.Mask()|layout.Register[next])&b.shape.OddBits() != 0 {
		return f, false
	}
	whole := layout.Without(dealt.Mask())
	whole.Register = slices.Concat(dealt, whole.Register)
	words, run := l.readShared(whole, k, b, false), layout.Register[next:next+1]
	own := l.plus(l.times(l.masked(l.thread, 3), 0x11), 0x40)
	f = emptyFragment(layout)
	for _, first := range images(layout.Register.Without(run.Mask())) {
		two := l.pack(words.along(slices.Concat(dealt, run), first))
		f.put(run, first, l.unpack(k, values{l.PickBytesBy(two[0], two[1], own)})[:2])
	}
	return f, true
}
