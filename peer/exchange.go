package peer

import "github.com/gotile/gotile/tile"

// barrier is a collective with nothing to move.
type barrier struct {
	mailbox
	call uint32
}

func (barrier) Grid() tile.Grid { return tile.Blocks(1) }

func (k barrier) Run(b tile.Block) {
	if c := k.open(b, k.call); c.meet() {
		c.close()
	}
}

// exchange is every other collective, in one launch.
type exchange[T tile.Number] struct {
	mailbox
	plan
	dst, src tile.Array[T]
	crew     crew[T]
}

// A plan cuts the flat arrays of an exchange into rows, and those into pieces that
// fit a slot. A block takes the same piece of every row through all shots.
type plan struct {
	call           uint32
	row, piece     int // in vectors
	pieces, blocks int
	shots          [2]shot
	count          int // of shots

	vector int `tile:"const"` // elements that are moved as one
}

// In a shot, each rank from first up to end sends a row of src to every rank, which puts it in a row of dst.
// If that is one row for all senders, it gets their sum.
type shot struct {
	first, end int
	src, dst   rows // by receiver, and by sender
	inPlace    bool // the row that a rank sends itself is where it belongs
}

// rows has a row for each rank.
type rows struct{ start, step int }

func (r rows) of(rank int) int { return r.start + r.step*rank }

func (k exchange[T]) Grid() tile.Grid { return tile.Blocks(k.blocks) }
func (exchange[T]) Hints() tile.Hints { return tile.Hints{Warps: 16} }

func (k exchange[T]) Run(b tile.Block) {
	c, rank, size := k.open(b, k.call), k.flags.rank, len(k.slots)
	dst, src := k.vectors(k.dst), k.vectors(k.src)
	for piece := b.ID(0); piece < k.pieces; piece += k.blocks {
		start := piece * k.piece
		cut := func(a tile.Array[T], row int) tile.Array[T] {
			lo := min(row*k.row+start, a.Dim(0))
			return a.Slice(0, lo, min(lo+min(k.piece, k.row-start), a.Dim(0)))
		}
		for i := range k.count {
			s := k.shots[i]
			if s.first <= rank && rank < s.end {
				k.crew.copy(b, size-1, k.piece, func(job int) (to, from tile.Array[T]) {
					receiver := rank + 1 + job // each rank starts with the next, to spread the traffic
					if receiver >= size {
						receiver -= size
					}
					return k.vectors(tile.Reinterpret[T](c.outgoing(receiver))), cut(src, s.src.of(receiver))
				})
			}
			if !c.meet() {
				return
			}
			sentBy := func(sender int) tile.Array[T] {
				if sender == rank {
					return cut(src, s.src.of(rank))
				}
				return k.vectors(tile.Reinterpret[T](c.incoming(sender)))
			}
			if s.dst.step == 0 {
				k.crew.sum(b, cut(dst, s.dst.start), s.first, s.end, sentBy)
				continue
			}
			k.crew.copy(b, size, k.piece, func(sender int) (to, from tile.Array[T]) {
				if to = cut(dst, s.dst.of(sender)); sender == rank && s.inPlace {
					to = to.Slice(0, 0, 0)
				}
				return to, sentBy(sender)
			})
		}
	}
	c.close()
}

// vectors views a run of elements with a vector in each row.
func (k exchange[T]) vectors(a tile.Array[T]) tile.Array[T] {
	n := a.Len() / k.vector
	return a.Slice(0, 0, n*k.vector).Reshape(n, k.vector)
}
