package ops

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/tile"
)

// A family is the tilings that serve one weight b, whatever the batch of rows in a. Each costs a compile, so there are few.
type family struct {
	tilings []tiling
	recent  [16]atomic.Pointer[choice] // choosing takes nearly as long as a launch
}

const familySize = 24

type choice struct {
	sizes [4]int
	tiling
	parts int
}

// best returns the tiling, and the number of parts of K, that take the least time.
func (p problem) best() (_ tiling, parts int) {
	if p.host && p.wideBits == 0 {
		return p.hostTiling()
	}
	f, sizes := p.family(), [4]int{p.results[0][0], p.results[0][1], p.k, p.count}
	recent := &f.recent[sizes[0]%len(f.recent)]
	if c := recent.Load(); c != nil && c.sizes == sizes && len(p.results) == 1 {
		return c.tiling, c.parts
	}
	c, least := &choice{sizes: sizes}, math.Inf(1)
	for _, t := range f.tilings {
		if n, time := p.bestParts(t); time < least {
			c.tiling, c.parts, least = t, n, time
		}
	}
	if c.splits = c.splits && !p.whole; len(p.results) == 1 {
		recent.Store(c)
	}
	return c.tiling, c.parts
}

// weight is all that a family depends on.
type weight struct {
	card
	factors
	n, k  int
	whole bool
}

// families holds one for each weight that has been seen. Weights of like size share it, so there are only so many.
var families sync.Map

func (p problem) family() *family {
	n := p.results[0][1]
	step := 1 << max(0, bits.Len(uint(n))-7)
	w := weight{p.card, p.factors, tile.CeilDiv(n, step) * step, tileExtent(p.k, 64, 1<<16), p.whole}
	f, known := families.Load(w)
	if !known {
		f, _ = families.LoadOrStore(w, &family{tilings: w.chooseTilings()})
	}
	return f.(*family)
}

// chooseTilings adds one tiling at a time: that which leaves the least loss, over batches of all sizes, beside the best for each.
func (w weight) chooseTilings() (chosen []tiling) {
	all := w.tilings()
	if len(all) <= familySize {
		return all
	}
	losses := make([][]float64, len(all)) // of each tiling at each batch
	for m, i := 8, 0; m < 1<<14; m, i = m+max(8, m/12), i+1 {
		p := problem{w.card, w.factors, [][2]int{{m, w.n}}, w.k, 1, w.whole}
		if w.whole { // it is one of few or of many
			p.count = 4 << (i % 4 * 2)
		}
		times := make([]float64, len(all))
		for j, t := range all {
			_, times[j] = p.bestParts(t)
		}
		least := slices.Min(times)
		for j, time := range times {
			losses[j] = append(losses[j], (time/least-1)*time/least)
		}
	}
	left := slices.Repeat([]float64{math.MaxFloat32}, len(losses[0]))
	for range familySize {
		best, least := 0, math.Inf(1)
		for j, own := range losses {
			sum := 0.0
			for i, loss := range own {
				sum += min(loss, left[i])
			}
			if sum < least {
				best, least = j, sum
			}
		}
		for i, loss := range losses[best] {
			left[i] = min(loss, left[i])
		}
		if chosen = append(chosen, all[best]); least == 0 {
			break
		}
	}
	return chosen
}
