package target

import "github.com/gotile/gotile/internal/ir"

var all = []*Target{
	blackwellRTX.relative("sm_121a", "8.8"), &blackwellRTX,
	blackwell("sm_103a"), blackwell("sm_100a", tcgen05(kinds{ir.I8}, ints, 8192)),
	&hopper, &ada, &ampereRTX, &ampere,
}

// ampere serves every card from the A100 on, and so has the least of each limit.
var ampere = Target{
	Name: "sm_80", PTX: "8.3", Proven: true,
	Limits:   small(16),
	Products: warpProducts(1024),
	Rates:    warpRates,
}

var ampereRTX = Target{
	Name: "sm_86", PTX: "8.3", Proven: true,
	Limits:   small(16),
	Products: warpProducts(512),
	Rates:    warpRates,
}

var ada = Target{
	Name: "sm_89", PTX: "8.4",
	Limits:   small(24),
	Features: ByteConversions,
	Products: append(warpProducts(512), mma(fp8, floats, 1024)),
	Rates:    warpRates,
}

var hopper = Target{
	Name: "sm_90a", PTX: "8.3", Proven: true,
	Limits:   large,
	Features: sinceHopper | Clusters,
	Products: append([]Product{
		wgmma(kinds{ir.F16}, floats, 2048),
		wgmma(kinds{ir.BF16}, floats, 2048),
		wgmma(kinds{ir.TF32}, floats, 1024),
		wgmma(fp8, floats, 4096),
		wgmma(kinds{ir.I8}, ints, 4096), // factors of mixed signs need a later PTX
		wgmma(kinds{ir.U8}, ints, 4096),
		mma(doubles, doubles, 128),
	}, warpProducts(1280)...),
	Rates: Rates{Special: 8, ProductLatency: 64, SharedLatency: 30, GlobalLatency: 500},
}

// blackwellRTX has clusters, but its driver emulates TMA's way to them, so none is used.
var blackwellRTX = Target{
	Name: "sm_120a", PTX: "8.7",
	Limits:   small(24),
	Features: sinceHopper,
	Products: append(warpProducts(512), mma(fp8, floats, 1024),
		scaledMMA(fp8, ir.E8M0, 1024), scaledMMA(kinds{ir.E2M1x2}, ir.E8M0, 1024), scaledMMA(kinds{ir.E2M1x2}, ir.E4M3, 1024)),
	Rates: warpRates,
}

// relative returns the target of another chip that has all that t uses.
func (t Target) relative(name, ptx string) *Target {
	t.Name, t.PTX = name, ptx
	return &t
}

const sinceHopper = TMA | RegisterHandover | DependentLaunch | SuspendingWait | Elect | StoreMatrix | ByteConversions | RoundingToTF32 | WideAtomics

// large are the limits of the chips for data centres.
var large = Limits{
	SharedBytes: 228 << 10, ReservedBytes: 1024, Registers: 65536, ThreadRegisters: 248,
	CTAWarps: 32, ResidentWarps: 48, ResidentCTAs: 16, ClusterCTAs: 8, TMARank: 5, TMABoxSide: 256,
}

// small returns those of the chips for graphics.
func small(residentCTAs int) Limits {
	l := large
	l.SharedBytes, l.ResidentCTAs, l.ClusterCTAs = 100<<10, residentCTAs, 1
	return l
}

var warpRates = Rates{Special: 8, ProductLatency: 32, SharedLatency: 30, GlobalLatency: 500}

type kinds = []ir.Kind

var floats, doubles, ints, fp8 = kinds{ir.F32}, kinds{ir.F64}, kinds{ir.I32, ir.U32}, kinds{ir.E4M3, ir.E5M2}

// warpProducts returns the forms of mma.sync that every card has, given the rate of those of 16 bits.
func warpProducts(rate int) []Product {
	return []Product{
		mma(kinds{ir.F16}, floats, rate),
		mma(kinds{ir.BF16}, floats, rate),
		mma(kinds{ir.TF32}, floats, rate/2),
		mma(kinds{ir.I8, ir.U8}, ints, 2*rate),
	}
}

func wgmma(factors, sums kinds, rate int) Product {
	return Product{Unit: ir.Warpgroupwise, Factors: factors, Sums: sums, M: 64, N: 8, WidestN: 256, Transposes: factors[0].Size() == 2, Rate: rate}
}

func mma(factors, sums kinds, rate int) Product {
	return Product{Unit: ir.Warpwise, Factors: factors, Sums: sums, M: 16, N: 8, WidestN: 8, Rate: rate}
}

func scaledMMA(factors kinds, scales ir.Kind, rate int) Product {
	p := mma(factors, floats, rate)
	p.Scales = scales
	return p
}
