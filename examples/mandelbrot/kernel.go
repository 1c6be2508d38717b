package main

import "github.com/gotile/gotile/tile"

// Mandelbrot shades each pixel by how soon its point escapes.
type Mandelbrot struct{ Pixels tile.Array[uint8] }

const side = 16

func (k Mandelbrot) Grid() tile.Grid { return k.Pixels.Tiled(side, side).Grid() }

func (k Mandelbrot) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	rows, columns := k.Pixels.Dim(0), k.Pixels.Dim(1)
	shades := tile.MapIndex(tile.Zeros[uint8](side, side), func(_ uint8, at tile.Coord) uint8 {
		return shade(i*side+at[0], j*side+at[1], rows, columns)
	})
	k.Pixels.Tiled(side, side).Store(shades, i, j)
}

// shade is plain Go, for the host as well. The conversions keep products from
// fusing with sums, so every device draws the same picture.
func shade(row, column, rows, columns int) uint8 {
	cx := float32(3*column)/float32(columns) - 2.2
	cy := float32(3*(row-rows/2)) / float32(columns)
	var x, y float32
	for n := range 255 {
		xx, yy := float32(x*x), float32(y*y)
		if xx+yy > 4 {
			return uint8(min(8*n, 255))
		}
		x, y = xx-yy+cx, float32(2*x*y)+cy
	}
	return 0
}
