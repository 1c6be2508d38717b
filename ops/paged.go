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
// table or in a page, may be anything.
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

func (k paged[T, C, P, W]) Grid() tile.Grid { return tile.Blocks(k.parts, k.tiles(), k.out.Dim(0)) }

func (k paged[T, C, P, W]) Run(b tile.Block) {
	p, at := k.plan, k.tileAt(b.Count(1)-1-b.ID(1), b.ID(2)) // the last tokens see the most keys, so start with them
	end := k.steps(at)
	steps, first := end, 0
	if p.joined {
		steps = max(p.fewestSteps, int(uint32(end+b.Count(0)-1)/uint32(b.Count(0))))
		if first = min(b.ID(0)*steps, end); b.ID(0) > 0 && end <= steps { // one block does it all, and joins no other
			return
		}
	}
	k.cache.checkPages(p, at.sequence, min(first*p.keys, at.length), min((first+steps)*p.keys, at.length))
	whole, last := k.attend(at, first, min(first+steps, end)), true
	if p.joined && end > steps {
		whole, last = tile.Join(b, 0, whole, k.softmax.join)
	}
	if last {
		k.finish(at, whole)
	}
}
