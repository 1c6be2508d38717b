package conformance

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// These cases are for a target that keeps sums in tensor memory: they make products run ahead of the threads
// that read them, on one CTA and on pairs, and make others share their columns or find no room.
func TestSums(t *testing.T) { sumsSuite().test(t) }

// passedOn multiplies as gemm does, and treats its sums in one of several ways.
type passedOn struct {
	one
	Form    string `tile:"const"`
	Steps   int
	A, B, C tile.Array[f16]
	Out     tile.Array[float32]
}

func (k passedOn) Grid() tile.Grid { return k.Out.Tiled(128, 32).Grid() }

func (k passedOn) Run(b tile.Block) {
	i, j, zeros := b.ID(0), b.ID(1), tile.Zeros[float32](128, 32)
	as, bs, cs := k.A.Tiled(128, 16), k.B.Tiled(16, 32), k.C.Tiled(16, 32)
	first, second := zeros, zeros
	for s := range k.Steps {
		x, y := as.Load(i, s%4), bs.Load(s%4, j)
		switch k.Form {
		case "gated":
			first, second = tile.MMA(x, y, first), tile.MMA(x, cs.Load(s%4, j), second)
		case "afresh":
			first = first.Add(tile.MMA(x, y, zeros).Scale(float32(s % 3)))
		case "skipping":
			if (s+j)%3 == 0 {
				continue
			}
			first = tile.MMA(x, y, first)
		case "restarting":
			if first = tile.MMA(x, y, first); s == j {
				first = zeros
			}
		case "lagging":
			first, second = tile.MMA(x, y, first), first
		case "returning":
			if first = tile.MMA(x, y, first); s == 2 && j == 1 {
				return
			}
		case "faulting":
			if first = tile.MMA(x, y, first); s == 2 && j == 1 && i == 0 {
				panic("in flight") // faults
			}
		}
	}
	k.Out.Tiled(128, 32).Store(first.Sub(second), i, j)
}

// crowded has more products in a trip than tensor memory holds at once.
type crowded struct {
	A, B tile.Array[f16]
	Out  tile.Array[float32]
}

func (k crowded) Grid() tile.Grid { return tile.Blocks(2) }

func (k crowded) Run(b tile.Block) {
	zeros := tile.Zeros[float32](64, 192)
	sums := zeros
	for s := range k.A.Tiled(64, 16).Count(1) {
		x, y := k.A.Tiled(64, 16).Load(b.ID(0), s), k.B.Tiled(16, 192).Load(s, 0)
		sums = tile.MMA(x.Add(x), y, sums)
		p, q := tile.MMA(x.Mul(x), y, zeros), tile.MMA(x.Maximum(x.Max(1)), y, zeros)
		sums = tile.MMA(x, y, sums.Add(p.Maximum(q)))
	}
	k.Out.Tiled(64, 192).Store(sums, b.ID(0), 0)
}

// sliced takes its rows by a Slice, whose check fails in the blocks past the end of A.
type sliced struct{ gemm[bf16, bf16, float32] }

func (k sliced) Run(b tile.Block) {
	rows := k.A.Slice(0, b.ID(0)*128, min((b.ID(0)+1)*128, k.A.Dim(0))) // faults
	as, bs, sums := rows.Tiled(128, 32), k.B.Tiled(32, 32), tile.Zeros[float32](128, 32)
	for s := range as.Count(1) {
		sums = tile.MMA(as.Load(0, s), bs.Load(s, 0), sums)
	}
	k.C.Tiled(128, 32).Store(sums, b.ID(0), 0)
}

// scaledFromZeros is scaledGemm, with sums that only its products touch.
type scaledFromZeros[F tile.Scaled, S tile.Scale] struct{ scaledGemm[F, F, S] }

func (k scaledFromZeros[F, S]) Run(b tile.Block) {
	m, n, depth, i, j := k.Tile[0], k.Tile[1], k.Tile[2], b.ID(0), b.ID(1)
	as, bs := k.A.Tiled(m, depth/span[F](false)), k.B.T().Tiled(depth/span[F](false), n)
	aScales, bScales := k.AScale.Tiled(m, depth/span[S](true)), k.BScale.Tiled(n, depth/span[S](true))
	acc := tile.Zeros[float32](m, n)
	for s := range as.Count(1) {
		acc = tile.ScaledMMA(as.Load(i, s), aScales.Load(i, s), bs.Load(s, j), bScales.Load(j, s).T(), acc)
	}
	k.C.Tiled(m, n).Store(acc, i, j)
}

