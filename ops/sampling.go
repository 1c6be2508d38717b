package ops

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// Sampling says how [Sample] draws. The zero value picks the likeliest token, the first of equals.
type Sampling struct {
	Temperature float32 // divides the logits; 0 picks the likeliest token
	TopK        int     // if not 0, a token is left out if so many are likelier
	TopP        float32 // if not 0, it is then left out if the likelier ones have so much of the probability that TopK has left
	Seed        uint64

	// Each of these is [batch] or left zero, and takes the place of the field above. A value out of range is a fault.
	// A row that has its own seed draws the same wherever it lies in the batch.
	Temperatures tile.Array[float32]
	TopKs        tile.Array[int32]
	TopPs        tile.Array[float32]
	Seeds        tile.Array[uint64]

	// Counters is [batch] or left zero. A row's draw depends on its counter, to which Sample then adds 1, so
	// each replay of a graph draws anew. Without counters, equal seeds and logits give equal tokens.
	Counters tile.Array[int32]
}

// ofRow returns a row's own value, if rows have their own. It is kernel code, as are the next three.
func ofRow[V any](own tile.Array[V], row int, common V) V {
	if own.Rank() == 0 {
		return common
	}
	return own.At(row)
}

// row returns how one row is drawn.
func (o Sampling) row(i int) (temperature float32, topK int, topP float32) {
	return ofRow(o.Temperatures, i, o.Temperature), int(ofRow(o.TopKs, i, int32(min(o.TopK, math.MaxInt32)))), ofRow(o.TopPs, i, o.TopP)
}

// nextSeed returns that of a row's next draw.
func (o Sampling) nextSeed(row int) uint64 {
	count := ofRow(o.Counters, row, 0)
	if o.Counters.Rank() == 1 {
		o.Counters.Set(count+1, row)
	}
	stream := uint64(uint32(count))
	if o.Seeds.Rank() == 0 {
		stream |= uint64(row) << 32
	}
	words := tile.Random(ofRow(o.Seeds, row, o.Seed), stream)
	return uint64(words[0])<<32 | uint64(words[1])
}

func canSample(temperature float32, topK int, topP float32) bool {
	return temperature >= 0 && isFinite(temperature) && topK >= 0 && topP >= 0 && topP <= 1
}

const samplingRule = "a temperature and a top-k must be finite and not negative, and a top-p from 0 to 1"

func checkSample[I, T any](tokens tile.Array[I], logits tile.Array[T], o Sampling) error {
	if logits.Rank() != 2 || tokens.Rank() != 1 || tokens.Dim(0) != logits.Dim(0) || logits.Dim(1) < 1 || logits.Dim(1) > largestVocabulary {
		return fmt.Errorf("ops.Sample: tokens must be [batch] and logits [batch,vocabulary], with 1 to %d in that, but tokens is %s and logits is %s",
			largestVocabulary, describe(tokens), describe(logits))
	}
	if !canSample(o.Temperature, o.TopK, o.TopP) {
		return fmt.Errorf("ops.Sample: %s, but they are %v, %d and %v", samplingRule, o.Temperature, o.TopK, o.TopP)
	}
	return cmp.Or(
		checkOfRows("Counters", o.Counters, tokens), checkOfRows("Temperatures", o.Temperatures, tokens),
		checkOfRows("TopKs", o.TopKs, tokens), checkOfRows("TopPs", o.TopPs, tokens), checkOfRows("Seeds", o.Seeds, tokens),
		checkApart("Sample", overlap.Out("tokens", tokens), overlap.Out("Counters", o.Counters), overlap.In("logits", logits),
			overlap.In("Temperatures", o.Temperatures), overlap.In("TopKs", o.TopKs), overlap.In("TopPs", o.TopPs),
			overlap.In("Seeds", o.Seeds)),
	)
}

func checkOfRows[V, I any](name string, own tile.Array[V], tokens tile.Array[I]) error {
	if !isZero(own) && !sameShape(own, tokens) {
		return fmt.Errorf("ops.Sample: %s must be %s as tokens is, or left zero, but it is %s", name, describe(tokens), describe(own))
	}
	return nil
}
