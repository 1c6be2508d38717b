package main

import (
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// Layer is one rank's view of a mixture with an expert on each rank. Every rank has T tokens of width D.
type Layer struct {
	X, Out tile.Array[tile.BF16] // [T, D]
	Gates  tile.Array[float32]   // [experts, T]: a token's weight for an expert, or 0 if it does not go there
	W      tile.Array[tile.BF16] // [D, D]: this rank's expert
	Places tile.Array[int]       // [experts, T]: a token's row among those sent to an expert, or -1

	Counts  []tile.Array[int]       // by expert: [senders]
	Inboxes []tile.Array[tile.BF16] // by expert: [senders, T, D]
	Returns []tile.Array[tile.BF16] // by sender: [experts, T, D]
	Signals peer.Signals
	Rank    int
}

// The counters of Signals.
const dispatched, returned = 0, 1

// A tile has so many tokens, and so much of their width.
const tokens, width = 64, 128

func (l Layer) tokenTiles() int { return tile.CeilDiv(l.X.Dim(0), tokens) }
func (l Layer) widthTiles() int { return tile.CeilDiv(l.X.Dim(1), width) }

func columns(j int) tile.Tile[int] { return tile.Iota(1, 1, width).Add(tile.Full(j*width, 1, 1)) }

// Dispatch packs each expert's tokens, in their order, into that expert's inbox.
type Dispatch struct{ Layer }

func (k Dispatch) Grid() tile.Grid { return tile.Blocks(k.widthTiles(), len(k.Inboxes)) }

func (k Dispatch) Run(b tile.Block) {
	j, expert, count := b.ID(0), b.ID(1), 0
	for i := range k.tokenTiles() {
		gates := k.Gates.Index(0, expert).Tiled(tokens).Load(i)
		goes := tile.Map(gates, func(gate float32) int {
			if gate == 0 {
				return 0
			}
			return 1
		})
		places := tile.Map2(goes, goes.Scan(0, func(a, b int) int { return a + b }), func(goes, nth int) int { return goes*(count+nth) - 1 })
		k.Inboxes[expert].Index(0, k.Rank).Scatter(k.X.Tiled(tokens, width).Load(i, j), places.Reshape(tokens, 1), columns(j))
		if count += goes.Sum(0).Item(); j == 0 {
			k.Places.Index(0, expert).Tiled(tokens).Store(places, i)
		}
	}
	if j == 0 {
		k.Counts[expert].Set(count, k.Rank)
	}
	k.Signals.Signal(expert, dispatched)
}

// Expert multiplies the rows that have come, and stores the results at their senders.
type Expert struct{ Layer }

func (k Expert) Grid() tile.Grid { return tile.Blocks(k.widthTiles(), len(k.Returns)) }

func (k Expert) Run(b tile.Block) {
	j, sender := b.ID(0), b.ID(1)
	count := k.Counts[k.Rank].At(sender)
	x, w := k.Inboxes[k.Rank].Index(0, sender).Slice(0, 0, count).Tiled(tokens, 64), k.W.Tiled(width, 64)
	for i := range x.Count(0) {
		acc := tile.Zeros[float32](tokens, width)
		for s := range w.Count(1) {
			acc = tile.MMA(x.Load(i, s), w.Load(j, s).T(), acc)
		}
		k.Returns[sender].Index(0, k.Rank).Slice(0, 0, count).Tiled(tokens, width).Store(tile.As[tile.BF16](acc), i, j)
	}
	k.Signals.Signal(sender, returned)
}

// Await ends when every block of every rank's Dispatch, or Expert, that writes to this rank is done.
// It is one block, and so leaves the GPU to the ranks that share it.
type Await struct {
	Layer
	Counter int
}

func (Await) Grid() tile.Grid  { return tile.Blocks(1) }
func (k Await) Run(tile.Block) { k.Signals.Wait(k.Counter, k.widthTiles()*len(k.Inboxes)) }

// Combine adds each token's results, by their gates and in the order of the experts.
type Combine struct{ Layer }

func (k Combine) Grid() tile.Grid { return k.Out.Tiled(tokens, width).Grid() }

func (k Combine) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	total := tile.Zeros[float32](tokens, width)
	for expert := range len(k.Inboxes) {
		places := k.Places.Index(0, expert).Tiled(tokens).Pad(-1).Load(i).Reshape(tokens, 1)
		gates := k.Gates.Index(0, expert).Tiled(tokens).Load(i).Reshape(tokens, 1)
		results := k.Returns[k.Rank].Index(0, expert).Gather(tile.BF16{}, places, columns(j))
		total = total.Add(tile.As[float32](results).Mul(gates))
	}
	k.Out.Tiled(tokens, width).Store(tile.As[tile.BF16](total), i, j)
}
