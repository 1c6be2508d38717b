package target

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// blackwell returns a chip for data centres, with the products that only it has among those.
func blackwell(name string, own ...Product) *Target {
	t := &Target{
		Name: name, PTX: "8.8",
		Limits:   large,
		Features: sinceHopper | Clusters,
		Products: slices.Concat(own, []Product{
			tcgen05(kinds{ir.F16}, floats, 4096),
			tcgen05(kinds{ir.BF16}, floats, 4096),
			tcgen05(kinds{ir.TF32}, floats, 2048),
			tcgen05(fp8, floats, 8192),
			scaledTcgen05(fp8, ir.E8M0), scaledTcgen05(kinds{ir.E2M1x2}, ir.E8M0), scaledTcgen05(kinds{ir.E2M1x2}, ir.E4M3),
			mma(doubles, doubles, 64),
		}, warpProducts(1024)),
		Rates: Rates{Special: 8, ProductLatency: 128, SharedLatency: 30, GlobalLatency: 500},
	}
	t.TensorColumns = 512
	return t
}

func tcgen05(factors, sums kinds, rate int) Product {
	return Product{Unit: ir.CTAwise, Factors: factors, Sums: sums, M: 64, N: 8, WidestN: 256, Transposes: factors[0].Size() <= 2, Rate: rate}
}

// scaledTcgen05 has the rate of its bytes, each of which may be two elements.
func scaledTcgen05(factors kinds, scales ir.Kind) Product {
	p := tcgen05(factors, floats, 8192)
	p.Scales, p.M, p.Transposes = scales, 128, factors[0].Elements() == 1
	return p
}
