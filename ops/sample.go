package ops

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

const largestVocabulary = 1 << 24

// Sample draws a token for each row of logits, which is [batch, vocabulary], from their softmax at a temperature,
// cut by top-k and then by top-p. It does not sort, and approximates nothing: tokens with equal logits stay or go together.
//
// A logit of -Inf is never drawn. A row with a NaN or +Inf, or with only -Inf, gets the token -1. It takes two launches.
func Sample[I int32 | int64 | int, T tile.F16 | tile.BF16 | float32](q gotile.Queue, tokens tile.Array[I], logits tile.Array[T], o Sampling) error {
	if err := checkSample(tokens, logits, o); err != nil || tokens.Len() == 0 {
		return err
	}
	s, n := &steps{q: q}, logits.Dim(1)
	c := chunked[T]{logits: logits, how: o, width: tileExtent(tile.CeilDiv(n, 2048), 64, n+64)}
	count := tile.CeilDiv(n, c.width)
	c.tops, c.masses, c.count = temporary[float32](s, tokens.Len(), count), temporary[float32](s, tokens.Len(), count), tileExtent(count, 32, 2048)
	s.launch(surveyor[T]{c})
	k := sampler[I, T]{c, tokens, 0}
	if _, isBF16 := any(*new(T)).(tile.BF16); isBF16 {
		k.spareBits = 16
	} else if sizeOf[T]() == 2 {
		k.spareBits = 13
	}
	s.launch(k)
	return s.finish("Sample")
}

// chunked has rows of logits, cut into so few chunks that one block can hold a number for each.
type chunked[T tile.Float] struct {
	logits       tile.Array[T]
	how          Sampling
	tops, masses tile.Array[float32] // [batch, chunks]: the greatest logit of each, and the sum of its weights, where that one has 1
	count, width int                 `tile:"const"` // the most chunks of a row, and the logits of each
}

// height is the number of chunks in a tile of about n logits.
func (c chunked[T]) height(n int) int { return min(c.count, max(1, n/c.width)) }

// weigh returns the weights of the logits from floor up, where top has 1, and 0 for the others.
func weigh(logits, top tile.Tile[float32], floor, temperature float32) tile.Tile[float32] {
	scale := min(math.Log2E/temperature, math.MaxFloat32)
	return tile.Map2(logits, top, func(logit, top float32) float32 {
		if logit < floor {
			return 0
		}
		return mathf.FastExp2((logit - top) * scale)
	})
}

// surveyor reads all logits, on all multiprocessors.
type surveyor[T tile.Float] struct{ chunked[T] }

func (k surveyor[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.tops.Dim(1), k.height(4096)), k.tops.Dim(0))
}

func (k surveyor[T]) Run(b tile.Block) {
	j, row, n := b.ID(0), b.ID(1), k.height(4096)
	logits := tile.As[float32](k.logits.Index(0, row).Tiled(n*k.width).Pad(tile.Convert[T](math.Inf(-1))).Load(j)).Reshape(n, k.width)
	tops := logits.Max(1)
	k.tops.Index(0, row).Tiled(n).Store(tops.Reshape(n), j)
	if temperature, _, _ := k.how.row(row); temperature > 0 {
		k.masses.Index(0, row).Tiled(n).Store(weigh(logits, tops, -math.MaxFloat32, temperature).Sum(1).Reshape(n), j)
	}
}

// sampler gives each row a block, which goes back only to the chunks that reach a floor, under which tokens are left out.
type sampler[I tile.Integer, T tile.Float] struct {
	chunked[T]
	tokens    tile.Array[I]
	spareBits int `tile:"const"` // the last ones of a float32, which are 0 in any T
}

func (k sampler[I, T]) Grid() tile.Grid { return tile.Blocks(k.tokens.Len()) }

// Hints keeps the assembler from spilling to fit a second block.
func (k sampler[I, T]) Hints() tile.Hints { return tile.Hints{Warps: min(16, k.count/8), Occupancy: 1} }

func (k sampler[I, T]) Run(b tile.Block) { k.tokens.Set(I(k.draw(b, b.ID(0))), b.ID(0)) }

// A visitor is shown some chunks of logits, and their numbers.
type visitor func(logits tile.Tile[float32], numbers tile.Tile[int])

