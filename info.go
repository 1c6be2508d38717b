package gotile

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// Info describes a device. A kernel runs whatever it says, which is for choosing the tiles that are fastest.
type Info struct {
	Name            string // such as "NVIDIA H100 80GB HBM3"
	Target          string // one of [Targets]; empty for the cpu device
	Multiprocessors int
	Memory          int64 // in bytes

	// The rest is what the target's code has. It is all zero for the cpu device.

	SharedBytes int  // the most shared memory of a block, for its stages and Shared arrays
	TMA         bool // an engine copies tiles, and leaves the threads that multiply more registers
	Clusters    bool // a block's long rows can be spread over several multiprocessors
	// AsyncProducts says that tensor cores read factors from shared memory, and run on while threads
	// do other things. Otherwise all factors pass through registers, which leaves fewer for sums.
	AsyncProducts bool
	FP8Products   bool // tensor cores take E4M3 and E5M2 as they are, rather than as F16
	TensorMemory  bool // they keep sums in a memory of their own, and reach their rate only on multiples of 128 rows
}

// Info describes d.
func (d *Device) Info() Info {
	card := d.inner().Info()
	info := Info{Name: card.Name, Target: card.Target, Multiprocessors: card.Multiprocessors, Memory: card.Memory}
	if t := target.Named(card.Target); t != nil {
		info.SharedBytes, info.TMA, info.Clusters = t.SharedBytes-t.ReservedBytes, t.Has(target.TMA), t.Has(target.Clusters)
		info.TensorMemory = t.TensorColumns > 0
		for _, p := range t.Products {
			info.AsyncProducts = info.AsyncProducts || p.Unit != ir.Warpwise
			info.FP8Products = info.FP8Products || slices.Contains(p.Factors, ir.E4M3)
		}
	}
	return info
}

// Targets lists the targets that [Compile] and [Open] take, such as "sm_90a", the newest first.
func Targets() []string { return target.Names() }
