package lower

import (
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// A product's block scales pass through the set that its commit's number chooses: see plan.ScaleSet.

// packet returns the first column of the one that has the scale at a row of A or B, and at a place along K.
func (l *lowerer) packet(op *ir.Op, outer, row, block int) *ir.Value {
	scales, before := plan.ScalesOf(op), 0
	if outer == 1 {
		rows, words := plan.Packets(scales[0].Type, 0)
		before = rows * words
	}
	rows, _ := plan.Packets(scales[outer].Type, outer)
	set := l.times(l.masked(l.read(l.tensor.commits, 0), 1), l.tensor.scaleSet)
	return l.plus(set, (before+block/4*rows+row/plan.TensorLanes)*plan.PacketColumns)
}

// forPackets calls do with the first column of each, and its address in shared memory.
func (l *lowerer) forPackets(op *ir.Op, outer int, do func(row, block int, column, address *ir.Value)) {
	t := plan.ScalesOf(op)[outer].Type
	for block := 0; block < t.Dim(1-outer); block += 4 {
		for row := 0; row < t.Dim(outer); row += plan.TensorLanes {
			column := l.packet(op, outer, row, block)
			do(row, block, column, l.Add(l.signal(packets), l.times(column, plan.PacketBytes/plan.PacketColumns)))
		}
	}
}

// writePackets has a warp write those of a product. A lane has 16 bytes of each: a word for every 32nd row.
// The product before the last must have ended.
func (l *lowerer) writePackets(op *ir.Op) {
	for outer, v := range plan.ScalesOf(op) {
		shape, f := v.Type.Shape(), l.fragment(v)
		if plan.IsShared(v) {
			f = l.readShared(plan.PacketLayout(shape, outer, l.warps), v.Kind(), slabsAt(l.scalar(v), v.Type.Slabs()), false)
		}
		scale := func(row, block int) *ir.Value {
			if row >= shape[outer] || block >= shape[1-outer] {
				return l.Const(v.Kind(), 0)
			}
			return f.at(shape.Axis(outer).Apply(uint32(row)) | shape.Axis(1-outer).Apply(uint32(block)))
		}
		l.forPackets(op, outer, func(row, block int, _, address *ir.Value) {
			l.st(nvptx.Shared, l.Add(address, l.times(l.lane, 16)), l.Bool(true), each(4, func(i int) *ir.Value {
				word := l.pack(each(4, func(j int) *ir.Value { return scale(row+i*linear.Lanes, block+j) }))[0]
				if v.Kind() == ir.E4M3 { // the instruction wants their signs clear
					return l.masked(word, 0x7f7f7f7f)
				}
				return word
			})...)
		})
	}
	l.FenceAsync()
}

// copyPackets has the issuer take them to tensor memory, ahead of its product.
func (l *lowerer) copyPackets(op *ir.Op) {
	for outer := range plan.ScalesOf(op) {
		l.forPackets(op, outer, func(_, _ int, column, address *ir.Value) {
			l.CopyScales(l.tensor.group, l.Add(l.tensor.base, column), address)
		})
	}
}

// scalesAt tells an instruction where the scales for its rows, columns and place along K are.
func (l *lowerer) scalesAt(op *ir.Op, row, column, k int) (s nvptx.StepScales) {
	scales := plan.ScalesOf(op)
	if scales == nil {
		return s
	}
	block := k * op.Args[0].Kind().Elements() / scales[0].Kind().Block()
	return nvptx.StepScales{
		Kind: scales[0].Kind(), Byte: block % 4,
		A: l.Add(l.tensor.base, l.packet(op, 0, row, block)), B: l.Add(l.tensor.base, l.packet(op, 1, column, block)),
	}
}
