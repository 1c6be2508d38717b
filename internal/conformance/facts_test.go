package conformance

import "github.com/gotile/gotile/tile"

// This file holds kernels of the view suite that tempt the compiler to take indices for contiguous or constant.

// indices are known at run time, and also as constants.
type indices struct {
	Place    string `tile:"const"`
	Constant bool   `tile:"const"`
	Fixed    [2]int `tile:"const"`
	Given    [2]int
}

func (x indices) values() (int, int) {
	if x.Constant {
		return x.Fixed[0], x.Fixed[1]
	}
	return x.Given[0], x.Given[1]
}

// sweep runs a case with each pair at run time, and then with the first as constants.
func sweep(place string, pairs [][2]int, run func(x indices, first bool)) {
	for i, pair := range pairs {
		run(indices{Place: place, Given: pair}, i == 0)
	}
	run(indices{Place: place, Constant: true, Fixed: pairs[0]}, true)
}

func testQuotients(r *rig, place string) {
	sweep(place, [][2]int{{-2, -4}, {-1, -7}, {0, -8}, {-3, 0}, {1, 3}}, func(x indices, first bool) {
		k := quotients{indices: x, X: counting[int](r, 100, 16), Out: zeros[int](r, 4, 8)}
		r.run(k)
		if first {
			want(r, k.Out, -2, -1, -1, -1, -1, -1, -1, -1, 0, -3, -2, -1, 0, 1, 2, 3,
				100, 101, 101, 101, 101, 101, 101, 101, 100, -1, -1, -1, 100, 101, 102, 103)
		}
	})
}

// quotients stores quotients and remainders of negative numbers, and uses them as an address and as a mask.
type quotients struct {
	one
	indices
	X, Out tile.Array[int]
}

func (k quotients) Run(b tile.Block) {
	eights, shift := k.values()
	quotient, remainder := func(i int) int { return (i + 8*eights) / 8 }, func(i int) int { return (i + shift) % 4 }
	if k.Place == "tile" {
		q, m := tile.Map(tile.Iota(0, 8), quotient), tile.Map(tile.Iota(0, 8), remainder)
		for i, x := range [...]tile.Tile[int]{q, m, k.X.Gather(-1, q.Add(tile.Full(2, 8))), k.X.Gather(-1, m)} {
			put1(k.Out.Index(0, i), x)
		}
		return
	}
	gather := func(i int) int {
		if i < 0 {
			return -1
		}
		return k.X.At(i)
	}
	b.Threads(8, func(t tile.Thread) {
		q, m := quotient(t.ID()), remainder(t.ID())
		for i, x := range [...]int{q, m, gather(q + 2), gather(m)} {
			k.Out.Set(x, i, t.ID())
		}
	})
}

func testGathers(r *rig, place string) {
	sweep(place, [][2]int{{8, 13}, {0, 4}, {4, 8}, {3, 1}, {16, 6}}, func(x indices, first bool) {
		k := gathers{indices: x, X: counting[float32](r, 100, 13), Line: zeros[float32](r, 8), Square: zeros[float32](r, 8, 4)}
		r.run(k)
		if first {
			want(r, k.Line, 108, 109, 110, 111, 112, 100, 101, 102)
		}
		wantEach(r, k.Square, func(i int) float32 { return float32(100 + i/4%4 + i%4) })
	})
}

// gathers reads runs that wrap around, and runs that start on no multiple of their length.
type gathers struct {
	one
	indices
	X, Line, Square tile.Array[float32]
}

func (k gathers) Run(b tile.Block) {
	start, modulus := k.values()
	line, square := func(i int) int { return (start + i) % modulus }, func(r, c int) int { return r%4 + c }
	if k.Place == "tile" {
		put1(k.Line, k.X.Gather(0, tile.Map(tile.Iota(0, 8), line)))
		put2(k.Square, k.X.Gather(0, tile.Map2(tile.Iota(0, 8, 1), tile.Iota(1, 1, 4), square)))
		return
	}
	b.Threads(8, func(t tile.Thread) {
		for c := range 4 {
			i := t.ID()%2*4 + c
			k.Line.Set(k.X.At(line(i)), i)
			k.Square.Set(k.X.At(square(t.ID(), c)), t.ID(), c)
		}
	})
}
