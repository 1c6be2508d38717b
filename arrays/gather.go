package arrays

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Gather picks elements along an axis: for axis 0 of matrices, dst[i,j] = src[index[i,j],j].
// index broadcasts to dst's shape, so one of shape [n,1] picks whole rows. So does src, but
// for its extent along axis. An index out of range is a fault. dst may be index.
func Gather[T any, I tile.Integer](q gotile.Queue, dst, src tile.Array[T], index tile.Array[I], axis int) error {
	return run(q, "Gather", func(c *call) {
		out, in := named(c, "dst", dst), named(c, "src", src)
		out.needAxis(axis)
		own := axis - (dst.Rank() - src.Rank())
		c.need(own >= 0, "src is %v and dst is %v, so src lacks axis %d", in.shape, out.shape, axis)
		src, index := in.broadcast(withExtent(out.shape, axis, src.Dim(own))), operand(out, "index", index)
		if apart(out, in); dst.Len() > 0 {
			produce(c, dst, gathered[T, I]{src, index, axis})
		}
	})
}

type gathered[T any, I tile.Integer] struct {
	src   tile.Array[T]
	index tile.Array[I]
	axis  int `tile:"const"`
}

func (g gathered[T, I]) inputs() []view { return []view{g.index} }

func (g gathered[T, I]) tileAt(p place) tile.Tile[T] { return g.pick(p, load(p, g.index)) }

func (g gathered[T, I]) pick(p place, index tile.Tile[I]) tile.Tile[T] {
	return inside(p, index, *new(T), func(i I, at tile.Coord) T {
		from := p.locate(at)
		from[g.axis] = int(i)
		return g.src.At(from[:p.rank]...)
	})
}
