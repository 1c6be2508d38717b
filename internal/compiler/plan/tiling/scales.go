package tiling

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Scales turns each product with block scales that the target has no instruction for into a
// plain one of BF16s, which hold an element times its scale exactly.
func Scales(k plan.Kernel) {
	emulated := map[*ir.Op]bool{}
	for _, op := range k.Code().Collect(ir.MMA) {
		emulated[op] = plan.IsScaled(op) && !takesScales(k, op)
	}
	k.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		if !emulated[op] {
			return nil, false
		}
		if p := k.Target.ScaledProduct(op.Args[0].Kind(), op.Args[1].Kind(), op.Args[3].Kind()); p != nil && p.Unit == ir.CTAwise {
			k.Note(op, "no tcgen05 with block scales: that takes a result of 128 rows by up to 256 columns, or of 256 by up to 128, and 32 to 128 bytes along K")
		}
		k.Note(op, "no instruction takes these block scales, so the factors are scaled first, and multiplied as BF16s")
		return []*ir.Value{mma(b, scaled(b, op.Args[0], op.Args[3], 1), scaled(b, op.Args[1], op.Args[4], 0), op.Args[2])}, true
	})
}

// takesScales reports whether an instruction can make a product with block scales.
func takesScales(k plan.Kernel, op *ir.Op) bool {
	return k.TensorShape(op)
}

// scaled returns the elements of a factor, whose K is the given axis, times their scales.
func scaled(b *ir.Builder, x, scales *ir.Value, axis int) *ir.Value {
	shape, block, perByte := scales.Type.Shape(), scales.Kind().Block(), x.Kind().Elements()
	inBlocks := func(bytes, elements int) linear.Shape {
		return linear.Shape{shape[:axis].Len(), shape[axis], bytes, elements, shape[axis+1:].Len()}
	}
	all := inBlocks(block/perByte, perByte)
	spread := func(v *ir.Value, bytes int) *ir.Value {
		return shaped(b, ir.Broadcast, nil, all, shaped(b, ir.Reshape, nil, inBlocks(bytes, 1), v))
	}
	asBF16 := func(v *ir.Value) *ir.Value { return b.Convert(ir.BF16, b.Convert(ir.F32, v)) }
	factors := plan.MapTiles(b, ir.BF16, func(e ...*ir.Value) *ir.Value {
		if e[0].Kind() == ir.E4M3 {
			return asBF16(b.Bitcast(ir.E4M3, b.And(b.Bitcast(ir.U8, e[0]), b.Int(ir.U8, 0x7f))))
		}
		return asBF16(e[0])
	}, scales)
	half := b.Op(ir.Iota, 3, nil, ir.TileOf(ir.I64, all...)).Result()
	product := plan.MapTiles(b, ir.BF16, func(e ...*ir.Value) *ir.Value {
		element := b.Bitcast(x.Kind(), b.Binary(ir.Shr, b.Bitcast(ir.U8, e[0]), b.Shl(b.Convert(ir.U32, e[2]), 2)))
		return b.Convert(ir.BF16, b.Mul(b.Convert(ir.F32, asBF16(element)), b.Convert(ir.F32, e[1])))
	}, spread(x, block/perByte), spread(factors, 1), half)
	return shaped(b, ir.Reshape, nil, withExtent(scales, axis, shape[axis]*block), product)
}
