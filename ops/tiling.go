package ops

import "github.com/gotile/gotile/tile"

// tiling is the shape of one step of a product: [m,k]·[k,n].
type tiling struct {
	m, n, k     int
	transposed  bool // it is for cᵀ = bᵀ·aᵀ: tensor cores take rows by 64, but columns by 8
	splits      bool // blocks may each take a part of K
	interleaved bool // parts take steps in turn, which keeps them in the same pages of memory. Short steps would share what L2 fetches.
	pairs       bool // of blocks share their loads of b
	wideBits    int  // the size of integer operands whose sums need an int192, or 0
}

// depth is that of each part of K: whole steps.
func (t tiling) depth(k, parts int) int { return tile.CeilDiv(max(k, 1), parts*t.k) * t.k }

// A unit is what multiplies.
type unit int

const (
	threads unit = iota
	warps
	warpgroups
)

// sums lists the shapes of a block's sums that suit a unit.
func (u unit) sums() (shapes [][2]int) {
	switch u {
	case threads:
		return [][2]int{{128, 128}, {128, 64}, {64, 64}, {64, 32}, {64, 16}, {32, 32}, {16, 16}}
	case warps:
		return [][2]int{{128, 256}, {128, 128}, {128, 64}, {128, 32}, {128, 16}, {64, 128}, {64, 64}, {64, 32}, {64, 16}}
	}
	for n := 256; n > 0; n -= 8 {
		if n%16 == 0 || n < 32 { // which is how wgmma takes integers
			shapes = append(shapes, [2]int{128, n}, [2]int{64, n})
		}
		if n%16 == 0 && 48 <= n && n <= 192 {
			shapes = append(shapes, [2]int{256, n}, [2]int{192, n})
		}
	}
	return shapes
}

// factors is what the types of a product, and the way that they lie in memory, allow.
type factors struct {
	unit
	mostSums   int // of a block
	step       int // along K
	size       int // of an element
	slowness   float64
	fetch      int // the sums that take as long as it does to read a row of a factor
	wideBits   int
	aAlongM    bool // a is not contiguous along K
	bAlongN    bool
	multicasts bool // blocks may run in pairs
	tall       bool // as the card is
	copied     bool // by threads, for want of TMA
	crowded    bool // two CTAs share the registers, so only small sums have room for a second part
}

// factorsOf takes factors that lie in memory as a and b do, and are at most so deep.
func factorsOf[Out, T tile.Number](c card, a, b tile.Array[T], depth int) factors {
	const threadSlowness, threadFetch = 8, 48 // slowness is beside tensor cores, for each byte
	f := factors{
		unit: threads, mostSums: 64 * 64, step: 16, size: sizeOf[T](), slowness: threadSlowness, fetch: threadFetch,
		aAlongM: a.Stride(a.Rank()-1) != 1, bAlongN: b.Stride(b.Rank()-2) != 1, tall: c.tall,
	}
	switch {
	case isInteger[T]() && f.size >= 4 && !isInteger[Out](): // an integer result wraps, so 64 bits do for it
		f.mostSums, f.wideBits = 32*32, 8*f.size
	case hasTensorCores[T]() && (!isInteger[T]() || fitsInt32[T](depth)):
		f.fitTensorCores(c, isInteger[T](), sizeOf[Out]())
		if f.copied = f.unit == warpgroups && !(suitsTMA(a) && suitsTMA(b)); f.copied {
			f.unit, f.mostSums, f.multicasts = warps, 128*256, false // its shapes, which leave registers for copying
		}
	case f.size == 4 && !isInteger[T]():
		f.mostSums, f.step = 128*128, 32
	}
	return f
}

// suitsTMA reports whether a matrix's rows, or its columns, are contiguous and a multiple of 16 bytes apart.
func suitsTMA[T any](a tile.Array[T]) bool {
	down, across := a.Stride(a.Rank()-2), a.Stride(a.Rank()-1)
	return min(down, across) == 1 && max(down, across)*sizeOf[T]()%16 == 0
}

// fitTensorCores takes the most sums, and the longest step, for which there are registers.
func (f *factors) fitTensorCores(c card, integers bool, outSize int) {
	f.unit, f.mostSums, f.step, f.slowness = warps, 128*256, 128/f.size, 1
	// Bytes pass through threads, at a register each, if they must be transposed or, for want of fp8 tensor cores, converted.
	byThreads := f.size == 1 && (f.aAlongM || f.bAlongN || c.compact && !c.fp8 && !integers)
	if byThreads {
		f.step /= 2
	}
	if c.compact {
		f.crowded = c.cramped() && f.size == 1 && !byThreads
		if f.step /= 2; byThreads || outSize == 8 || c.cramped() && f.size == 1 {
			f.mostSums /= 2
		}
	}
	if outSize == 8 || f.size == 1 && f.aAlongM && f.bAlongN && !c.compact {
		f.mostSums /= 2
	} else if !c.compact && (f.size == 2 || !f.aAlongM && !f.bAlongN) { // they are read where they land
		f.unit, f.mostSums, f.fetch, f.multicasts = warpgroups, 192*256, 4, true
	}
}

// tilings lists all that the factors allow.
func (f factors) tilings() (all []tiling) {
	for _, transposed := range []bool{false, true} {
		for _, s := range f.sums() {
			t := tiling{m: s[0], n: s[1], k: f.step, transposed: transposed, wideBits: f.wideBits}
			if t.m+t.n <= 160 && t.m >= 64 && f.slowness == 1 {
				t.k, t.interleaved = 2*t.k, true // a step must outlast the bookkeeping of one
			}
			if t.m*t.n <= f.mostSums && !(f.tall && t.m == 192) {
				t.splits = (t.m*t.n <= 64*64 || 2*t.m*t.n <= f.mostSums && !f.crowded) && f.wideBits == 0 // the last block holds two parts
				all = append(all, t)
				if t.pairs = true; f.multicasts && !transposed && t.n >= t.m {
					all = append(all, t)
				}
			}
		}
	}
	return all
}
