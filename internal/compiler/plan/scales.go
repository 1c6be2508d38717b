package plan

import (
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// This file says how block scales reach tensor memory. A warp writes them to shared memory in packets, each a word
// of four scales for 128 rows, and a copy takes each packet to 4 columns. They have the first columns, in two sets
// that products use in turn.

const (
	PacketColumns = 4
	PacketBytes   = 4 * TensorLanes
	// mostScaleColumns bounds a set. It is enough for 128 bytes of K in any product.
	mostScaleColumns = 48
)

// ScalesOf returns the block scales of an MMA or an Issue: those of A and of B, or none.
func ScalesOf(op *ir.Op) []*ir.Value {
	if len(op.Args) < 5 || op.Code != ir.MMA && op.Code != ir.Issue {
		return nil
	}
	return op.Args[3:5]
}

// Packets returns how many the scales of A, if outer is 0, or of B take along the rows of their factor, and along K.
func Packets(scales ir.Type, outer int) (rows, words int) {
	return (scales.Dim(outer) + TensorLanes - 1) / TensorLanes, (scales.Dim(1-outer) + 3) / 4
}

// scaleColumns returns those that a product's scales take, with the padding that it gets if it is cut into halves.
func scaleColumns(op *ir.Op) (columns int) {
	for outer, v := range ScalesOf(op) {
		rows, words := Packets(ir.TileOf(v.Kind(), v.Type.Shape().Padded()...), outer)
		columns += rows * words * PacketColumns
	}
	return columns
}

// ScaleSet returns the columns of one set.
func (k Kernel) ScaleSet() (columns int) {
	for _, op := range k.Body.Collect(ir.MMA, ir.Issue) {
		columns = max(columns, scaleColumns(op))
	}
	return columns
}

// ScaleColumns returns those of both sets.
func (k Kernel) ScaleColumns() Columns { return Columns{0, abi.AlignUp(2*k.ScaleSet(), LeastColumns)} }

// scalesFit reports whether tensor memory takes a product with block scales, beside the scales of any other, and shared memory its factors.
// Nothing else could multiply it, so this must hold however it is planned.
func (k Kernel) scalesFit(op *ir.Op) bool {
	m, n, _ := Extents(op)
	padded := ir.TileOf(ir.F32, linear.Ceil(m), linear.Ceil(n))
	return max(m, n) <= 2*TensorLanes && scaleColumns(op) <= mostScaleColumns &&
		ColumnsOf(padded)+2*mostScaleColumns <= k.Target.TensorColumns && k.arrayBytes()+2*ReserveBytes <= k.SharedLimit(1)
}

// PacketLayout is that in which each of so many warps holds all scales of A or B, as it writes packets.
func PacketLayout(shape linear.Shape, outer, warps int) linear.Layout {
	l := linear.Layout{Register: shape.Axis(1 - outer), Lane: bitsOf(shape, outer, 0, linear.LaneBits), Warp: linear.ToWarps(nil, warps)}
	return l.Filled(uint32(shape.Indices() - 1))
}
