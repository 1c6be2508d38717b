package peer

import "github.com/gotile/gotile/tile"

// NCCL's kernels wait for ever, and when they are aborted they end as if all were well. So a kernel before each
// collective between machines tells the host that its time runs, and one after it faults if the group has ended meanwhile.
type watch struct {
	words tile.Array[int]    // in the host's memory
	calls tile.Array[uint32] // [ranks, a first message of Exchange]: each rank's, with the hash of its call
	rank  int
}

// The words of a watch.
const (
	progress = iota // grows, and is odd during a collective
	verdict         // 0, or why the group is over: severed or mismatched
	watchWords
)

func (w watch) load(word int) int { return tile.AtomicLoad(w.words.Ptr(word), tile.System) }

func (w watch) store(word, value int) { tile.AtomicStore(w.words.Ptr(word), value, tile.System) }

func (watch) Grid() tile.Grid { return tile.Blocks(1) }

type depart struct {
	watch
	call uint32
}

func (k depart) Run(tile.Block) {
	k.calls.Set(4, k.rank, 0) // its length
	k.calls.Set(k.call, k.rank, 1)
	k.store(progress, (k.load(progress)+2)|1)
}

type arrive struct{ watch }

func (k arrive) Run(tile.Block) {
	k.store(progress, k.load(progress)&^1)
	if cause := k.load(verdict); cause != 0 {
		fault(cause)
	}
	for rank := range k.calls.Dim(0) {
		if k.calls.At(rank, 1) != k.calls.At(k.rank, 1) {
			k.store(verdict, mismatched)
			fault(mismatched)
		}
	}
}
