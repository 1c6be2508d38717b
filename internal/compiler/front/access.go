package front

import (
	"go/types"
	"math"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// tiled is a tile.Tiled.
type tiled struct {
	view  *view
	shape []int
	pad   value
}

func (t *tiled) parts() []value           { return []value{t.view, t.pad} }
func (t *tiled) with(parts []value) value { return &tiled{parts[0].(*view), t.shape, parts[1]} }
func (t *tiled) hasFormOf(v value) bool {
	other, ok := v.(*tiled)
	return ok && slices.Equal(t.shape, other.shape)
}

func init() {
	define("tile.Array", map[string]intrinsic{
		"At":  func(c *compiler, in *invocation) value { return c.load(c.elementAddress(in, 0), in.result) },
		"Ptr": func(c *compiler, in *invocation) value { return c.elementAddress(in, 0) },
		"Set": func(c *compiler, in *invocation) value {
			c.store(c.elementAddress(in, 1), in.params[0], in.arg(0))
			return nil
		},
		"Tiled": func(c *compiler, in *invocation) value {
			a, shape := in.view(self), in.shape(0)
			c.mustBePlain(in.typeArgs[0])
			c.mustHaveRank(in, a, len(shape), "extent")
			return &tiled{a, shape, c.zero(in.typeArgs[0])}
		},
		"Gather":     (*compiler).gather,
		"Scatter":    func(c *compiler, in *invocation) value { return c.scatter(in, ir.Scatter) },
		"ScatterAdd": func(c *compiler, in *invocation) value { return c.scatter(in, ir.ScatterAdd) },
	})
	define("tile.Tiled", map[string]intrinsic{
		"Pad": func(c *compiler, in *invocation) value {
			t := in.arg(self).(*tiled)
			return &tiled{t.view, t.shape, in.arg(0)}
		},
		"Count": func(c *compiler, in *invocation) value {
			t := in.arg(self).(*tiled)
			axis := in.axis(0, len(t.shape))
			k := ir.U64 // in which the sum cannot overflow
			if w := t.view.window; w != nil && w.Array.Small {
				k = ir.I64
			}
			return c.Convert(ir.I64, c.Div(c.Add(c.Convert(k, t.view.dims[axis]), c.Int(k, t.shape[axis]-1)), c.Int(k, t.shape[axis])))
		},
		"Load": (*compiler).tileLoad, "LoadAt": (*compiler).tileLoad,
		"Store": (*compiler).tileStore, "StoreAt": (*compiler).tileStore, "AtomicAdd": (*compiler).tileStore,
	})
}

func (c *compiler) mustHaveRank(in *invocation, a *view, n int, noun string) {
	if n != a.rank() {
		c.fail("the array has rank %d, so %s needs one %s for each axis, and got %d", a.rank(), in.name, noun, n)
	}
}

// elementAddress checks the indices from argument first on.
func (c *compiler) elementAddress(in *invocation, first int) *address {
	a, indices := in.view(self), in.scalars(first)
	c.mustHaveRank(in, a, len(indices), "index")
	if elem := in.typeArgs[0]; !c.layoutOf(elem).plain { // an empty struct will do here
		c.mustBePlain(elem)
	}
	at := c.int(0)
	for axis, i := range indices {
		c.check(c.below(i, a.dims[axis]), diag.ArrayIndex, i, c.int(axis), a.dims[axis])
		at = c.Add(at, c.Mul(i, a.strides[axis]))
	}
	return &address{c.offset(a.base, c.Mul(at, c.int(in.elemSize())))}
}

// eachAccess calls f for each number of the elements of the tile that the arguments from first on name.
func (c *compiler) eachAccess(in *invocation, first int, f func(i int, t ir.Type, a ir.Access)) {
	c.mustBeBlockCode(in.name)
	t, elem, offsets := in.arg(self).(*tiled), in.typeArgs[0], in.scalars(first)
	c.mustHaveRank(in, t.view, len(offsets), "index")
	if in.name != "LoadAt" && in.name != "StoreAt" {
		for axis, i := range offsets {
			// An index that is clamped lies outside any view, and its product does not wrap.
			limit := math.MaxInt64 / 2 / t.shape[axis]
			offsets[axis] = c.Mul(c.Max(c.Min(i, c.int(limit)), c.int(-limit)), c.int(t.shape[axis]))
		}
	}
	a := ir.Access{Dims: t.view.dims, Strides: c.byteStrides(t.view, elem), Offsets: offsets}
	c.eachLeaf(elem, func(i int, k ir.Kind, offset int) {
		a.Base = c.offset(t.view.base, c.int(offset))
		if k.Size() == c.sizeOf(elem) {
			a.Window = t.view.window
		}
		f(i, ir.TileOf(k, t.shape...), a)
	})
}

func (c *compiler) byteStrides(a *view, elem types.Type) []*ir.Value {
	return mapped(a.strides, func(stride *ir.Value) *ir.Value { return c.Mul(stride, c.int(c.sizeOf(elem))) })
}

func (c *compiler) tileLoad(in *invocation) value {
	pads, x := c.flatten(in.arg(self).(*tiled).pad), &tileValue{}
	c.eachAccess(in, 0, func(i int, t ir.Type, a ir.Access) {
		op := c.Op(ir.TileLoad, nil, []*ir.Value{pads[i]}, t)
		op.SetAccess(a)
		x.leaves = append(x.leaves, op.Result())
	})
	return x
}

func (c *compiler) tileStore(in *invocation) value {
	t, x, code := in.arg(self).(*tiled), in.tile(0), ir.TileStore
	if !slices.Equal(x.shape(), t.shape) {
		c.failAt(in.node(0), "cannot store a tile of shape %v in tiles of shape %v; Reshape or Broadcast it, or cut the array to match", x.shape(), t.shape)
	}
	if in.name == "AtomicAdd" {
		code = ir.TileAdd
		c.mustSuitAtomics(in, in.typeArgs[0], ir.AtomicAdd)
	}
	c.noteMemoryWrite(t.view.base)
	c.eachAccess(in, 1, func(i int, _ ir.Type, a ir.Access) { c.Op(code, nil, []*ir.Value{x.leaves[i]}).SetAccess(a) })
	return nil
}

// locate returns the byte offsets of the indices from argument 1 on, and which lie in the array.
func (c *compiler) locate(in *invocation, shape []int) (offsets, mask *ir.Value) {
	c.mustBeBlockCode(in.name)
	c.mustBePlain(in.typeArgs[0])
	a := in.view(self)
	indices := mapped(in.rest(1), func(x value) *tileValue { return x.(*tileValue) })
	c.mustHaveRank(in, a, len(indices), "index tile")
	if len(indices) == 0 || shape != nil {
		indices = append(indices, c.splat(c.int(0), shape))
	}
	strides := c.byteStrides(a, in.typeArgs[0])
	x := c.mapLeaves(in, indices, []ir.Kind{ir.I64, ir.Bool}, func(at []*ir.Value) []*ir.Value {
		offset, inside := c.int(0), c.Bool(true)
		for axis, extent := range a.dims {
			offset, inside = c.Add(offset, c.Mul(at[axis], strides[axis])), c.And(inside, c.below(at[axis], extent))
		}
		return []*ir.Value{offset, inside}
	})
	return x.leaves[0], x.leaves[1]
}

func (c *compiler) gather(in *invocation) value {
	offsets, mask := c.locate(in, nil)
	a, pads, x := in.view(self), c.flatten(in.arg(0)), &tileValue{}
	c.eachLeaf(in.typeArgs[0], func(i int, k ir.Kind, offset int) {
		op := c.Op(ir.Gather, nil, []*ir.Value{pads[i], c.offset(a.base, c.int(offset)), offsets, mask}, offsets.Type.With(k))
		if a.window != nil && a.rank() > 1 && k.Size() == in.elemSize() {
			op.SetPicks(ir.Picks{Window: *a.window, Extents: a.dims, Indices: offsets.Def.Args})
		}
		x.leaves = append(x.leaves, op.Result())
	})
	return x
}

func (c *compiler) scatter(in *invocation, code ir.Code) value {
	if code == ir.ScatterAdd {
		c.mustSuitAtomics(in, in.typeArgs[0], ir.AtomicAdd)
	}
	offsets, mask := c.locate(in, in.tile(0).shape())
	x, base := c.broadcast(in.tile(0), offsets.Type.Shape()), in.view(self).base
	c.noteMemoryWrite(base)
	c.eachLeaf(in.typeArgs[0], func(i int, _ ir.Kind, offset int) {
		c.Op(code, nil, []*ir.Value{x.leaves[i], c.offset(base, c.int(offset)), offsets, mask})
	})
	return nil
}
