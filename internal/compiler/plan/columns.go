package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// This file says where tiles lie in tensor memory. That has 128 lanes of words, of which warp w of a warpgroup reaches
// the w-th quarter. A row of sums, or of a first factor, lies along a lane, and each 128 rows have columns of their own.

const (
	TensorLanes  = 128
	LeastColumns = 32 // that can be allocated; tiles start on a multiple
)

// InTensorMemory reports whether op is a product of the consumer whose sums lie there while it runs.
func InTensorMemory(op *ir.Op) bool {
	return op.Code == ir.MMA && ir.Attr[ir.MMAAttr](op).Unit == ir.CTAwise
}

// ReadsInPlace reports whether the tensor cores themselves read op's factors from shared memory.
func ReadsInPlace(op *ir.Op) bool { return IsAsync(op) || op.Code == ir.Issue }

// TensorProducts returns the consumer's products in tensor memory.
func (k Kernel) TensorProducts() []*ir.Op {
	return slices.DeleteFunc(k.Code().Collect(ir.MMA), func(op *ir.Op) bool { return !InTensorMemory(op) })
}

// Multiplier returns the role that issues products ahead of the consumer, or nil.
func (k Kernel) Multiplier() *ir.Op {
	if roles := k.Roles(); ir.Attr[ir.RoleAttr](roles[len(roles)-1]).Multiplier {
		return roles[len(roles)-1]
	}
	return nil
}

// ReaderOf returns the role that empties a channel.
func (k Kernel) ReaderOf(channel *ir.Op) *ir.Op {
	if ir.Attr[ir.ChannelAttr](channel).Multiplied {
		return k.Multiplier()
	}
	return k.Consumer()
}

// InstructionRows returns how many of a product's rows one asynchronous instruction of a CTA makes.
func InstructionRows(unit ir.Unit, rows int) int {
	if unit == ir.CTAwise && rows%TensorLanes == 0 {
		return TensorLanes
	}
	return 64
}

// LaneOf maps one of so many rows to its lane. An instruction of 64 rows fills half of each quarter, and the next the other.
func LaneOf(rows int) linear.Map {
	if InstructionRows(ir.CTAwise, rows) == TensorLanes {
		return linear.Identity(TensorLanes)
	}
	return linear.Map{1, 2, 4, 8, 32, 64, 16}
}

// TensorSums is WarpgroupSums, with each warp's rows in the lanes that it reaches.
func TensorSums(shape linear.Shape, warps int) linear.Layout {
	rows := shape.Even(0)[4:]
	if InstructionRows(ir.CTAwise, shape[0]) == TensorLanes {
		rows[0], rows[1], rows[2] = rows[1], rows[2], rows[0]
	}
	return sumsInRows(shape, rows, warps)
}

// RowColumns returns the columns from a row of a matrix to the one 128 below it, and ColumnsOf those of all rows.
func RowColumns(t ir.Type) int { return abi.AlignUp(t.Dim(1)*t.Kind.Size()/4, LeastColumns) }
func ColumnsOf(t ir.Type) int  { return (t.Dim(0) + TensorLanes - 1) / TensorLanes * RowColumns(t) }

// Columns is a range of them.
type Columns struct{ First, Count int }

func (c Columns) End() int { return c.First + c.Count }

// Overlaps reports whether c has a column in common with any of the others.
func (c Columns) Overlaps(others ...Columns) bool {
	return slices.ContainsFunc(others, func(d Columns) bool { return max(c.First, d.First) < min(c.End(), d.End()) })
}

// ProductColumns returns those of an MMA's sums, and those of its first factor, which are none unless that comes from registers.
func ProductColumns(op *ir.Op) (sums, factor Columns) {
	if !InTensorMemory(op) {
		return sums, factor
	}
	attr := op.Attr.(ir.MMAAttr)
	if !IsShared(op.Args[0]) {
		factor = Columns{attr.Factor, ColumnsOf(op.Args[0].Type)}
	}
	return Columns{attr.Sums, ColumnsOf(op.Result().Type)}, factor
}

// SameInstruction reports whether two MMAs with the same sums are made by instructions of one kind and shape. Only those run in order.
func SameInstruction(x, y *ir.Op) bool {
	sameKind := func(u, v *ir.Value) bool { return u.Kind() == v.Kind() }
	return x.Attr.(ir.MMAAttr).Width == y.Attr.(ir.MMAAttr).Width && slices.EqualFunc(x.Args, y.Args, sameKind)
}

// ShareColumns reports whether two products have any in common.
func ShareColumns(x, y *ir.Op) bool {
	sums, factor := ProductColumns(x)
	return sums.Overlaps(ProductColumns(y)) || factor.Overlaps(ProductColumns(y))
}

// AccumulatorColumns returns those of all stages of an Accumulator.
func AccumulatorColumns(op *ir.Op) Columns {
	attr := op.Attr.(ir.AccumulatorAttr)
	return Columns{attr.Column, attr.Stages * ColumnsOf(attr.Sums)}
}

// Columns is the CTA's allocation of tensor memory.
func (k Kernel) Columns() int { return ir.Attr[ir.RoleAttr](k.Consumer()).Columns }

// LeastShared is the shared memory that a CTA asks for, used or not: as great a share as it has of tensor memory. The hardware
// places CTAs by the former alone, and two pairs that each got the columns of one multiprocessor would wait for each other.
func (k Kernel) LeastShared() int {
	if k.Columns() == 0 {
		return 0
	}
	return k.SharedLimit(k.Target.TensorColumns / k.Columns())
}

// SignalBytes is the size of the buffer Signals, for a kernel that may come to have one.
func (k Kernel) SignalBytes() int {
	mayUse := func(op *ir.Op) bool {
		unit := ir.Attr[ir.MMAAttr](op).Unit
		return unit == ir.Undecided || unit == ir.CTAwise
	}
	if k.Target.TensorColumns == 0 || !slices.ContainsFunc(k.Body.Collect(ir.MMA, ir.Issue), mayUse) {
		return 0
	}
	return ir.TileAlign + abi.AlignUp(2*k.ScaleSet()/PacketColumns*PacketBytes, ir.TileAlign)
}
