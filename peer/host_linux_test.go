package peer_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/peer"
)

const noAtomics = cuda.Unreachable("the GPUs have no native peer atomics")

// relayed returns ranks of which two cannot share memory.
func relayed(t *testing.T, name string, size int) []*peer.Group {
	return closing(t, must(peer.LocalWith(noAtomics, open(t, name, size)...)))
}

func TestCollectivesGoThroughTheHost(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		onEach(t, relayed(t, name, 3), func(g *peer.Group) error {
			_, err := peer.Symmetric[int](g, 1)
			return errors.Join(refused(err, "between ranks 0 and 2", string(noAtomics)), mistakes(g), collectives(g))
		})
	}
}

// manyRounds moves more than fits in a mailbox at once.
func manyRounds(g *peer.Group) error {
	return drawn[int32](g, 1, 4, 150_000, blocking, replayed)
}

func TestLongArraysGoThroughTheHost(t *testing.T) { onEach(t, relayed(t, "cpu", 3), manyRounds) }

func TestSumsAreTheSameWhateverTheWay(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, n := 1+random.IntN(6), 1+random.IntN(200)
		terms := series(size, func(int) []float32 { return series(n, func(int) float32 { return float32(random.NormFloat64()) }) })
		for _, groups := range [][]*peer.Group{local(t, "cpu", size), relayed(t, "cpu", size)} {
			onEach(t, groups, func(g *peer.Group) error {
				a := must(gotile.FromSlice(g.Device(), terms[g.Rank()]))
				return expect("AllReduce", peer.AllReduce(g, a), a, func(i int) (total float32) {
					for _, term := range terms {
						total += term[i]
					}
					return total
				})
			})
		}
	}
}

func TestARankLeavesTheHost(t *testing.T) {
	groups := relayed(t, "cpu", 2)
	groups[1].Close()
	a := gotiletest.New[int](t, groups[0].Device(), 2)
	if err := refused(peer.AllReduce(groups[0], a), "rank 1 has closed"); err != nil {
		t.Error(err)
	}
}
