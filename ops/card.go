package ops

import "github.com/gotile/gotile"

// card is what decides the tiles that suit a device.
type card struct {
	multiprocessors int
	// compact is set where all factors pass through registers. Tiles then fit 99 KB of shared memory,
	// and a thread of a large block may have only two thirds of the registers that it has on Hopper.
	compact  bool
	tma      bool
	clusters bool
	fp8      bool // tensor cores take it
	tall     bool // tensor cores take 128 rows at a time, and 64 in no less time
	host     bool // it is the cpu device, and its multiprocessors are cores
}

func cardOf(q gotile.Queue) card {
	info := q.Device().Info()
	return card{
		multiprocessors: max(1, info.Multiprocessors), // a device that is not open has none, and its Launch says so
		compact:         info.Target != "" && !info.AsyncProducts,
		tma:             info.TMA, clusters: info.Clusters, fp8: info.FP8Products, tall: info.TensorMemory, host: info.Target == "",
	}
}

// cramped reports whether the producer keeps as many registers as the rest, which leaves 168 to each thread of 8 warps.
func (c card) cramped() bool { return c.compact && !c.tma }
