package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// expand returns every way to pick one choice from each word, where "-" is none.
func expand(pattern string) []string {
	opcodes := []string{""}
	for word := range strings.FieldsSeq(pattern) {
		var longer []string
		for _, opcode := range opcodes {
			for choice := range strings.SplitSeq(word, "|") {
				longer = append(longer, strings.Trim(opcode+"."+choice, ".-"))
			}
		}
		opcodes = longer
	}
	return opcodes
}

type scalarOp struct {
	text string
	alu.Op
}

// scalarOps lists, of many spellings, the arithmetic instructions that sim takes for a target.
func scalarOps(target string) (ops []scalarOp) {
	const integers, floats = "u8|s8|u16|s16|u32|s32|u64|s64", "f16|bf16|f32|f64|f16x2|bf16x2"
	for _, pattern := range []string{
		"add|sub|add.sat|sub.sat|div|rem|min|max|abs|neg|sad|shr|bfe|bfind|bfind.shiftamt b32|" + integers,
		"mul|mad|mul24|mad24 lo|hi|wide -|sat " + integers,
		"dp4a|dp2a.lo|dp2a.hi u16|b32|u32|s32 u16|u32|s32",
		"szext|bmsk wrap|clamp b32|u32|s32|u64",
		"prmt b32 f4e|b4e|rc8|ecl|ecr|rc16",
		"slct -|ftz b8|b16|u32|s64|f16|f32|f64 s32|u32|f32|f64",
		"cvt.pack.sat u2|s2|u4|s4|u8|s8|u16|s16 s32 -|b32",
		"and|or|xor|not|cnot|lop3|shl|shr|prmt|popc|clz|brev|fns|bfi|shf.l.wrap|shf.r.wrap|shf.l.clamp|shf.r.clamp b16|b32|b64|u32",
		"add|sub|mul|fma|mad|div|rcp|sqrt -|rn|rz|rm|rp|approx|full -|ftz|sat|relu f32x2|" + floats,
		"min|max|abs|neg|copysign -|ftz|NaN|sat " + floats,
		"rsqrt|ex2|lg2|sin|cos|tanh approx -|ftz " + floats,
		"cvt -|sat " + integers + " " + integers,
		"cvt -|rn|rz|rm|rn.sat " + floats + " " + integers,
		"cvt rn|rni|rzi|rpi " + integers + " " + floats,
		"cvt -|rn|rna|rz|rp|rmi -|ftz|sat|relu|satfinite tf32|e4m3x2|e5m2x2|" + floats + " e4m3x2|e5m2x2|" + floats,
	} {
		for _, text := range expand(pattern) {
			if op, ok := decodeScalar(text, target); ok {
				ops = append(ops, scalarOp{text, op})
			}
		}
	}
	return ops
}

func decodeScalar(text, target string) (op alu.Op, ok bool) {
	defer func() {
		if r := recover(); r != nil {
			_, ok = r.(alu.Refusal), false
		}
	}()
	o := alu.Split(text)
	op, ok = alu.Decode(o)
	o.Done()
	return op, ok && o.SM <= machineFor(target).sm
}

const samples = 1024

// operandSamples pairs each notable value with each in the first two operands, then goes on at random.
func operandSamples(t alu.Type, operand int) []uint64 {
	random := rand.New(rand.NewPCG(uint64(operand), 7))
	top := uint64(1) << (t.Bits - 1)
	notable := []uint64{0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 63, 64, 255, 257, top - 1, top, top + 1, top>>1 + top>>9 + 1, top>>1 + top>>25 + 1, ^uint64(0), ^uint64(6)}
	draw := func() uint64 { return random.Uint64() >> random.IntN(t.Bits) * uint64(1-2*random.IntN(2)) }
	if f := t.Format; f != nil {
		notable = []uint64{1, 3 | top}
		for _, x := range []float64{0, 1, 0.5, 2.5, 65520, 0x1p31, 0x1p63, 3e38, math.Inf(1)} {
			notable = append(notable, f.Nearest(x), f.Nearest(-x))
		}
		notable = append(notable, f.Nearest(math.NaN()))
		draw = func() uint64 {
			if t.Packed || random.IntN(2) == 0 {
				return random.Uint64()
			}
			return f.Nearest(random.NormFloat64())
		}
	}
	n := len(notable)
	return table(samples, func(i int) uint64 {
		if i >= n*n {
			return draw()
		}
		return notable[[]int{i, i / n, i/n + i, i/n + 2*i}[operand]%n]
	})
}

