package ops

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// attentionWork is what the time of a call of Attention depends on.
type attentionWork struct {
	card
	heads, queries, keys int // heads of queries, in all batches
	keyHeads             int
	sequences            int  // in each head; queries and keys are those of one
	window               int  // the most keys that a query sees
	keySize, valueSize   int  // of an element
	rowBytes             int  // of a key and its value
	straddles            bool // rows lie across the 32-byte sectors of memory
	causal               bool // or likely to be much like that
	extras               int  // that take registers: one for a window, a Score or a Mask, and one for logSum
}

// attentionWorkOf takes packed sequences to be equally long, since only the device knows.
func attentionWorkOf[T, V any](c card, p pattern, query tile.Array[T], value tile.Array[V]) attentionWork {
	n := p.sequences()
	w := attentionWork{
		card: c, heads: query.Dim(0) * query.Dim(1), keyHeads: value.Dim(0) * value.Dim(1), sequences: n, queries: tile.CeilDiv(query.Dim(2), n), keys: tile.CeilDiv(value.Dim(2), n),
		keySize: sizeOf[T](), valueSize: sizeOf[V](),
		rowBytes: query.Dim(3)*sizeOf[T]() + value.Dim(3)*sizeOf[V](), straddles: sizeOf[V]() > 1 && value.Stride(2)*sizeOf[V]()%32 != 0, causal: p.bounded || p.mask != nil,
	}
	if w.window = w.keys; p.windowed {
		w.window = p.before + 1 + p.after
	}
	return w
}

func (w attentionWork) blocks(p attentionPlan) int {
	return w.heads * w.sequences * tile.CeilDiv(w.queries, p.queries)
}

// cycles estimates the time of a plan, well enough to rank it. The constants are fitted to an H100's timings in bf16.
func (w attentionWork) cycles(p attentionPlan, parts int) float64 {
	blocks := w.blocks(p) * parts
	resident := float64(min(max(1, p.resident), tile.CeilDiv(blocks, w.multiprocessors)))
	warpgroups, keys := resident*float64(p.queries)/64, float64(p.keys)

	// A trip of the loop waits for the tensor cores, for the softmax, for loads, or for a warpgroup's own last step.
	depth, valueDepth := p.depth*min(w.keySize, 2)/2, p.valueDepth*min(w.valueSize, 2)/2 // fp8 is twice as quick
	products, softmax := keys*float64(depth+valueDepth)/32+135, 5.5*keys
	loads := keys * float64(piecesOfRow(depth)+piecesOfRow(valueDepth)) * 1.85
	if w.straddles {
		loads *= 2.4
	}
	trip := overlapped(warpgroups*products, warpgroups*softmax, resident*loads, products+softmax+220)
	block := func(seen int) float64 {
		seen = min(seen, w.window+p.queries)
		return float64(tile.CeilDiv(seen, p.keys*parts))*trip + 11*warpgroups*float64(p.valueDepth)
	}

	waves, longest := float64(blocks)/(resident*float64(w.multiprocessors)), block(w.keys)
	compute := math.Ceil(waves) * longest
	if w.causal { // blocks go to whoever is free, and the shortest come last
		shortest := block(min(max(w.keys-w.queries, 0)+p.queries, w.keys))
		compute = max(longest, waves*(shortest+longest)/2+shortest/2)
	}
	memory := float64(w.sequences*(w.heads*w.queries+w.keyHeads*w.keys)) * float64(w.rowBytes) / (11.5 * float64(w.multiprocessors))
	return overlapped(compute, memory) + float64(parts*p.joined*p.valueDepth)/3
}

// piecesOfRow is the number of runs in which TMA copies a row of a tile.
func piecesOfRow(depth int) int { return tile.CeilDiv(depth, 64) }

// overlapped is the time of things that go on at once, and get a little in each other's way.
func overlapped(times ...float64) float64 {
	sum := 0.0
	for _, t := range times {
		sum += t * t * t * t
	}
	return math.Sqrt(math.Sqrt(sum))
}

// abreast returns how many heads run side by side, each from its longest block to its shortest. The more there are,
// the less of a long block is left at the end. But their keys should stay in L2, and short heads are best read twice in a row.
func (w attentionWork) abreast() int {
	const cached, perKey = 16 << 20, 8 << 10
	bytes := w.keys * w.rowBytes
	if !w.causal || w.heads == 0 {
		return 1
	} else if w.keyHeads*bytes <= cached {
		return w.heads
	}
	n := max(1, min(cached, perKey*w.keys)/bytes*(w.heads/w.keyHeads))
	for w.heads%n != 0 {
		n--
	}
	return n
}
