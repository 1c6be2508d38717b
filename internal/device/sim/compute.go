package sim

import (
	"math"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// compute decodes the operands of an arithmetic instruction.
func (d *decoder) compute(op alu.Op) {
	if op.FoldsThird && len(d.instr.source.Args) == 4 {
		d.requireSM(100)
		d.requireVersion(8, 8)
		op = op.Folded()
	}
	args, f := d.args(1+len(op.Operands)), exact
	if strings.HasPrefix(d.instr.source.Op, "cvt") {
		f = orWider
	}
	if op.EndsInConstant {
		integer(args[len(args)-1], 0, math.MaxUint8)
	}
	sources := make([]*value, 0, 4)
	for i, t := range op.Operands {
		sources = append(sources, d.source(args[1+i], t, f))
	}
	d.apply(op.Run, d.dest(args[0], op.Result, f), sources...)
}

// apply makes the instruction run a kernel, with its last source again for those that it lacks.
func (d *decoder) apply(kernel alu.Kernel, dst *value, sources ...*value) {
	var padded [4]*value
	for i := range padded {
		padded[i] = sources[min(i, len(sources)-1)]
	}
	a, b, c, e := padded[0], padded[1], padded[2], padded[3]
	d.instr.run = func(w *warp, lanes uint32) {
		out := w.output(dst, lanes)
		kernel(out, w.at(a), w.at(b), w.at(c), w.at(e))
		w.keep(dst, lanes, out)
	}
}

func (d *decoder) move() {
	t, args := d.Type(), d.args(2)
	if t.Kind == alu.Pred {
		dst, src := d.destPredicate(args[0]), d.condition(args[1])
		d.instr.run = func(w *warp, lanes uint32) { w.setPredicate(dst, lanes, w.holds(src)) }
		return
	}
	t.Require(t.IsPlain() && t.Bits >= 16)
	if parts, ok := args[1].(ptx.Vector); ok {
		d.pack(d.dest(args[0], t, exact), parts, t)
	} else if parts, ok := args[0].(ptx.Vector); ok {
		d.unpack(parts, d.source(args[1], t, exact), t)
	} else {
		src, dst := d.source(args[1], t, exact), d.dest(args[0], t, exact)
		d.instr.run = func(w *warp, lanes uint32) { w.keep(dst, lanes, w.at(src)) }
	}
}

// pack is a mov from a vector, whose first part goes to the low bits.
func (d *decoder) pack(dst *value, parts ptx.Vector, t alu.Type) {
	n, part := len(parts), partType(t, len(parts))
	width, mask := part.Bits, uint64(1)<<part.Bits-1
	d.apply(func(out, a, b, c, e *alu.Vec) {
		for i := range out {
			packed := a[i]&mask | b[i]&mask<<width
			if n == 4 {
				packed |= (c[i]&mask | e[i]<<width) << (2 * width)
			}
			out[i] = packed
		}
	}, dst, each(parts, n, d.source, part, exact)...)
}

// unpack is a mov to a vector.
func (d *decoder) unpack(parts ptx.Vector, src *value, t alu.Type) {
	part := partType(t, len(parts))
	dsts := each(parts, len(parts), d.dest, part, exact)
	d.instr.run = func(w *warp, lanes uint32) {
		for n, dst := range dsts {
			in, out, shift := w.at(src), w.output(dst, lanes), uint(n*part.Bits)%64
			for i := range out {
				out[i] = in[i] >> shift
			}
			w.keep(dst, lanes, out)
		}
	}
}

func partType(whole alu.Type, parts int) alu.Type {
	alu.Require(whole.Kind == alu.Untyped && (parts == 2 || parts == 4 && whole.Bits > 16), "a .%s has no %d parts", whole.Name, parts)
	return alu.Types["b"+strconv.Itoa(whole.Bits/parts)]
}

func (d *decoder) selectValue() {
	t, args := d.Type(), d.args(4)
	t.Require(t.IsPlain() && t.Bits >= 16)
	dst, yes, no, which := d.dest(args[0], t, exact), d.source(args[1], t, exact), d.source(args[2], t, exact), d.condition(args[3])
	d.instr.run = func(w *warp, lanes uint32) {
		out, a, b := w.output(dst, lanes), w.at(yes), w.at(no)
		switch chosen := w.holds(which); chosen & lanes {
		case lanes:
			out = a
		case 0:
			out = b
		default:
			for i := range out {
				out[i] = b[i] ^ (a[i]^b[i])&-uint64(chosen>>i&1)
			}
		}
		w.keep(dst, lanes, out)
	}
}
