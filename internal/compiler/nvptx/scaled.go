package nvptx

import (
	"fmt"
	"strings"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ptx"
)

// elementName is that of a factor's elements in an opcode.
func elementName(k ir.Kind) string { return strings.TrimSuffix(k.PTX(), "x2") }

// ScaledWarpProduct is WarpProduct with block scales. Each word has those of a row or a column in its first bytes.
func (b Builder) ScaledWarpProduct(p Product, x, y, sums values, scales ir.Kind, xScales, yScales *ir.Value) values {
	depth, kind := p.Depth*p.A.Elements(), "mxf8f6f4"
	if p.A == ir.E2M1x2 {
		kind = "mxf4nvf4"
	}
	a, first := assemble(ir.F32, len(sums)), ptx.Vector{ptx.Int(0), ptx.Int(0)} // byte, and lane of each four
	a.add(fmt.Sprintf("mma.sync.aligned.m16n8k%d.row.col.kind::%s.block_scale.scale_vec::%dX.f32.%s.%s.f32.u%v",
		depth, kind, depth/scales.Block(), elementName(p.A), elementName(p.B), scales), a.outputs(), x, y, sums, xScales, first, yScales, first)
	return b.finish(a, ir.Reads)
}
