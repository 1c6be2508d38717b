package alu

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"
)

func decode(t testing.TB, text string) Op {
	o := Split(text)
	op, ok := Decode(o)
	if !ok {
		t.Fatalf("%s is unknown", text)
	}
	o.Done()
	return op
}

// run puts noise above the width of each operand, as registers may have.
func (op Op) run(operands ...uint64) uint64 {
	var v [5]Vec
	for i, x := range operands {
		v[i][0] = x | 0x5a5a5a5a5a5a5a5a<<op.Operands[i].Bits
	}
	op.Run(&v[4], &v[0], &v[1], &v[2], &v[3])
	return v[4][0] & op.Result.Width().mask
}

func TestKnownValues(t *testing.T) {
	const minus1, nan = 0xffffffff, 0x7fc00001
	single := func(x float32) uint64 { return uint64(math.Float32bits(x)) }
	double := math.Float64bits
	for _, c := range []struct {
		op     string
		values []uint64 // the result comes last
	}{
		{"mul.hi.s64", []uint64{1 << 63, 3, 1<<64 - 2}},
		{"mul.hi.u32", []uint64{minus1, minus1, minus1 - 1}},
		{"mad.wide.s32", []uint64{minus1, 5, 1 << 32, 1<<32 - 5}},
		{"div.s32", []uint64{1 << 31, minus1, 1 << 31}},
		{"rem.s16", []uint64{0xfff9, 2, 0xffff}},
		{"min.s32", []uint64{minus1, 1, minus1}},
		{"max.u16", []uint64{0xffff, 1, 0xffff}},
		{"abs.s32", []uint64{minus1 - 4, 5}},
		{"add.sat.s32", []uint64{1<<31 - 1, 1, 1<<31 - 1}},
		{"shr.s32", []uint64{1 << 31, 200, minus1}},
		{"shr.u32", []uint64{1 << 31, 31, 1}},
		{"shl.b64", []uint64{1, 64, 0}},
		{"shf.l.wrap.b32", []uint64{0x80000001, 1, 33, 3}},
		{"shf.r.clamp.b32", []uint64{1, 7, 33, 7}},
		{"prmt.b32", []uint64{0x33221180, 0x77665544, 0x8173, 0xff117733}},
		{"lop3.b32", []uint64{0xf0, 0xcc, 0xaa, 0xca, 0xca}},
		{"bfe.s32", []uint64{0xa0, 4, 4, minus1 - 5}},
		{"bfe.u32", []uint64{minus1, 28, 8, 15}},
		{"bfe.u64", []uint64{0x101, 0, 0x101, 0x101}},
		{"bfi.b32", []uint64{5, minus1, 4, 4, 0xffffff5f}},
		{"bfind.s32", []uint64{minus1, minus1}},
		{"clz.b64", []uint64{1, 63}},
		{"brev.b32", []uint64{3, 0xc0000000}},
		{"dp4a.s32.u32", []uint64{0xff02, 0xff03, 1000, 1000 + 6 - 255}},
		{"dp2a.hi.s32.u32", []uint64{0xffff0002, 0xff030000, 1000, 1000 + 6 - 255}},
		{"mul24.lo.s32", []uint64{0x12ffffff, 5, minus1 - 4}},
		{"mad24.hi.u32", []uint64{0x800000, 0x800000, 3, 1<<30 + 3}},
		{"mad.hi.sat.s32", []uint64{1 << 31, 1 << 31, 1<<31 - 1, 1<<31 - 1}},
		{"prmt.b32.f4e", []uint64{0x33221100, 0x77665544, 6, 0x55443322}},
		{"prmt.b32.b4e", []uint64{0x33221100, 0x77665544, 1, 0x66770011}},
		{"szext.wrap.s32", []uint64{0x1a, 36, minus1 - 5}},
		{"szext.clamp.u32", []uint64{minus1, 36, minus1}},
		{"bmsk.clamp.b32", []uint64{28, 40, 0xf0000000}},
		{"bmsk.wrap.b32", []uint64{33, 2, 6}},
		{"fns.b32", []uint64{0xaaaaaaaa, 2, 2, 5}},
		{"fns.b32", []uint64{0xaaaaaaaa, 2, minus1, 1}},
		{"fns.b32", []uint64{0xaaaaaaaa, 2, 0, minus1}},
		{"fns.b32", []uint64{0x20, 31, 1 << 31, 0}},
		{"slct.u64.f32", []uint64{1, 2, 1 << 31, 1}},
		{"slct.f32.f32", []uint64{1, 2, nan, 2}},
		{"cvt.pack.sat.s16.s32", []uint64{1 << 20, minus1, 0x7fffffff}},
		{"cvt.pack.sat.u4.s32.b32", []uint64{99, minus1, 0x12345678, 0x345678f0}},
		{"cvt.rn.sat.f32.s32", []uint64{7, single(1)}},
		{"cvt.s32.s8", []uint64{0x80, minus1 - 127}},
		{"cvt.sat.u8.s32", []uint64{minus1, 0}},
		{"cvt.sat.s8.u64", []uint64{1 << 63, 127}},
		{"cvt.rzi.s32.f32", []uint64{single(-3e9), 1 << 31}},
		{"cvt.rzi.u64.f32", []uint64{single(0x1p63), 1 << 63}},
		{"cvt.rni.s32.f32", []uint64{single(-2.5), minus1 - 1}},
		{"cvt.rzi.s32.f32", []uint64{nan, 0}},
		{"cvt.rzi.s64.f32", []uint64{nan, 1 << 63}},
		{"cvt.rn.f32.u64", []uint64{1<<63 + 1<<39 + 1, single(0x1.000002p63)}},
		{"cvt.rz.f64.s64", []uint64{1<<63 - 1, double(0x1p63 - 1024)}},
		{"cvt.rn.bf16x2.f32", []uint64{single(1), single(0x1.03p1), 0x3f804002}},
		{"cvt.rna.tf32.f32", []uint64{single(0x1.002p0), single(0x1.004p0)}},
		{"cvt.rn.satfinite.e4m3x2.f32", []uint64{single(-1e9), nan, 0xfe7f}},
		{"cvt.rn.f16x2.e5m2x2", []uint64{0x7c01, 0x7c000100}},
		{"cvt.rmi.f32.f32", []uint64{single(-0.5), single(-1)}},
		{"min.f32", []uint64{0, 1 << 31, 1 << 31}},
		{"max.f32", []uint64{nan, single(2), single(2)}},
		{"max.NaN.f32", []uint64{nan, single(2), 0x7fffffff}},
		{"add.ftz.f32", []uint64{1, 1, 0}},
		{"add.rm.f32", []uint64{single(1), single(-1), 1 << 31}},
		{"mul.rn.f64", []uint64{1 << 63, double(2), 1 << 63}},
		{"mul.rz.f64", []uint64{double(1e300), double(1e300), double(math.MaxFloat64)}},
		{"fma.rn.f32", []uint64{single(0x1.001p0), single(0x1.001p0), single(0x1p-100), single(0x1.002002p0)}},
		{"fma.rn.f16x2", []uint64{0x3c004000, 0x40004000, 0x3c000000, 0x42004400}},
		{"copysign.f32", []uint64{single(-1), single(2), single(-2)}},
		{"ex2.approx.ftz.f32", []uint64{single(-130), 0}},
	} {
		last := len(c.values) - 1
		if got := decode(t, c.op).run(c.values[:last]...); got != c.values[last] {
			t.Errorf("%s of %#x is %#x, want %#x", c.op, c.values[:last], got, c.values[last])
		}
	}
}

func TestRoundingAgreesWithBigFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for suffix, mode := range map[string]big.RoundingMode{"rn": big.ToNearestEven, "rz": big.ToZero, "rm": big.ToNegativeInf, "rp": big.ToPositiveInf} {
		for _, typ := range []Type{F32, Types["f64"]} {
			f := typ.Format
			fma, div := decode(t, "fma."+suffix+"."+typ.Name), decode(t, "div."+suffix+"."+typ.Name)
			for range 2000 {
				draw := func() (uint64, *big.Float) {
					bits := f.Nearest(math.Ldexp(random.NormFloat64(), random.IntN(60)-30)) &^ (1<<random.IntN(f.fraction) - 1)
					return bits, big.NewFloat(f.Value(bits))
				}
				rounded := func() *big.Float { return new(big.Float).SetPrec(uint(f.fraction + 1)).SetMode(mode) }
				a, x := draw()
				b, y := draw()
				c, z := draw()
				sum, _ := rounded().Add(new(big.Float).SetPrec(200).Mul(x, y), z).Float64()
				ratio, _ := rounded().Quo(x, y).Float64()
				if got := [2]float64{f.Value(fma.run(a, b, c)), f.Value(div.run(a, b))}; got != [2]float64{sum, ratio} {
					t.Fatalf("fma and div .%s.%s of %v, %v, %v are %v, want %v and %v", suffix, typ.Name, x, y, z, got, sum, ratio)
				}
			}
		}
	}
}

func TestHalvesAgreeWithLibrary(t *testing.T) {
	widen, narrow := decode(t, "cvt.f32.f16"), decode(t, "cvt.rn.f16.f32")
	for bits := range uint64(1 << 16) {
		x := float16.Frombits(uint16(bits)).Float32()
		if got := widen.run(bits); got != singleBits(x) {
			t.Fatalf("%#x widens to %#x, want %v", bits, got, x)
		}
		near := singleBits(x) + []uint64{0xfff, 0x1000, 0x1001, 0x40000}[bits/2%4]
		if got, want := narrow.run(near), float16.Fromfloat32(single(near)); got != uint64(want) && !want.IsNaN() {
			t.Fatalf("%#x narrows to %#x, want %#x", near, got, want)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	for _, text := range []string{"add.u32", "shl.b32", "mul.wide.s32", "cvt.u32.u64", "add.f32", "fma.rn.f32", "add.f64", "max.f32", "cvt.rn.bf16x2.f32", "ex2.approx.ftz.f32"} {
		op, in, out := decode(b, text), new(Vec), new(Vec)
		for i := range in {
			in[i] = 0x3ff012343f812345
		}
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				op.Run(out, in, in, in, in)
			}
		})
	}
}
