package mistakes

import (
	"math/bits"

	"github.com/gotile/gotile/tile"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2) // ERROR nested past the limit of 256; a recursion must end by constants
}

func explode(n int) bool { return n == 0 || explode(n-1) == explode(n-1) } // ERROR the limit of 1000000 steps

func sprawl(x, n int) bool { return x*x*x*x*x*x > n || n == 0 || sprawl(x+1, n-1) == sprawl(x+2, n-1) } // ERROR the limit of 100000 operations

type relay struct{ incrementer }

type incrementer interface{ Increment() }

func limits() []mistake {
	return []mistake{
		func(k Kernel, b tile.Block) { use(fibonacci(k.N)) },
		func(k Kernel, b tile.Block) {
			var r relay
			r.incrementer = &r
			r.Increment() // ERROR nested past the limit of 256
		},
		func(k Kernel, b tile.Block) { use(explode(60)) },
		func(k Kernel, b tile.Block) { use(sprawl(k.N, 60)) },
		func(k Kernel, b tile.Block) {
			n := 0
			for range 1 << 40 {
				n = n&3 + 1
			}
			tile.Zeros[int](1 << bits.Len(uint(n))) // ERROR exceeds the limit of 16384 trips
		},
		func(k Kernel, b tile.Block) {
			for i := 0; k.Vector.Len() >= 0 && i >= 0; i++ {
				k.Vector.Tiled(1 << (i % 4)).Load(i) // ERROR exceeds the limit of 16384 trips, 50000 operations
			}
		},
		func(k Kernel, b tile.Block) {
			x := zeros(1 << 17)
			for i := range 200 {
				x = x.Add(x) // ERROR tile code has more than the limit of 25000 operations
				zeros(1 << (i % 2))
			}
		},
		func(k Kernel, b tile.Block) {
			x := tile.Zeros[pair](1 << 17)
			for i := range 140 {
				x = x.Sort(0, func(p, q pair) bool { return p.a+p.b < q.a+q.b }) // ERROR of which 26880 come from here
				zeros(1 << (i % 2))
			}
		},
		func(k Kernel, b tile.Block) {
			tile.Zeros[int](1024, 1024)                // ERROR more than the limit of 262144 elements
			tile.Zeros[int](1<<62, 1<<62)              // ERROR more than the limit of 262144 elements
			zeros(1024, 1).Add(zeros(1024))            // ERROR more than the limit of 262144 elements
			tile.Zeros[int](1, 1, 1, 1, 1, 1, 1, 1, 1) // ERROR rank 9 is more than the limit of 8
			tile.Shared[int](b, 1<<32, 1<<32)          // ERROR exceeds the limit of 229376 bytes
			tile.Shared[float32](b, 30000)
			tile.Shared[float32](b, 30000) // ERROR after 120000 bytes of others, exceeds the limit of 229376 bytes
			var big [1 << 20]int8          // ERROR more than the limit of 16384 numbers
			use(big[k.N])
			s := "ab"
			for range 40 {
				s += s // ERROR longer than the limit of 65536 bytes
			}
		},
	}
}
