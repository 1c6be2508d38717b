package main

import (
	"math"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// sampling says how a token is drawn. A temperature of 0 picks the likeliest.
type sampling struct {
	temperature float32
	topK        int     // if not 0, a token is left out if so many are likelier
	topP        float32 // if not 0, it is left out if the likelier ones have so much of the probability
	seed        uint64
}

// pick appends a token to each text.
type pick struct {
	texts
	sampling
	logits       tile.Array[float32] // [sequences, vocabulary]
	tiles, width int                 `tile:"const"` // of a row of logits
	draws        bool                `tile:"const"`
}

func newPick(t texts, s sampling, logits tile.Array[float32]) pick {
	width := min(powerOfTwo(logits.Dim(1)), 4096)
	return pick{t, s, logits, tile.CeilDiv(logits.Dim(1), width), width, s.temperature > 0}
}

// noToken is picked from logits that are not all finite. Its embedding is padding, so queued steps can go on.
const noToken = -1

type choice struct {
	logit float32
	token int32
}

// likelier prefers the earlier of equals.
func likelier(a, b choice) choice {
	if b.logit > a.logit || b.logit == a.logit && b.token < a.token {
		return b
	}
	return a
}

func (k pick) Grid() tile.Grid { return tile.Blocks(k.tiles, k.logits.Dim(0)) }

// Hints gives more threads to the one block that draws.
func (k pick) Hints() (h tile.Hints) {
	if k.draws {
		h.Warps = k.width / 8 / tile.WarpSize
	}
	return h
}

// Run finds the best of one tile of logits. The last block of a text goes on with the best of all.
func (k pick) Run(b tile.Block) {
	j, sequence := b.ID(0), b.ID(1)
	logits := k.logits.Index(0, sequence)
	choices := tile.MapIndex(logits.Tiled(k.width).Pad(-math.MaxFloat32).Load(j), func(logit float32, at tile.Coord) choice {
		if mathf.IsNaN(logit) || mathf.IsInf(logit, 0) {
			return choice{mathf.Inf(1), noToken}
		}
		return choice{logit, int32(j*k.width + at[0])}
	})
	best, last := tile.Join(b, 0, choices.Reduce(0, likelier).Item(), likelier)
	if !last {
		return
	}
	token, length := int(best.token), k.lengths.At(sequence)
	if k.draws && token != noToken {
		bits := tile.Random(k.seed, uint64(sequence)<<32|uint64(length))
		token = k.draw(logits, best.logit, uint64(bits[0])<<32|uint64(bits[1]))
	}
	k.tokens.Set(token, sequence, int(length))
	k.lengths.Set(length+1, sequence)
}

// draw samples without sorting. It draws a token, and if topK or topP leave that out, draws again from the likelier ones.
func (k pick) draw(logits tile.Array[float32], top float32, seed uint64) int {
	scale := min(math.Log2E/k.temperature, math.MaxFloat32)
	weigh := func(logits tile.Tile[float32], floor float32) tile.Tile[float32] {
		return tile.Map(logits, func(logit float32) float32 {
			if logit <= floor {
				return 0
			}
			return mathf.FastExp2((logit - top) * scale)
		})
	}
	// above adds up the tiles of weights of the tokens above a floor, and counts those.
	above := func(floor float32) (tile.Tile[float32], int) {
		sums, counts := tile.Zeros[float32](k.width), tile.Zeros[int32](k.width)
		tiles := logits.Tiled(k.width).Pad(mathf.Inf(-1))
		for j := range tiles.Count(0) {
			x := tiles.Load(j)
			sums, counts = sums.Add(weigh(x, floor)), tile.Map2(counts, x, func(count int32, logit float32) int32 {
				if logit > floor {
					count++
				}
				return count
			})
		}
		return sums, int(counts.Sum(0).Item())
	}

	floor := mathf.Inf(-1)
	sums, _ := above(floor)
	total := sums.Sum(0).Item()
	for round := uint64(0); ; round++ {
		// First a place in the tiles, and then one of the tiles.
		place := race(sums, seed, 2*round)
		tokens := tile.Map(tile.Iota(0, k.tiles), func(j int) int { return j*k.width + place })
		token := race(weigh(logits.Gather(mathf.Inf(-1), tokens), floor), seed, 2*round+1)*k.width + place
		if k.topK == 0 && k.topP == 0 {
			return token
		}
		floor = logits.At(token)
		var count int
		sums, count = above(floor)
		if (k.topK == 0 || count < k.topK) && (k.topP == 0 || sums.Sum(0).Item() < k.topP*total) {
			return token
		}
	}
}

// race draws an index in proportion to the weights: the one with the shortest of exponential waits at those rates.
func race(weights tile.Tile[float32], seed, heat uint64) int {
	return tile.MapIndex(weights, func(weight float32, at tile.Coord) float32 {
		uniform := (float32(tile.Random(seed, heat<<32|uint64(at[0]))[0]>>9) + 0.5) / (1 << 23)
		return weight / -mathf.Log(uniform)
	}).ArgMax(0).Item()
}