// scalarProbe has one line an instruction, which gives 8 bytes for each sample.
func scalarProbe(target string, ops []scalarOp) (p probe, inputs map[alu.Type]int) {
	inputs = map[alu.Type]int{}
	register := func(t alu.Type, i int) string {
		return map[int]string{8: "%h", 16: "%h", 32: "%r", 64: "%d"}[t.Bits] + strconv.Itoa(i)
	}
	var body strings.Builder
	body.WriteString("mad.lo.u32 %t, %cta, 128, %t; mad.wide.u32 %in, %t, 8, %in; mad.wide.u32 %out, %t, 8, %out;\n")
	for n, op := range ops {
		operands := []string{register(op.Result, 4)}
		for i, t := range op.Operands {
			if _, ok := inputs[t]; !ok {
				inputs[t] = len(p.in)
				for operand := range 4 {
					p.in = append(p.in, bytesOf(operandSamples(t, operand))...)
				}
			}
			fmt.Fprintf(&body, "ld.global.b%d %s, [%%in+%d]; ", t.Bits, register(t, i), inputs[t]+8*samples*i)
			operands = append(operands, register(t, i))
		}
		if op.EndsInConstant {
			operands[4] = "0xca"
		}
		fmt.Fprintf(&body, "%s %s; st.global.b%d [%%out+%d], %s;\n", op.text, strings.Join(operands, ", "), max(op.Result.Bits, 16), 8*samples*n, operands[0])
	}
	p.target, p.body, p.threads, p.ctas, p.outBytes = target, body.String(), 128, samples/128, 8*samples*len(ops)
	return p, inputs
}

// What passes here must load on a GPU, or tests on sim would prove nothing.
func TestTakesOnlyWhatTheAssemblerTakes(t *testing.T) {
	for _, target := range []string{"sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"} {
		ops := scalarOps(target)
		if len(ops) < 500 {
			t.Fatalf("sim takes only %d instructions", len(ops))
		}
		p, _ := scalarProbe(target, ops)
		p.body += "frobnicate;" // which spares the assembler its work
		program := p.program()
		log, _ := assemble(t, program)
		lines, errors := strings.Split(program.PTX, "\n"), regexp.MustCompile(`line (\d+); error +: (.*)`).FindAllStringSubmatch(log, -1)
		if !strings.Contains(log, "frobnicate") {
			t.Fatal(log)
		}
		for _, e := range errors {
			if instrs := slices.Collect(must(ptx.ParseBlock(lines[must(strconv.Atoi(e[1]))-1])).Instrs); len(instrs) > 1 {
				t.Errorf("%s: %s: %s", target, instrs[len(instrs)-2].Op, e[2])
			}
		}
	}
}

