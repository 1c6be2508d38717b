package triton

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// product is A·Bᵀ, in tiles of m by n by k. By default those are 128 by 32 by 64, the factors bf16, and the sums f32.
type product struct {
	a, b, sums, scales *elementType
	m, n, k            int
	transposed         bool
	settings           settings
}

// operands fills in the defaults and returns a launch with A, B and C, for a product of so many tiles each way.
func (p *product) operands(kernel string, rows, columns, steps int) *launch {
	p.a, p.sums, p.m, p.n, p.k = cmp.Or(p.a, bf16), cmp.Or(p.sums, f32), cmp.Or(p.m, 128), cmp.Or(p.n, 32), cmp.Or(p.k, 64)
	p.b = cmp.Or(p.b, p.a)
	m, n, k := rows*p.m, columns*p.n, steps*p.k
	a, b, c := randomMatrix(p.a, m, k), randomMatrix(p.b, n, k), randomMatrix(p.sums, m, n)
	l := &launch{kernel: kernel, blocks: rows * columns, result: c, want: a.times(b), settings: settings{
		"M": m, "N": n, "K": k, "BM": p.m, "BN": p.n, "BK": p.k, "TRANSPOSED": p.transposed, "A": p.a.name, "B": p.b.name,
	}}
	maps.Copy(l.settings, p.settings)
	l.args = []argument{{matrix: a}, {matrix: b}, {matrix: c}}
	if p.transposed {
		l.args[0].matrix, l.args[1].matrix = a.transposed(), b.transposed()
	}
	if p.scales != nil {
		group := map[*elementType]int{ue8m0: 32, e4m3: 16}[p.scales]
		ofA, ofB := randomScales(p.scales, m, k/group), randomScales(p.scales, n, k/group)
		l.want, l.settings["GROUP"] = a.scaledBy(ofA).times(b.scaledBy(ofB)), group
		if p.settings["INTERLEAVED"] == true {
			ofA, ofB = ofA.interleaved(), ofB.interleaved()
		}
		l.args = append(l.args, argument{matrix: ofA}, argument{matrix: ofB})
	}
	return l
}

func (p product) plain() *launch  { return p.operands("product", 1, 2, 5) }
func (p product) scaled() *launch { return p.operands("scaled_product", 1, 1, 4) }

// byTMA gives two blocks three tiles each.
func (p product) byTMA() *launch {
	l := p.operands("tma_product", 2, 3, 5)
	l.blocks, l.args[0].tile, l.args[1].tile, l.args[2].tile = 2, [2]int{p.m, p.k}, [2]int{p.n, p.k}, [2]int{p.m, p.n}
	if p.transposed {
		slices.Reverse(l.args[0].tile[:])
		slices.Reverse(l.args[1].tile[:])
	}
	return l
}

// inGluon is for one CTA, or for two or four that share the rows. A pair shares B's rows too.
func (p product) inGluon(ctas int) *launch {
	var l *launch
	if p.scales != nil {
		l = p.operands("gluon_scaled_pair", 1, 1, 1)
	} else {
		l = p.operands("gluon_product", 1, 1, 3)
		for i, x := range l.result.values {
			l.want[i] += x
		}
	}
	l.settings["num_ctas"] = ctas
	splits := map[int][2]string{1: {"[]", "[]"}, 2: {"[[1,0]]", "[[1,0]]"}, 4: {"[[1,0],[2,0]]", "[[1,0],[0,0]]"}}[ctas]
	for i, rows := range []int{p.m, p.n} {
		a := &l.args[i]
		bits := max(a.typ.bits, 8)
		a.tile = [2]int{rows, p.k * a.typ.bits / bits}
		width := a.tile[1] * bits / 8
		if p.transposed { // for a pair
			a.tile, splits[i], width = [2]int{p.k, rows}, "[[0,1]]", rows/2*bits/8
		}
		a.layout = fmt.Sprintf(",NVMMASharedLayout(swizzle_byte_width=%d,element_bitwidth=%d,rank=2,cga_layout=%s)", min(width, 128), bits, splits[i])
	}
	return l
}

