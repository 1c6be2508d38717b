package main

import "github.com/gotile/gotile/tile"

// pageSize is the number of slots in a page of the cache. A slot holds the keys and values of one token.
const pageSize = 128

// texts are the sequences so far. They stay on the device, so no step waits for the host.
type texts struct {
	tokens  tile.Array[int]   // [sequences, the longest]
	lengths tile.Array[int32] // [sequences]. A step reads the last tokens of each.
	pages   tile.Array[int32] // [sequences, the most pages]
}

func (t texts) only(i int) texts {
	return texts{t.tokens.Chunk(0, i, 1), t.lengths.Chunk(0, i, 1), t.pages.Chunk(0, i, 1)}
}

// places are what each layer needs to know of the positions of a step's tokens.
type places struct {
	turns tile.Array[turn] // [tokens, depth/2]
	slots tile.Array[int]  // [tokens], counted through all pages
}

// lookUp embeds the last n tokens of each text, and finds their places.
type lookUp[T tile.Float] struct {
	texts
	places
	embedding tile.Array[T]       // [vocabulary, hidden]
	x         tile.Array[float32] // [tokens, hidden]
	allTurns  tile.Array[turn]    // [positions, depth/2]
	n         int
}

func (k lookUp[T]) Grid() tile.Grid {
	return tile.Blocks(k.n, k.lengths.Len(), tile.CeilDiv(k.x.Dim(1), lookUpWidth))
}

const lookUpWidth = 1024

func (k lookUp[T]) Run(b tile.Block) {
	sequence, j := b.ID(1), b.ID(2)
	row, position := sequence*k.n+b.ID(0), int(k.lengths.At(sequence))-k.n+b.ID(0)
	k.x.Tiled(1, lookUpWidth).Store(tile.As[float32](k.embedding.Tiled(1, lookUpWidth).Load(k.tokens.At(sequence, position), j)), row, j)
	if j == 0 {
		k.turns.Tiled(1, maxDepth/2).Store(k.allTurns.Tiled(1, maxDepth/2).Load(position, 0), row, 0)
		k.slots.Set(int(k.pages.At(sequence, position/pageSize))*pageSize+position%pageSize, row)
	}
}

// noToken is picked from logits with a NaN or +Inf. Its embedding is padding, so queued steps can go on.
const noToken = -1

// record puts each text's new token last. Its length counts that already.
type record struct {
	texts
	picked tile.Array[int]
}

func (k record) Grid() tile.Grid { return tile.Blocks(k.picked.Len()) }

func (k record) Run(b tile.Block) {
	sequence := b.ID(0)
	k.tokens.Set(k.picked.At(sequence), sequence, int(k.lengths.At(sequence))-1)
}
