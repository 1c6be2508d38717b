package mistakes

import "github.com/gotile/gotile/tile"

type pair struct{ a, b int }

type half tile.F16

func tiles() []mistake {
	return []mistake{
		func(k Kernel, b tile.Block) {
			tile.Zeros[int](k.N)                // ERROR it comes from N; tag the field tile:"const"
			tile.Zeros[int](4, k.Vector.Dim(0)) // ERROR an array's extents and strides are run-time values
			tile.Zeros[int](b.ID(0))            // ERROR b.ID(0) is known only at run time
			tile.Zeros[int](513, 257)           // ERROR with each extent counted as the next power of two
			tile.Zeros[int](0)                  // ERROR must be positive, and this is 0
			tile.Zeros[int](k.List...)          // ERROR the length of this slice must be a constant
			tile.Zeros[*int](4)                 // ERROR *int cannot be an element of a tile
			tile.Iota(2, 4, 4)                  // ERROR there is no axis 2, since the rank is 2
			b.ID(3)                             // ERROR a grid has no axis 3
		},
		func(k Kernel, b tile.Block) {
			k.Missing.At(0)                               // ERROR the kernel's field Missing was left zero
			k.Matrix.At(1)                                // ERROR the array has rank 2, so At needs one index for each axis, and got 1
			k.Matrix.Dim(k.N)                             // ERROR an axis must be a constant
			k.Matrix.Dim(-1)                              // ERROR there is no axis -1
			k.Matrix.Tiled(4)                             // ERROR needs one extent for each axis
			k.Matrix.Permute(0, 0)                        // ERROR Permute needs each of the axes [0 1] once
			k.Vector.T()                                  // ERROR the rank is only 1
			k.Matrix.Broadcast(4)                         // ERROR cannot broadcast an array of rank 2 to rank 1
			tile.Reinterpret[uint8](k.Vector.Index(0, 0)) // ERROR the rank is 0
		},
		func(k Kernel, b tile.Block) {
			k.Matrix.Tiled(4, 4).Load(0)                        // ERROR Load needs one index for each axis
			k.Matrix.Tiled(4, 4).Store(zeros(4, 8), 0, 0)       // ERROR cannot store a tile of shape [4 8] in tiles of shape [4 4]
			k.Matrix.Gather(0, tile.Iota(0, 4))                 // ERROR needs one index tile for each axis
			k.Vector.Scatter(zeros(8), tile.Iota(0, 4))         // ERROR Scatter cannot combine tiles of shapes [[4] [8]]
			k.Bytes.Tiled(4).AtomicAdd(tile.Zeros[uint8](4), 0) // ERROR of 32 or 64 bits, F16 or BF16, and this is uint8
			k.Vector.Tiled(4).Grid()                            // ERROR is for host code
		},
		func(k Kernel, b tile.Block) {
			k.Tiles.Load(0)     // ERROR a tile.Tiled[float32] cannot be passed to a kernel
			k.Value.Sum(0)      // ERROR a tile.Tile[int] cannot be passed to a kernel
			k.Blocks[0].B.ID(0) // ERROR cannot be passed to a kernel
			var x tile.Tile[float32]
			x.Sum(0) // ERROR the tile was never given a value
			var a tile.Array[float32]
			a.Set(1, 0) // ERROR the array was never given a value
		},
		func(k Kernel, b tile.Block) {
			x := zeros(4, 8)
			x.Add(zeros(4))            // ERROR Add cannot combine tiles of shapes [[4 8] [4]]
			x.Reshape(16)              // ERROR with 32 elements, to [16]
			x.Broadcast(8, 8)          // ERROR cannot broadcast a tile of shape [4 8] to [8 8]
			x.Item()                   // ERROR Item needs a tile of one element
			x.Concat(1, zeros(2, 8))   // ERROR Concat needs tiles that differ only on axis 1
			x.Extract(1, 0, 9)         // ERROR from 1 to the tile's extent of 8
			x.Extract(1, 0, k.N)       // ERROR the size of a run must be a constant
			x.Max(2)                   // ERROR there is no axis 2
			tile.Zeros[pair](4).Sum(0) // ERROR Sum needs a tile of numbers, and this one holds mistakes.pair
			tile.Zeros[half](4).Sum(0) // ERROR Sum needs a tile of numbers, and this one holds mistakes.half
		},
		func(k Kernel, b tile.Block) {
			zeros(4, 8).TopK(1, 9)   // ERROR TopK needs a k from 1 to the tile's extent of 8
			zeros(4, 8).TopK(1, k.N) // ERROR the k of TopK must be a constant
		},
		func(k Kernel, b tile.Block) {
			x := zeros(4, 8)
			tile.MMA(x, x, zeros(4, 4))                        // ERROR transpose the second with T()
			tile.MMA(x, x.T(), x)                              // ERROR got [4 8], [8 4] and [4 8]
			tile.MMA(x, tile.As[tile.F16](x.T()), zeros(4, 4)) // ERROR convert one with tile.As
			tile.MMA(x, x.T(), tile.Zeros[int32](4, 4))        // ERROR use a float32 accumulator
		},
		func(k Kernel, b tile.Block) {
			x, scales := tile.Zeros[tile.E2M1x2](4, 32), tile.Zeros[tile.E8M0](4, 1)
			tile.ScaledMMA(x, scales, x.T(), scales.T(), zeros(4, 4)) // ERROR with pairs unpacked got [[4 64] [4 1] [64 4] [1 4] [4 4]]
			tile.Pack[tile.Int4x2](zeros(4, 3), 1)                    // ERROR Pack needs an even extent on its axis, and this is 3
			tile.Unpack[float32](x, 2)                                // ERROR there is no axis 2
			tile.Zeros[tile.Int4x2](4).Sum(0)                         // ERROR Sum needs a tile of numbers, and this one holds tile.Int4x2
		},
		func(k Kernel, b tile.Block) {
			x := zeros(4)
			for range k.N {
				x = x.Concat(0, x) // ERROR a tile of shape [4] or a tile of shape [8], depending on the loop
			}
			x.Sum(0)
		},
		func(k Kernel, b tile.Block) {
			x, y, a := zeros(4), k.Vector, k.Vector
			if k.N > 0 {
				x, y, a = zeros(8), k.Missing, k.Matrix
			}
			x.Sum(0) // ERROR a variable keeps its shape across run-time branches
			y.At(0)  // ERROR it may be the kernel's field Missing, which was left zero
			a.Len()  // ERROR an array of rank 2 or an array of rank 1
		},
		func(k Kernel, b tile.Block) {
			for i := range k.N {
				tile.Zeros[int](1 << i) // ERROR 1 << i is known only at run time
			}
		},
		func(k Kernel, b tile.Block) {
			for i := range 100 {
				tile.Zeros[int](2 - i) // ERROR must be positive, and this is 0
			}
		},
	}
}