// attention has two blocks of queries, and five of keys.
func attention(queries int, specialized bool) *launch {
	const d, step, keys = 64, 32, 5 * 32
	q := newMatrix(f16, 2*queries, d, func(int, int) float64 { return float64(random.IntN(5)-2) / 32 })
	k, v, out := randomMatrix(f16, keys, d), randomMatrix(f16, keys, d), randomMatrix(f32, q.rows, d)
	weights := &matrix{rows: q.rows, columns: keys, values: q.times(k)}
	for row := range slices.Chunk(weights.values, keys) {
		total := 0.0
		for _, score := range row {
			total += math.Exp2(score)
		}
		for i, score := range row {
			row[i] = math.Exp2(score) / total
		}
	}
	return &launch{
		kernel: "attention", blocks: 2, settings: settings{"KEYS": keys, "D": d, "BM": queries, "BN": step, "SPECIALIZED": specialized},
		args:   []argument{{matrix: q, tile: [2]int{queries, d}}, {matrix: k, tile: [2]int{step, d}}, {matrix: v, tile: [2]int{step, d}}, {matrix: out}},
		result: out, want: weights.times(v.transposed()), tolerance: 6 * 0x1p-11, // the weights are rounded to f16, and the values are at most 6
	}
}

// transposing is an instruction descriptor as Triton writes it, with the bits that transpose both factors.
func transposing(descriptor int) string { return fmt.Sprint(descriptor | 3<<15) }

