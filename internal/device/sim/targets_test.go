package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// Of many spellings of the instructions of Ada and Blackwell, the assembler must take each that sim takes for a target.
func TestTakesOnlyTheTargetsInstructions(t *testing.T) {
	const sums, scaled = "{%r0, %r1, %r2, %r3}", "block_scale -|scale_vec::1X|scale_vec::2X|scale_vec::4X|block16|block32"
	const scaledKinds = "kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4 " + scaled
	forms := [][2]string{
		{"mma.sync.aligned m16n8k32|m16n8k64 row.col " + scaledKinds + " f32 e4m3.e5m2|e2m1.e4m3|e2m1.e2m1 f32 ue8m0|ue4m3", sums + "," + sums + ", {%r0, %r1}," + sums + ", %r0, {0, 1}, %r1, {0, 3}"},
		{"mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32", sums + "," + sums + ", {%r0, %r1}," + sums},
		{"mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e5m2.f32", sums + ", {%r0, %r1}, {%r0}," + sums},
		{"ldmatrix.sync.aligned.m16n16.x1 -|trans shared.b8", "{%r0, %r1}, [%sm]"},
		{"min|max -|NaN f32", "%r0, %r1, %r2, %r3"},
		{"wgmma.fence.sync.aligned", ""},
		{"setmaxnreg.dec.sync.aligned.u32", "40"},
		{"cp.async.bulk.tensor.1d shared::cta|shared::cluster global.mbarrier::complete_tx::bytes -|cta_group::1", "[%sm], [%map0, {%r0}], [%sm]"},
		{"tcgen05.mma.cta_group::1 kind::f16|kind::tf32|kind::f8f6f4|kind::i8|kind::mxf4", "[%r0], %d0, %d1, %r1, %p0"},
		{"tcgen05.mma.cta_group::1 " + scaledKinds, "[%r0], [%r0], %d1, %r1, [%r2], [%r3], %p0"},
		{"tcgen05.ld.sync.aligned 32x32b|16x64b|16x128b|16x256b|16x32bx2 x1|x2|x4 -|pack::16b|unpack::16b b32", sums + ", [%r0]"},
		{"tcgen05.st.sync.aligned 32x32b|16x32bx2 x4 -|pack::16b|unpack::16b b32", "[%r0], 4, " + sums},
		{"tcgen05.cp.cta_group::1 128x256b|128x128b|64x128b|32x128b -|warpx4", "[%r0], %d0"},
		{"tcgen05.commit.cta_group::1.mbarrier::arrive::one -|shared::cluster|shared::cta b64", "[%d0]"},
		{"tcgen05.alloc.cta_group::1.sync.aligned -|shared::cta|shared::cluster b32", "[%d0], 32"},
	}
	for target, want := range map[string]int{"sm_86": 0, "sm_89": 1, "sm_90a": 3, "sm_100a": 43, "sm_120a": 20} {
		var taken []string
		for _, form := range forms {
			for _, opcode := range expand(form[0]) {
				line := opcode + " " + form[1] + ";"
				if _, err := must(New(target)).Load(probe{target: target, body: line}.program()); err == nil {
					taken = append(taken, line)
				}
			}
		}
		if len(taken) != want {
			t.Errorf("%s: sim takes %d, want %d", target, len(taken), want)
		}
		program := probe{target: target, body: strings.Join(taken, "\n")}.program()
		if log, ok := assemble(t, program); !ok {
			t.Errorf("%s\n%s", program.PTX, log)
		}
	}
}

