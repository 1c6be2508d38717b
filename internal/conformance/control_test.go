package conformance

import "github.com/gotile/gotile/tile"

// This file holds the kernels of the tile suite that carry tiles through loops and branches.

// tileLoops has the loops of the formulas stepped and labels, with tiles for their sums.
type tileLoops struct {
	one
	In   row
	Four int
	Out  tile.Array[int]
}

func (k tileLoops) Run(tile.Block) {
	a, b, step, s := k.In[0], k.In[1], k.In[2], tile.Zeros[int](256)
	for i := a; step < 0 && i > b || step > 0 && i < b; i += step {
		s = s.Add(tile.Iota(0, 256).Scale(i))
	}
	put1(k.Out.Index(0, 0), s)
	put1(k.Out.Index(0, 1), k.labelled(4))
	put1(k.Out.Index(0, 2), k.labelled(k.Four))
}

func (k tileLoops) labelled(n int) tile.Tile[int] {
	s := tile.Zeros[int](256)
outer:
	for i := range n {
		for j := range n {
			switch {
			case j > i:
				continue outer
			case j == 1:
				continue
			case 4*i+j >= k.In[3]:
				break outer
			}
			s = s.Add(tile.Iota(0, 256).Scale(10*i + j))
		}
	}
	return s
}

type tileRotation struct {
	one
	N   int
	Out tile.Array[int32]
}

func (k tileRotation) Run(tile.Block) {
	a, b, c := tile.Full[int32](2, 256), tile.Full[int32](5, 256), tile.Full[int32](-1, 256)
	for range k.N {
		a, b, c = b, a.Add(b), a
	}
	for i, x := range [...]tile.Tile[int32]{a, b, c} {
		put1(k.Out.Index(0, i), x)
	}
}

// tileControl carries tiles through branches and exits that depend on tiles.
type tileControl struct{ X, Out tile.Array[int32] }

func (k tileControl) Grid() tile.Grid { return k.X.Tiled(16, 32).Grid() }

func (k tileControl) Run(b tile.Block) {
	state := struct{ x, top tile.Tile[int32] }{k.X.Tiled(16, 32).Load(b.ID(0), 0), tile.Zeros[int32](16, 1)}
	for i := 0; i < b.ID(0); i++ {
		switch state.x.Sum(0).Sum(1).Item() & 7 {
		case 0:
			return
		case 1, 2:
			state.x = state.x.T().Reshape(16, 32).Scale(3)
			continue
		case 3:
			i++
			state.top = state.x.Max(1)
		}
		state.x = state.x.Add(state.top).Add(k.X.Tiled(16, 32).Load(i, 0))
	}
	k.Out.Tiled(16, 32).Store(state.x, b.ID(0), 0)
}
