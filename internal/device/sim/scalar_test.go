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
		"mul|mad lo|hi|wide " + integers,
		"dp4a u32|s32 u32|s32",
		"and|or|xor|not|cnot|lop3|shl|shr|prmt|popc|clz|brev|bfi|shf.l.wrap|shf.r.wrap|shf.l.clamp|shf.r.clamp b16|b32|b64|u32",
		"add|sub|mul|fma|div|rcp|sqrt -|rn|rz|rm|rp|approx|full -|ftz|sat|relu " + floats,
		"min|max|abs|neg|copysign -|ftz|NaN|sat " + floats,
		"rsqrt|ex2|lg2|sin|cos|tanh approx -|ftz " + floats,
		"cvt -|sat " + integers + " " + integers,
		"cvt -|rn|rz|rm " + floats + " " + integers,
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
	return op, ok && (target == "sm_90a" || !o.Hopper)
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
		if strings.HasPrefix(op.text, "lop3") {
			operands[4] = "0xca"
		}
		fmt.Fprintf(&body, "%s %s; st.global.b%d [%%out+%d], %s;\n", op.text, strings.Join(operands, ", "), max(op.Result.Bits, 16), 8*samples*n, operands[0])
	}
	p.target, p.body, p.threads, p.ctas, p.outBytes = target, body.String(), 128, samples/128, 8*samples*len(ops)
	return p, inputs
}

// What passes here must load on a GPU, or tests on sim would prove nothing.
func TestTakesOnlyWhatTheAssemblerTakes(t *testing.T) {
	for _, target := range []string{"sm_80", "sm_90a"} {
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

// agree allows for what PTX leaves open: a NaN's bits, division by zero, and approximations.
func (op scalarOp) agree(operands []uint64, x, y uint64) bool {
	f := op.Result.Format
	if f == nil {
		divides := strings.HasPrefix(op.text, "div") || strings.HasPrefix(op.text, "rem")
		return x == y || divides && operands[1] == 0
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