func newScaledFromZeros[F tile.Scaled, S tile.Scale](r *rig, size, tiles mnk, hints one) scaledFromZeros[F, S] {
	among := func(values ...float64) func(int, int) float64 {
		return func(int, int) float64 { return values[r.rand.IntN(len(values))] }
	}
	element, scale := among(0, 0.5, -1, 1.5, 2, -3, 4, -6), among(0.5, 1, 2)
	return scaledFromZeros[F, S]{scaledGemm[F, F, S]{hints, tiles,
		encoded[F](r, false, size[0], size[2], element), encoded[F](r, false, size[1], size[2], element),
		encoded[S](r, true, size[0], size[2], scale), encoded[S](r, true, size[1], size[2], scale), zeros[float32](r, size[0], size[1])}}
}

func addScaledFromZeros[F tile.Scaled, S tile.Scale](s *suite, name string, size, tiles mnk, hints one) {
	s.add("scaled/"+name, func(r *rig) { r.run(newScaledFromZeros[F, S](r, size, tiles, hints)) })
}

func sumsSuite() (s suite) {
	pairs := one{tile.Hints{Cluster: [3]int{2}}}
	// Three blocks along axis 0 leave the last CTA of a pair with none.
	for _, o := range []string{"rc", "cr"} {
		addGemm[bf16, bf16, float32](&s, "pairs/bf16/"+o, o, "", mnk{264, 72, 72}, mnk{128, 32, 32}, pairs)
		addGemm[tile.E4M3, tile.E5M2, float32](&s, "pairs/fp8/"+o, o, "", mnk{272, 80, 80}, mnk{128, 64, 32}, pairs)
	}
	addGemm[int8, int8, int32](&s, "pairs/int8", "rr", "", mnk{256, 48, 80}, mnk{128, 32, 32}, pairs)
	addGemm[tile.TF32, tile.TF32, float32](&s, "pairs/tf32", "rc", "", mnk{136, 40, 40}, mnk{128, 32, 16}, pairs)
	addGemm[bf16, bf16, float32](&s, "pairs/unaligned", "rc", "", mnk{140, 37, 69}, mnk{128, 32, 32}, pairs)
	addGemm[bf16, bf16, float32](&s, "pairs/padded", "rr", "padded", mnk{264, 104, 40}, mnk{128, 96, 32}, pairs)
	addGemm[bf16, bf16, float32](&s, "pairs/256_rows", "rc", "", mnk{520, 32, 32}, mnk{256, 32, 16}, pairs)
	addGemm[bf16, bf16, float32](&s, "no_room_for_a", "rr", "computed_a", mnk{64, 512, 32}, mnk{64, 512, 16}, one{})
	addGemm[bf16, bf16, float32](&s, "no_room", "rc", "", mnk{64, 528, 32}, mnk{64, 528, 16}, one{})
	addScaledFromZeros[e4m3, e8m0](&s, "mxfp8/pairs", mnk{264, 72, 480}, mnk{128, 64, 96}, pairs)
	addScaledFromZeros[e2m1, e8m0](&s, "mxfp4/256_rows", mnk{256, 48, 640}, mnk{256, 24, 192}, one{})
	addScaledFromZeros[e2m1, e4m3](&s, "nvfp4/256_columns", mnk{136, 256, 320}, mnk{128, 256, 128}, one{})
	addScaledFromZeros[e2m1, e4m3](&s, "nvfp4/one_warp", mnk{128, 16, 128}, mnk{128, 16, 64}, one{tile.Hints{Warps: 1}})
	kernel := func(r *rig, hints one, form string, steps int) passedOn {
		return passedOn{hints, form, steps, random[f16](r, 264, 64), random[f16](r, 64, 96), random[f16](r, 64, 96), random[float32](r, 264, 96)}
	}
	for _, form := range []string{"gated", "afresh", "skipping", "restarting", "lagging", "returning"} {
		s.add(form, func(r *rig) {
			for _, steps := range []int{0, 1, 5} {
				r.run(kernel(r, one{}, form, steps))
			}
		})
	}
	s.add("faulting", func(r *rig) {
		k := kernel(r, one{}, "faulting", 5)
		k.Out = scratch[float32](r, 264, 96)
		r.fault(k, "in flight", [3]int{0, 1}, -1)
	})
	s.add("pairs/checked", func(r *rig) {
		k := sliced{gemm[bf16, bf16, float32]{pairs, mnk{128, 32, 32}, "", random[bf16](r, 600, 96), random[bf16](r, 96, 32), random[float32](r, 600, 32)}}
		r.run(k)
		for _, last := range []int{3, 4} { // the second of a pair, and one that is alone
			k.A, k.C = random[bf16](r, 128*last-8, 96), scratch[float32](r, 128*last+8, 32)
			r.fault(k, "out of range", [3]int{last}, -1)
		}
	})
	s.add("pairs/no_trips", func(r *rig) {
		a, b := random[bf16](r, 264, 8).Slice(1, 0, 0), random[bf16](r, 8, 32).Slice(0, 0, 0)
		r.run(gemm[bf16, bf16, float32]{pairs, mnk{128, 32, 32}, "", a, b, random[float32](r, 264, 32)})
	})
	s.add("crowded", func(r *rig) {
		r.run(crowded{random[f16](r, 128, 64), random[f16](r, 64, 192), random[float32](r, 128, 192)})
	})
	return s
}

