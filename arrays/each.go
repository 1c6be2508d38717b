package arrays

import "github.com/gotile/gotile/tile"

// A producer computes the tiles of an elementwise result.
type producer[T any] interface {
	tileAt(p place) tile.Tile[T]
	// inputs returns the arrays that it loads tiles of.
	inputs() []view
}

// each sets dst from a producer, which it asks for with the shape that dst and the inputs are to take.
func each[T any](c *call, dst tile.Array[T], inputs []view, reshaped func(shape []int) producer[T]) {
	if dst.Len() == 0 {
		return
	}
	shape := merged(0, dst.Rank(), append(inputs, dst)...)
	if len(shape) == 0 {
		shape = []int{1}
	}
	produce(c, dst.Reshape(shape...), reshaped(shape))
}

// produce sets dst, which has an axis and is not empty.
func produce[T any](c *call, dst tile.Array[T], values producer[T]) {
	// A tile runs far along dst's fastest axis, and along that of an input that is transposed.
	room, along := min(roomFor(16<<10, 4*sizeOf[T]()), 4096), fastestFirst(dst)[0]
	for _, in := range values.inputs() {
		if across := fastestFirst(in)[0]; across != along && in.Stride(along) != 0 {
			room, along = roomFor(16<<10, sizeOf[T]()), across
			break
		}
	}
	c.launch(elementwise[T]{dst, values, tileShape(dst, room, along, 64)})
}

type elementwise[T any] struct {
	dst    tile.Array[T]
	values producer[T]
	shape  extents `tile:"const"` // of a tile
}

func (k elementwise[T]) Grid() tile.Grid { return tile.Blocks(tileCount(k.dst, k.shape)) }

func (k elementwise[T]) Run(b tile.Block) {
	p := placeOf(k.dst, k.shape, b.ID(0))
	store(p, k.dst, k.values.tileAt(p))
}
