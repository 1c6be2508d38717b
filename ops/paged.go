package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// PagedAttention is [Attention] on the keys and values of a cache, whose type may be narrower
// than the query's, such as fp8. They are converted to T, or from fp8 to F16 if T has
// 16 bits or fewer; a query then keeps all its bits down to 2⁻²⁸ of its greatest element. d is at most 512.
//
// The table and the lengths are read on the device, so one graph serves every step of decoding.
// A length counts the queries' own tokens. One that is negative or too long for the table is a
// fault, and so is a page that it needs and the cache lacks. What lies past a length, in the
// table or in a page, may be anything. The work is shared out as if the longest sequence filled the table.
func PagedAttention[T, C tile.Float](q gotile.Queue, out, query tile.Array[T], cache PagedCache[C], o AttentionOptions) error {
	if err := checkPaged(out, query, cache, o); err != nil || out.Len() == 0 {
		return err
	}
	return attendToPages(q, out, query, cache, false, o)
}

// attendToPages chooses the types that the kernels work in.
func attendToPages[T, C tile.Float](q gotile.Queue, out, query tile.Array[T], cache PagedCache[C], latent bool, o AttentionOptions) error {
	switch {
	case sizeOf[T]() == 8:
		return newAttender[T, double](cardOf(q), out, query, cache, latent, o).launch(q)
	case sizeOf[T]() == 1 || sizeOf[T]() == 2 && sizeOf[C]() == 1: // one instruction makes F16s of two fp8s
		return newAttender[tile.F16, single](cardOf(q), out, query, cache, latent, o).launch(q)
	}
	return newAttender[T, single](cardOf(q), out, query, cache, latent, o).launch(q)
}

func (k attender[T, C, P, W]) launch(q gotile.Queue) error {
	if k.plan.even {
		return k.launchEvenly(q)
	}
	return q.Launch(paged[T, C, P, W]{k})
}

// paged gives each block one part of the keys of one sequence.
type paged[T, C, P tile.Float, W precision[W]] struct{ attender[T, C, P, W] }

func (k paged[T, C, P, W]) Grid() tile.Grid { return tile.Blocks(k.tiles(), k.out.Dim(0), k.parts) }

func (k paged[T, C, P, W]) Run(b tile.Block) {
	p, at := k.plan, k.tileAt(b.Count(0)-1-b.ID(0), b.ID(1)) // the last tokens see the most keys, so start with them
	steps := k.steps(at)
	first, end, shared := 0, steps, p.joined && steps > p.fewestSteps
	if shared {
		first, end = k.boundary(b.ID(2), steps), k.boundary(b.ID(2)+1, steps)
	} else if b.ID(2) > 0 { // one block does it all, and joins no other
		return
	}
	k.cache.checkPages(p, at.sequence, min(first*p.keys, at.length), min(end*p.keys, at.length))
	whole, last := k.attend(at, first, end), true
	if shared {
		whole, last = tile.Join(b, 2, whole, k.softmax.join)
	}
	if last {
		k.finish(at, whole)
	}
}

// boundary returns the step at which a part starts. Later parts run later, and are shorter, so that all multiprocessors end together.
func (k paged[T, C, P, W]) boundary(part, steps int) int {
	const one = 1 << 12
	x := uint32(part) * one / uint32(k.parts)
	return (int(x+x*(one-x)/one*k.taper/100)*steps + one/2) / one
}
