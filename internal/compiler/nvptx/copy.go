package nvptx

import (
	"fmt"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// This file has the copies that go on while their thread does other things.

// LeastCopy is the fewest bytes that CopyIn takes.
const LeastCopy = 4

// CopyIn starts to copy 4, 8 or 16 aligned bytes from global to shared memory.
func (b Builder) CopyIn(to, from *ir.Value, bytes int) {
	cache := "ca"
	if bytes == 16 {
		cache = "cg" // only whole 16 bytes can bypass L1
	}
	b.do("cp.async."+cache+".shared.global", memoryAt(to), memoryAt(from), bytes)
}

// CopyInPadded is CopyIn of 16 bytes, of which only the first few are read. The rest are zero.
func (b Builder) CopyInPadded(to, from, read *ir.Value) {
	b.do("cp.async.cg.shared.global", memoryAt(to), memoryAt(from), 16, read)
}

// HoldUntilCopied keeps an mbarrier's phase open until the thread's copies so far have landed.
func (b Builder) HoldUntilCopied(barrier *ir.Value) {
	b.do("cp.async.mbarrier.arrive.shared.b64", memoryAt(barrier))
}

// AwaitCopies waits until the thread's copies have landed.
func (b Builder) AwaitCopies() { b.do("cp.async.wait_all") }

// Send starts a store to the shared memory of a CTA of the cluster, and counts its bytes at an mbarrier there.
func (b Builder) Send(address, x, barrier *ir.Value) {
	b.do("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"+memoryType(x.Kind(), 1), memoryAt(address), x, memoryAt(barrier))
}

// PrefetchMap has TMA fetch a tensor map.
func (b Builder) PrefetchMap(tensorMap *ir.Value) { b.do("prefetch.tensormap", memoryAt(tensorMap)) }

// RefreshMap drops what TMA remembers of the address of a map that the host wrote.
func (b Builder) RefreshMap(tensorMap *ir.Value) {
	b.do("fence.proxy.tensormap::generic.acquire.sys", memoryAt(tensorMap), 128)
}

// LoadBox has TMA copy a box to shared memory, and count its bytes at an mbarrier: in this CTA, or in both of a pair.
func (b Builder) LoadBox(to, tensorMap, barrier *ir.Value, coordinates values, multicast bool) {
	a := assemble(ir.Invalid, 0)
	space := Cluster // the only one before PTX 8.6
	if !b.Target.Has(target.Clusters) {
		space = ".shared::cta"
	}
	opcode := fmt.Sprintf("cp.async.bulk.tensor.%dd%s.global.mbarrier::complete_tx::bytes", len(coordinates), space)
	operands := []any{memoryAt(to), at{tensorMap, coordinates}, memoryAt(barrier)}
	if multicast {
		opcode, operands = opcode+".multicast::cluster", append(operands, 0b11)
	}
	a.add(opcode, operands...)
	b.finish(a, ir.Writes)
}

// StoreBox has TMA copy a box from shared memory, or add each of its elements by a relaxed atomic.
func (b Builder) StoreBox(tensorMap, from *ir.Value, coordinates values, adds bool) {
	opcode := "cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group"
	if adds {
		opcode = "cp.reduce.async.bulk.tensor.%dd.global.shared::cta.add.bulk_group"
	}
	b.do(fmt.Sprintf(opcode, len(coordinates)), at{tensorMap, coordinates}, memoryAt(from))
}

// CommitStores makes a group of the thread's boxes since the last one.
func (b Builder) CommitStores() { b.do("cp.async.bulk.commit_group") }

// AwaitStores waits until TMA has read the shared memory of all but the latest groups.
func (b Builder) AwaitStores(pending int) { b.do("cp.async.bulk.wait_group.read", pending) }