func TestTriton(t *testing.T) {
	triton := startCompiler(t)
	interleaved, specialized := settings{"INTERLEAVED": true}, settings{"SPECIALIZED": true}
	for _, c := range []struct {
		sm     int
		name   string
		launch *launch
		uses   string // patterns of the instructions that the case is there for
	}{
		{89, "fp8", product{a: e4m3, b: e5m2}.plain(), `mma.*e4m3.e5m2`},
		{89, "fp8 transposed", product{a: e5m2, b: e4m3, transposed: true}.plain(), `mma.*e5m2.e4m3`},
		{89, "fp8 to f16", product{a: e4m3, sums: f16, k: 32}.plain(), `mma.*f16.e4m3`},
		{89, "attention", attention(64, false), `mma.sync`},

		{90, "bf16", product{}.plain(), `wgmma`},
		{90, "transposed", product{transposed: true}.byTMA(), `wgmma cp.async.bulk`},
		{90, "attention", attention(64, false), `wgmma`},

		{120, "bf16", product{m: 64}.byTMA(), `mma.sync bulk.tensor.2d.shared::cta`},
		{120, "fp8 transposed", product{a: e4m3, m: 64, transposed: true}.byTMA(), `mma.*e4m3 ldmatrix.*m16n16`},
		{120, "MXFP8", product{a: e4m3, b: e5m2, scales: ue8m0, n: 64, k: 128}.scaled(), `mxf8f6f4.block_scale`},
		{120, "MXFP4", product{a: e2m1, scales: ue8m0, n: 64, k: 128}.scaled(), `scale_vec::2X`},
		{120, "NVFP4", product{a: e2m1, scales: e4m3, n: 64, k: 128}.scaled(), `scale_vec::4X.*ue4m3`},
		{120, "attention", attention(64, false), `mma.sync`},

		{100, "bf16", product{}.plain(), `kind::f16 ld.*32x32b`},
		{100, "64 rows", product{m: 64, k: 32}.plain(), `kind::f16 16x32bx2`},
		{100, "transposed", product{a: f16, transposed: true}.plain(), `kind::f16`},
		{100, "f16 sums", product{a: f16, sums: f16, k: 16}.plain(), `pack::16b`},
		{100, "tf32", product{a: f32, k: 16}.plain(), `kind::tf32`},
		{100, "s8", product{a: s8, sums: s32}.plain(), `kind::i8`},
		{100, "fp8", product{a: e4m3, b: e5m2}.plain(), `kind::f8f6f4`},
		{100, "fp8 transposed", product{a: e5m2, b: e4m3, transposed: true}.byTMA(), `kind::f8f6f4`},
		{100, "specialized", product{n: 64, settings: specialized}.byTMA(), `kind::f16 setmaxnreg`},
		{100, "MXFP8", product{a: e4m3, b: e5m2, scales: ue8m0, n: 64, k: 128}.scaled(), `kind::mxf8f6f4`},
		{100, "MXFP8 transposed", product{a: e4m3, scales: ue8m0, n: 128, k: 128, transposed: true}.scaled(), `kind::mxf8f6f4 ` + transposing(0x08a00000)},
		{100, "MXFP8 by MXFP4", product{a: e4m3, b: e2m1, scales: ue8m0, n: 128, k: 128, settings: interleaved}.scaled(), `kind::mxf8f6f4 warpx4`},
		{100, "MXFP4", product{a: e2m1, scales: ue8m0, n: 128, k: 128}.scaled(), `kind::mxf4\.`},
		{100, "NVFP4", product{a: e2m1, scales: e4m3, n: 256, k: 128, settings: interleaved}.scaled(), `kind::mxf4nvf4 warpx4`},
		{100, "attention", attention(128, false), `kind::f16.\[[^]]*\],.\[`},
		{100, "attention of 64 rows", attention(64, false), `kind::f16.\[[^]]*\],.\[`},
		{100, "specialized attention", attention(128, true), `kind::f16 setmaxnreg`},
		{100, "16x64b", product{k: 16, settings: settings{"SHAPE": "16x64b"}}.inGluon(1), `ld.*16x64b st.*16x64b`},
		{100, "16x128b", product{k: 32, settings: settings{"SHAPE": "16x128b"}}.inGluon(1), `ld.*16x128b st.*16x128b`},
		{100, "16x256b", product{m: 64, settings: settings{"SHAPE": "16x256b"}}.inGluon(1), `ld.*16x256b st.*16x256b`},
		{100, "8 columns", product{n: 8}.plain(), `kind::f16`},
		{100, "s8 transposed", product{a: s8, sums: s32, transposed: true}.byTMA(), `kind::i8 ` + transposing(0x080804a0)},
		{100, "twice 64 rows", product{settings: settings{"SHAPE": "16x256b", "AT_ONCE": 64}}.inGluon(1), `mma.*1048576 ld.*16x256b`},
		{100, "copied", product{a: f32, k: 32, settings: settings{"COPIED": true}}.inGluon(1), `cp.*128x256b`},
		{100, "pair", product{m: 256}.inGluon(2), `mma.cta_group::2 2d.cta_group::2`},
		{100, "pair of 128 rows", product{n: 64}.inGluon(2), `mma.cta_group::2`},
		{100, "pair, transposed", product{m: 256, transposed: true}.inGluon(2), `mma.cta_group::2`},
		{100, "pair, copied", product{a: f32, m: 256, k: 32, settings: settings{"COPIED": true}}.inGluon(2), `cp.cta_group::2`},
		{100, "two pairs", product{m: 512}.inGluon(4), `2d.cta_group::2.*multicast`},
		{100, "pair, MXFP8", product{a: e4m3, scales: ue8m0, m: 256, n: 128, k: 128}.inGluon(2), `cta_group::2.kind::mxf8f6f4`},
		{100, "pair, NVFP4", product{a: e2m1, scales: e4m3, m: 256, n: 256, k: 128}.inGluon(2), `cta_group::2.kind::mxf4nvf4`},
	} {
		t.Run(fmt.Sprintf("sm_%d/%s", c.sm, c.name), func(t *testing.T) {
			l := c.launch
			code := triton.compile(t, c.sm, l)
			for pattern := range strings.FieldsSeq(c.uses) {
				if !regexp.MustCompile(pattern).MatchString(code.PTX) {
					t.Errorf("Triton's code has no %s", pattern)
				}
			}
			if err := l.run(code); err != nil {
				t.Fatal(err)
			}
			for i, want := range l.want {
				if got := l.result.stored(i); !(math.Abs(got-want) <= l.tolerance) {
					t.Fatalf("row %d, column %d is %v, want %v", i/l.result.columns, i%l.result.columns, got, want)
				}
			}
		})
	}
}
