package sim

import (
	"math/bits"
	"strings"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

func (d *decoder) compute(op alu.Op) {
	args, f := d.args(1+len(op.Operands)), fit(strings.HasPrefix(d.instr.source.Op, "cvt"))
	sources := make([]*value, 0, 4)
	for i, t := range op.Operands {
		sources = append(sources, d.source(args[1+i], t, f))
	}
	d.apply(op.Run, d.dest(args[0], op.Result, f), sources...)
}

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
	alu.Require(t.Bits >= 16 && (t.Kind != alu.Float || t.Bits > 16 && !t.Packed), "it has no type .%s", t.Name)
	if parts, ok := args[1].(ptx.Vector); ok {
		part := partType(t, len(parts))
		n, width, mask := len(parts), part.Bits, uint64(1)<<part.Bits-1
		d.apply(func(out, a, b, c, e *alu.Vec) {
			for i := range out {
				packed := a[i]&mask | b[i]&mask<<width
				if n == 4 {
					packed |= (c[i]&mask | e[i]<<width) << (2 * width)
				}
				out[i] = packed
			}
		}, d.dest(args[0], t, exact), each(parts, n, d.source, part, exact)...)
		return
	}
	src := d.source(args[1], t, exact)
	parts, ok := args[0].(ptx.Vector)
	if !ok {
		dst := d.dest(args[0], t, exact)
		d.instr.run = func(w *warp, lanes uint32) { w.keep(dst, lanes, w.at(src)) }
		return
	}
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
	return map[int]alu.Type{8: alu.Types["b8"], 16: alu.B16, 32: alu.B32}[whole.Bits/parts]
}

func (d *decoder) selectValue() {
	t, args := d.Type(), d.args(4)
	alu.Require(t.Bits >= 16 && (t.Kind != alu.Float || t.Bits > 16 && !t.Packed), "it has no type .%s", t.Name)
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

var connectives = map[string]func(a, b uint32) uint32{
	"and": func(a, b uint32) uint32 { return a & b },
	"or":  func(a, b uint32) uint32 { return a | b },
	"xor": func(a, b uint32) uint32 { return a ^ b },
}

func (d *decoder) logic() {
	d.Need("pred")
	combine, b, n := connectives[d.Name], always, 3
	if d.Name == "not" {
		combine, n = connectives["xor"], 2
	}
	args := d.args(n)
	dst, a := d.destPredicate(args[0]), d.condition(args[1])
	if n == 3 {
		b = d.condition(args[2])
	}
	d.instr.run = func(w *warp, lanes uint32) { w.setPredicate(dst, lanes, combine(w.holds(a), w.holds(b))) }
}

// compare decodes setp, and set, which writes its outcome to an ordinary register.
func (d *decoder) compare() {
	var result alu.Type
	if d.Name == "set" {
		result = namedType(d.Need("u32", "s32", "f32"))
	}
	t := d.Type()
	test, combine, with := alu.Compare(d.Opcode, t), connectives["and"], always
	args := d.someArgs(3, 4)
	if len(args) == 4 {
		combine, with = connectives[d.Need("and", "or", "xor")], d.condition(args[3])
	}
	a, b := d.source(args[1], t, exact), d.source(args[2], t, exact)
	if d.Name == "set" {
		dst, truth := d.dest(args[0], result, exact), uint64(allLanes)
		if result == alu.F32 {
			truth = result.Format.Nearest(1)
		}
		d.instr.run = func(w *warp, lanes uint32) {
			holds := combine(test(w.at(a), w.at(b)), w.holds(with))
			w.fill(dst, lanes&holds, truth)
			w.fill(dst, lanes&^holds, 0)
		}
		return
	}
	yes, no := pair(args[0])
	p, q := d.destPredicate(yes), d.destPredicate(no)
	d.instr.run = func(w *warp, lanes uint32) {
		holds, other := test(w.at(a), w.at(b)), w.holds(with)
		w.setPredicate(p, lanes, combine(holds, other))
		w.setPredicate(q, lanes, combine(^holds, other))
	}
}

func (d *decoder) classify() {
	t, args := d.Type(), d.args(2)
	test, dst, a := alu.Classify(d.Opcode, t), d.destPredicate(args[0]), d.source(args[1], t, exact)
	d.instr.run = func(w *warp, lanes uint32) { w.setPredicate(dst, lanes, test(w.at(a), nil)) }
}

// carry decodes add.cc, addc, sub.cc and subc.
func (d *decoder) carry() {
	t, args := namedType(d.Need("u32", "s32", "u64", "s64")), d.args(3)
	takes, operate := len(d.Name) == 4, bits.Add64
	gives := !takes || d.Has("cc")
	if d.Name[:3] == "sub" {
		operate = bits.Sub64
	}
	dst, a, b, width := d.dest(args[0], t, exact), d.source(args[1], t, exact), d.source(args[2], t, exact), alu.Type{Bits: t.Bits}.Width()
	d.byLane(func(w *warp, lane int) {
		var in uint64
		if takes {
			in = uint64(w.carries >> lane & 1)
		}
		result, out := operate(width.Extend(w.at(a)[lane]), width.Extend(w.at(b)[lane]), in)
		if w.at(dst)[lane] = result; gives {
			w.carries = w.carries&^(1<<lane) | uint32((out|result>>t.Bits)&1)<<lane
		}
	})
}