func TestBlackwellMultipliesInTensorMemory(t *testing.T) {
	testCase{run: func(r *rig) {
		x, out := scratch[bf16](r, 1024, 1024), scratch[float32](r, 1024, 1024)
		bytes := scratch[uint8](r, 1024, 1024)
		product := func(form string, tiles mnk, hints tile.Hints) tile.Kernel {
			return gemm[bf16, bf16, float32]{one{hints}, tiles, form, x, x.T(), out}
		}
		for name, c := range map[string]struct {
			kernel        tile.Kernel
			has, explains string
		}{
			"a GEMM": {product("", mnk{128, 256, 64}, tile.Hints{}), `tcgen05.mma.cta_group::2.kind::f16`,
				"in a queue of 2 stages: 512 of the CTA's 512 columns"},
			"rows that are checked": {sliced{gemm[bf16, bf16, float32]{one{tile.Hints{Cluster: [3]int{2}}}, mnk{128, 32, 32}, "", x, x, out}}, `mma.cta_group::2`, "on a pair of CTAs"},
			"no pairs":              {product("", mnk{128, 256, 64}, tile.Hints{Cluster: [3]int{1}}), `tcgen05.mma.cta_group::1`, "in a queue of 2 stages"},
			"from a bias":           {product("accumulate", mnk{128, 128, 64}, tile.Hints{}), `tcgen05.st`, "runs on into the loop's next trip"},
			"dequantised":           {product("computed_a", mnk{128, 128, 64}, tile.Hints{}), `kind::f16 \[[^]]*\], \[`, "runs on into the loop's next trip"},
			"swapped":               {product("computed_b", mnk{128, 128, 64}, tile.Hints{}), `kind::f16 \[[^]]*\], \[`, "is computed transposed.*runs on into the loop's next trip"},
			"attention": {attention{128, 128, 128, true, x, x, x, out}, `kind::f16 \[[^]]*\], \[`,
				"in a queue of 2 stages: 256 of the CTA's 512 columns.*runs on into the loop's next trip"},
			"int8, transposed": {gemm[int8, int8, int32]{Tile: mnk{128, 128, 64}, A: tile.Reinterpret[int8](bytes).T(), B: tile.Reinterpret[int8](bytes), C: tile.Reinterpret[int32](out)},
				`cta_group::2.kind::i8`, "factors read from their pipeline's stage"},
			"MXFP8":    {newScaledFromZeros[e4m3, e8m0](r, mnk{8, 8, 512}, mnk{128, 128, 128}, one{}), `cta_group::2.kind::mxf8f6f4`, "in a queue of 2 stages"},
			"MXFP4":    {newScaledFromZeros[e2m1, e8m0](r, mnk{8, 8, 512}, mnk{128, 128, 256}, one{}), `cta_group::2.kind::mxf4\.`, "in a queue of 2 stages"},
			"NVFP4":    {newScaledFromZeros[e2m1, e4m3](r, mnk{8, 8, 512}, mnk{128, 256, 256}, one{}), `cta_group::2.kind::mxf4nvf4`, "in a queue of 1 stage:"},
			"too wide": {product("", mnk{64, 528, 16}, tile.Hints{}), `mma.sync`, "no tcgen05: it would need 544 columns"},
		} {
			p, err := gotile.Compile(c.kernel, "sm_100a")
			if err != nil {
				t.Fatal(err)
			}
			if !regexp.MustCompile(c.has).MatchString(p.PTX()) || strings.Contains(p.PTX(), "mma.sync") != (c.has == "mma.sync") {
				t.Errorf("%s: want %s, and no other product", name, c.has)
			}
			if !regexp.MustCompile("(?s)" + c.explains).MatchString(p.Explain()) {
				t.Errorf("%s: want %q, and Explain says:\n%s", name, c.explains, p.Explain())
			}
		}
	}}.on(t, "cpu", exactInputs)
}
