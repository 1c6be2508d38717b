package main

import "github.com/gotile/gotile/tile"

// Histogram adds the number of times that each byte occurs in Data to Bins.
type Histogram struct {
	Data tile.Array[byte]
	Bins tile.Array[int32] // [256]
}

const bytesPerBlock = 16384

func (k Histogram) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.Data.Len(), bytesPerBlock)) }

// Run counts in thread code and hands on the counts in tile code. The compiler places the barriers.
func (k Histogram) Run(b tile.Block) {
	data := k.Data.Chunk(0, b.ID(0), bytesPerBlock)
	counts := tile.Shared[int32](b, 256)
	b.Threads(data.Len(), func(t tile.Thread) {
		tile.AtomicAdd(counts.Ptr(int(data.At(t.ID()))), 1, tile.Relaxed)
	})
	k.Bins.Tiled(256).AtomicAdd(counts.Tiled(256).Load(0), 0)
}