func (k sampler[I, T]) draw(b tile.Block, row int) int {
	temperature, topK, topP := k.how.row(row)
	if !canSample(temperature, topK, topP) {
		panic("ops.Sample: " + samplingRule)
	}
	seed, logits, none := k.how.nextSeed(row), k.logits.Index(0, row), tile.Convert[T](math.Inf(-1))
	tops := k.tops.Index(0, row).Tiled(k.count).Pad(mathf.Inf(-1)).Load(0)
	top := tops.Max(0).Item()
	chunk := func(i int) tile.Tile[float32] { return tile.As[float32](logits.Tiled(k.width).Pad(none).Load(i)) }
	if !isFinite(top) {
		return -1
	} else if temperature == 0 {
		i := tops.ArgMax(0).Item()
		return i*k.width + chunk(i).ArgMax(0).Item()
	}

	// list notes the chunks that reach a floor. It returns a function that shows them, several at a time, with their numbers.
	listed, sums := tile.Shared[int32](b, k.count), tile.Shared[float32](b, k.count)
	whole := logits.Len() / k.width // rows of a constant length spare a mask for each logit
	chunks := logits.Slice(0, 0, whole*k.width).Reshape(whole, k.width)
	list := func(floor float32) func(visitor) {
		marks := reaching(tops, floor)
		listed.Scatter(tile.As[int32](tile.Iota(0, k.count)), tile.As[int](marks.Scan(0, plus).Mul(marks)).Sub(tile.Full(1)))
		n := int(marks.Sum(0).Item())
		return func(visit visitor) {
			by := func(height int) {
				for i := range tile.CeilDiv(n, height) {
					numbers := tile.As[int](listed.Slice(0, 0, n).Tiled(height).Pad(-1).Load(i)).Reshape(height, 1)
					visit(tile.As[float32](chunks.Gather(none, numbers, tile.Iota(1, 1, k.width))), numbers)
				}
			}
			if few, many := k.height(4096), k.height(16384); few == many || n <= 2*few {
				by(few)
			} else {
				by(many)
			}
			if whole*k.width < logits.Len() {
				visit(chunk(whole).Reshape(1, k.width), tile.Full(whole, 1, 1))
			}
		}
	}
	massesFrom := func(floor float32) tile.Tile[float32] {
		list(floor)(func(logits tile.Tile[float32], numbers tile.Tile[int]) {
			sums.Scatter(weigh(logits, tile.Full(top), floor, temperature).Sum(1), numbers)
		})
		return sums.Tiled(k.count).Load(0).Mul(tile.As[float32](reaching(tops, floor)))
	}

	floor := float32(-math.MaxFloat32)
	masses := k.masses.Index(0, row).Tiled(k.count).Load(0).Mul(weigh(tops, tile.Full(top), floor, temperature))
	if topK > 0 && topK < logits.Len() {
		// The k-th of the chunks' tops is a floor for the k-th of all, and leaves about k chunks.
		bins := tile.Shared[int32](b, k.bins())
		floor = k.nth(topK, floor, top, bins, func(visit visitor) { visit(tops, tile.Iota(0, k.count)) })
		floor = k.nth(topK, floor, top, bins, list(floor))
		masses = massesFrom(floor)
	}

	// If top-p leaves out the token that is drawn, then also all that are no likelier. So it draws again, from the others.
	limit := topP * masses.Sum(0).Item()
	for round := uint64(0); ; round++ {
		words := tile.Random(seed, round)
		i := pick(masses, words[0], words[1])
		own := chunk(i)
		token := i*k.width + pick(weigh(own, own.Max(0), floor, temperature), words[2], words[3])
		if topP == 0 || topP == 1 {
			return token
		}
		floor = floatAt(rankOf(tile.Convert[float32](logits.At(token))) + 1)
		if masses = massesFrom(floor); masses.Sum(0).Item() < limit {
			return token
		}
	}
}

func (k sampler[I, T]) bins() int { return max(k.count, 256) }

// nth returns a floor, from low up, that keeps the n greatest of the logits that each shows, and their equals. It is a radix selection:
// each round counts the logits between two ranks in bins, from the greatest down, and goes on with the bin of the n-th.
func (k sampler[I, T]) nth(n int, low, top float32, bins tile.Array[int32], each func(visitor)) float32 {
	hi := rankOf(top) >> k.spareBits
	for below := uint32(hi - rankOf(low)>>k.spareBits); below > 0; {
		shift := max(0, bits.Len32(below)-bits.Len32(uint32(k.bins()-1)))
		bins.Tiled(k.bins()).Store(tile.Zeros[int32](k.bins()), 0)
		each(func(logits tile.Tile[float32], _ tile.Tile[int]) {
			bins.ScatterAdd(tile.Full[int32](1), tile.Map(logits, func(logit float32) int {
				if distance := uint32(hi - rankOf(logit)>>k.spareBits); distance <= below {
					return int(distance >> (shift & 31))
				}
				return k.bins()
			}))
		})
		ends := bins.Tiled(k.bins()).Load(0).Scan(0, plus)
		passed := uint32(k.bins()) - uint32(reaching(ends, int32(n)).Sum(0).Item())
		if int(passed) == k.bins() {
			return low
		}
		hi, below = hi-int32(passed<<shift), min(below-passed<<shift, 1<<shift-1)
		if n -= int(ends.Sub(ends.Mul(reaching(ends, int32(n+1)))).Max(0).Item()); n == 0 { // the n-th is the last of its bin
			hi, below = hi-int32(below), 0
		}
	}
	return max(low, floatAt(hi<<k.spareBits))
}

// rankOf numbers the float32s in their order, from 0 for both zeros.
func rankOf(x float32) int32 {
	rank := tile.Bitcast[int32](x)
	if rank < 0 {
		return math.MinInt32 - rank
	}
	return rank
}

func floatAt(rank int32) float32 {
	if rank < 0 {
		rank = math.MinInt32 - rank
	}
	return tile.Bitcast[float32](rank)
}

// reaching gives 1 for each element from floor up, and 0 for the others.
func reaching[V int32 | uint64 | float32](x tile.Tile[V], floor V) tile.Tile[int32] {
	return tile.Map(x, func(v V) int32 {
		if v >= floor {
			return 1
		}
		return 0
	})
}

func plus[V int32 | uint64](a, b V) V { return a + b }

// pick draws an index in proportion to the weights, by 64 random bits. The greatest weight is at least 1.
// It adds them as integers, since a running sum of floats would lose the small ones.
func pick(weights tile.Tile[float32], high, low uint32) int {
	ends := tile.As[uint64](weights.Scale((1<<62)/largestVocabulary)).Scan(0, plus)
	point, _ := bits.Mul64(uint64(high)<<32|uint64(low), ends.Max(0).Item())
	return ends.Dim(0) - int(reaching(ends, point+1).Sum(0).Item())
}