// The instructions that package alu does not cover, and operands of every sort, as //gotile:ptx may have them.
func TestTakesAndRefusesAsTheAssemblerDoes(t *testing.T) {
	const taken = `
		mov.u32 %r0, WARP_SZ; add.u32 %r0, %r0, WARP_SZ; mov.u32 %r0, %nwarpid; mov.u64 %d0, %gridid; cvt.u64.u32 %d0, %tid.x;
		mov.u32 %r0, %clock; mov.u32 %r0, %clock_hi; mov.u64 %d0, %clock64; cvt.u32.u64 %r0, %clock64;
		mov.u64 %d0, %globaltimer; mov.u32 %r0, %globaltimer_lo; mov.u32 %r0, %globaltimer_hi;
		mov.b32 {_, %h0}, %r0; mul.f32 %r0, %r0, 2.5; and.b32 %r0, %r0, 0f3F800000; selp.b32 %r0, 1, 2, !%p0;
		set.lt.u32.f64 %r0, %d0, %d0; set.lt.f32.s16 %r0, %h0, %h0; set.lt.s16.f16 %h0, %h0, %h0; set.lt.u32.bf16 %r0, %h0, %h0;
		set.ltu.bf16x2.bf16x2 %r0, %r0, %r0; set.lt.or.ftz.f16.f16 %h0, %h0, %h0, %p0; setp.nan.bf16x2 %p0|%p1, %r0, %r0;
		testp.subnormal.f32 %p0, %r0; isspacep.shared::cluster %p0, %d0; nanosleep.u32 %r0; activemask.b32 %r0;
		atom.global.inc.u32 %r0, [%out], 1; red.global.add.noftz.f16x2 [%out], %r0; match.all.sync.b64 %r0|%p0, %d0, -1;`
	const refused = `
		add.u32 %r0, %tid.x, 1; cvt.rn.f32.u32 %r0, %laneid; mov.f32 %r0, %laneid; shfl.sync.idx.b32 %r0, %laneid, 0, 31, -1;
		mov.u32 %r0, %clock64; mov.u64 %d0, %clock; lop3.b32 %r0, %r0, %r1, %r2, %r3; mul.f32 %r0, %r0, 2; shl.b64 %d0, %d0, %d0;
		mov.tf32 %r0, %r0; selp.tf32 %r0, %r0, %r0, %p0; nanosleep.u64 %d0;
		set.eq.u16.f32 %h0, %r0, %r0; set.eq.f32.f16 %r0, %h0, %h0; setp.eq.f16 %p0|%p1, %h0, %h0;
		atom.global.inc.s32 %r0, [%out], 1; atom.global.add.tf32 %r0, [%out], %r0; red.global.exch.b32 [%out], 1;
		red.acquire.gpu.global.add.u32 [%out], 1; redux.sync.and.u32 %r0, %r0, -1;
		mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%r0, %r1, %r2, %r3}, {%r0, %r1, %r2, %r3}, {%r0, %r1}, {%r0, %r1, %r2, %r3};`
	try := func(body string, want bool) {
		program := probe{body: body}.program()
		if _, err := must(New(program.Target)).Load(program); (err == nil) != want {
			t.Errorf("%s: sim says %v", body, err)
		}
		if log, ok := assemble(t, program); ok != want {
			t.Errorf("%s: the assembler says %q", body, log)
		}
	}
	try(taken, true)
	for in := range must(ptx.ParseBlock(refused)).Instrs {
		try(in.String(), false)
	}
}

func TestArithmeticAgreesWithTheGPU(t *testing.T) {
	if _, ok := (probe{}).onGPU(t); !ok {
		t.Skip("there is no sm_90a GPU")
	}
	for ops := range slices.Chunk(scalarOps("sm_90a"), 100) {
		p, inputs := scalarProbe("sm_90a", ops)
		onGPU, _ := p.onGPU(t)
		in, got, want := elements[uint64](p.in), elements[uint64](must(p.simulate())), elements[uint64](onGPU)
		for n, op := range ops {
			var differences []string
			for i := range samples {
				operands := table(len(op.Operands), func(j int) uint64 {
					return in[inputs[op.Operands[j]]/8+j*samples+i] & (1<<op.Operands[j].Bits - 1)
				})
				if x, y := got[n*samples+i], want[n*samples+i]; !op.agree(operands, x, y) {
					differences = append(differences, fmt.Sprintf("%x: sim %x, GPU %x", operands, x, y))
				}
			}
			if n := len(differences); n > 0 {
				t.Errorf("%s differs %d times: %s; %s", op.text, n, differences[0], differences[n-1])
			}
		}
	}
}

// agree allows for what PTX leaves open: a NaN's bits, division by zero, a search from past the last bit, and approximations.
func (op scalarOp) agree(operands []uint64, x, y uint64) bool {
	f := op.Result.Format
	if f == nil {
		divides := strings.HasPrefix(op.text, "div") || strings.HasPrefix(op.text, "rem")
		return x == y || divides && operands[1] == 0 || op.text == "fns.b32" && operands[1] > 31
	}
	width := op.Result.Bits
	if op.Result.Packed {
		width /= 2
	}
	for shift := 0; shift < op.Result.Bits; shift += width {
		a, b := f.Value(x>>shift), f.Value(y>>shift)
		same := math.Float64bits(a) == math.Float64bits(b) || a != a && b != b
		if strings.Contains(op.text, "approx") || strings.Contains(op.text, "full") {
			extreme := slices.ContainsFunc(operands, func(bits uint64) bool { v := math.Abs(f.Value(bits >> shift)); return v > 8 || v < 0x1p-8 })
			same = same || extreme || math.Abs(a-b) <= 0x1p-7*math.Abs(b)+0x1p-20
		}
		if !same {
			return false
		}
	}
	return true
}