func TestRefusesWhatNothingConfirms(t *testing.T) {
	for body, want := range map[string]string{
		"tcgen05.shift.cta_group::1.down [%r0];":                                         "it needs .alloc",
		"tcgen05.mma.ws.cta_group::1.kind::f16 [%r0], %d0, %d1, %r1, %p0;":               "the qualifier .ws",
		"tcgen05.mma.cta_group::1.kind::f16 [%r0], %d0, %d1, %r1, %p0, 2;":               "scale-input-d",
		"tcgen05.cp.cta_group::1.128x128b.b8x16.b4x16_p64 [%r0], %d0;":                   "the qualifier .b8x16",
		"tcgen05.cp.cta_group::1.128x128b [%r0], %d0; tcgen05.cp.cta_group::2 [%r0], 0;": "another instruction has .cta_group::1",
		"tcgen05.cp.cta_group::2.128x128b [%r0], %d0;":                                   "hold no pairs",
		"wgmma.fence.sync.aligned;":                                                      "it needs sm_90a, and the target is sm_100a",
	} {
		if _, err := (probe{target: "sm_100a", body: body}).simulate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

// All elements are 1.5, and each byte of each lane holds a scale of its own.
func TestScaleSelectors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scales := table(2*4*warpSize, func(int) byte { return byte(122 + random.IntN(10)) })
	for _, c := range []struct {
		form, a, b string
		count      int
	}{
		{"m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e2m1.e4m3", "0x0c0c0c0c", "0x3c3c3c3c", 1},
		{"m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1", "0x33333333", "0x33333333", 2},
	} {
		for choice := range 4 {
			byteA, threadA, byteB, threadB := choice/c.count*c.count, choice%2, (3-choice)/c.count*c.count, choice
			body := fmt.Sprintf(`mad.wide.u32 %%d0, %%t, 4, %%in; ld.global.b32 %%r0, [%%d0]; ld.global.b32 %%r1, [%%d0+128];
	mov.b32 %%r2, %s; mov.b32 %%r3, %s; mov.b32 %%r4, 0; mad.wide.u32 %%d0, %%t, 16, %%out;
	mma.sync.aligned.%s.f32.ue8m0 %s, {%%r2, %%r2, %%r2, %%r2}, {%%r3, %%r3}, {%%r4, %%r4, %%r4, %%r4}, %%r0, {%d, %d}, %%r1, {%d, %d};
	st.global.v4.b32 [%%d0], %[4]s;`, c.a, c.b, c.form, registers(8, 4), byteA, threadA, byteB, threadB)
			expect(t, probe{target: "sm_120a", in: scales, body: body}, table(4*warpSize, func(i int) (sum float32) {
				laneA, laneB := i/16*4+2*threadA+i/2%2, (i/4%4*2+i%2)*4+threadB
				for block := range c.count {
					sum += float32(math.Ldexp(32*1.5*1.5, int(scales[4*laneA+byteA+block])+int(scales[128+4*laneB+byteB+block])-2*127))
				}
				return sum
			}))
		}
	}
}

func TestBlackwellArithmetic(t *testing.T) {
	expect(t, probe{target: "sm_100a", threads: 1, body: `
	mov.b64 %d0, 0x400000003f800000; mov.b64 %d1, 0x40a0000040400000;
	sub.f32x2 %d2, %d0, %d1; fma.rn.f32x2 %d0, %d0, %d1, %d2; st.global.b64 [%out], %d0;
	mov.f32 %r0, 7.0; max.f32 %r0, 1.0, 2.0, %r0; min.f32 %r1, 3.0, 2.0, %r0; st.global.v2.b32 [%out+8], {%r0, %r1};`,
	}, []float32{1*3 + 1 - 3, 2*5 + 2 - 5, 7, 2})
}

func TestIndexedBranches(t *testing.T) {
	p := probe{body: `ways: .branchtargets even, odd; and.b32 %r0, %t, 1; brx.idx %r0, ways;
	odd: st.global.u32 [%mine], %t; even:`}
	expect(t, p, table(warpSize, func(i int) uint32 { return uint32(i % 2 * i) }))
	if _, err := p.with("%t, 1", "%t, 2").simulate(); err == nil {
		t.Error("an index past the table goes unnoticed")
	}
}
