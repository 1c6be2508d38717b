package sim

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/diag"
)

func TestFindings(t *testing.T) {
	small := func(body string) probe { return probe{threads: 64, shared: 256, outBytes: 256, body: body} }
	neighbours := small(`mad.lo.u32 %r0, %t, 2, %sm; xor.b32 %r1, %r0, 2; st.shared.u16 [%r0], %t;
		bar.sync 0; ld.shared.u16 %r2, [%r1]; bar.sync 1; st.shared.u16 [%r0], %r2;`)
	global := small("st.global.u32 [%mine], %t; bar.sync 0; ld.global.u32 %r0, [%out+200];")
	copied, _ := warpProduct("f16", false)
	product, _ := warpgroupProduct("bf16", 128, false, false)
	fromRegisters, _ := warpgroupProduct("bf16", 128, false, true)
	copied.outBytes, product.outBytes, fromRegisters.outBytes = 512, 32<<10, 32<<10
	box, stored := boxLoad(matrixMap(0, 4, 64, 16, 32, 2, 128), "{0, 0}", 256), raggedStore("")
	box.outBytes = 256
	const proxyFence, storeWait, allProducts = "fence.proxy.async.shared::cta;", "@%p0 cp.async.bulk.wait_group.read 0;", "wgmma.wait_group.sync.aligned 0; // all"
	const patch = "@%p0 st.shared.u32 [%sm+1024], %t; bar.sync 0; wgmma.fence"
	grow := probe{threads: 384, body: "setp.lt.u32 %p0, %t, 128; @%p0 setmaxnreg.dec.sync.aligned.u32 40; @!%p0 setmaxnreg.inc.sync.aligned.u32 232;"}

	for name, c := range map[string]struct {
		probe probe
		check Check
		at    string // the start of the opcode
	}{
		"neighbours":           {probe: neighbours},
		"global neighbours":    {probe: global},
		"fence by a reader":    {probe: stored.with(proxyFence, "").with("-1;", "-1; @%p0 "+proxyFence)},
		"fenced write":         {probe: product.with("wgmma.fence", "bar.sync 0;"+strings.Replace(patch, "bar", proxyFence+"bar", 1))},
		"a lock between lanes": {probe: small("st.shared.v2.u32 [%sm], {0, 0}; bar.sync 0;" + lockedSum)},
		"registers suffice":    {probe: grow},
		"long, quiet loop":     {probe: small("mov.u32 %r0, 0; l: ld.volatile.u32 %r1, [%out]; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 9000; @%p0 bra l;")},
		"past an allocation":   {small("st.global.u32 [%mine+4], %t;"), OutOfBounds, "st"},
		"across the end":       {probe{outBytes: 6, body: "ld.u64 %d0, [%out];"}, OutOfBounds, "ld"},
		"nil":                  {small("mov.u64 %d0, 0; ld.u32 %r0, [%d0];"), OutOfBounds, "ld"},
		"past shared":          {small("st.shared.u8 [%sm+256], %t;"), OutOfBounds, "st"},
		"past local":           {small(".local .b32 x[2]; st.local.u32 [x+8], %t;"), OutOfBounds, "st"},
		"misaligned":           {small("ld.global.v2.u32 {%r0, %r1}, [%out+4];"), Misaligned, "ld"},
		"never written":        {small("st.shared.u16 [%sm], 0; bar.sync 0; ld.shared.u32 %r0, [%sm];"), Uninitialized, "ld"},

		"read after write":   {neighbours.with("bar.sync 0;", ""), Race, "ld"},
		"write after read":   {neighbours.with("bar.sync 1;", ""), Race, "st"},
		"write after write":  {small("st.shared.u32 [%sm], %t;"), Race, "st"},
		"broadcast":          {small("setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [%sm], 1; ld.shared.u32 %r0, [%sm];"), Race, "ld"},
		"read after atomics": {small("st.shared.u32 [%sm], 0; bar.sync 0; red.shared.add.u32 [%sm], 1; bar.warp.sync -1; ld.shared.u32 %r0, [%sm];"), Race, "red"},
		"global":             {global.with("bar.sync 0;", ""), Race, "st"},
		"read-only cache":    {global.with("ld.global", "ld.global.nc"), Race, "ld"},
		"lane 0 for a warp":  {pipeline.with("bar.warp.sync -1;", ""), Race, "cp.async"},
		"stage not released": {pipeline.with(wait("%r3+16", "%r2"), ""), MissingWait, "cp.async"},
		"mbarrier not ready": {product.with("bar.sync 0;", ""), Race, "mbarrier"},
		"cluster not ready":  {clusterExchange.with(clusterSync+" // ready", "bar.sync 0;"), Uninitialized, "mbarrier"},
		"CTA leaves early":   {clusterExchange.with(clusterSync+" // done", ""), Race, ""},
		"others' copies":     {copied.with("bar.warp.sync -1;", ""), MissingWait, "ldmatrix"},

		"cp.async":           {copied.with("wait_group 0", "wait_group 1"), MissingWait, "ldmatrix.sync.aligned.m8n8.x2"},
		"tensor load":        {product.with(wait("%sm", 0), "bar.sync 0;"), MissingWait, "wgmma"},
		"abandoned load":     {box.with(wait("%sm", 0)+dumpShared(1280), ""), MissingWait, "ret"},
		"abandoned store":    {stored.with(storeWait, ""), MissingWait, "cp.async.bulk"},
		"store's source":     {stored.with(storeWait, "st.shared.u32 [%r0], 0;"), MissingWait, "st"},
		"accumulator":        {product.with(allProducts, "wgmma.wait_group.sync.aligned 1;"), MissingWait, "st"},
		"product's operand":  {product.with(allProducts, "@%p0 st.shared.u32 [%sm+1024], 1;"), MissingWait, "st.shared"},
		"product's fragment": {fromRegisters.with(allProducts, "mov.u32 %r8, 0;"), MissingWait, "mov"},

		"proxy fence for a store":   {stored.with(proxyFence, ""), MissingFence, "cp.async.bulk"},
		"proxy fence by one writer": {stored.with(proxyFence, "setp.eq.u32 %p1, %t, 0; @%p1 "+proxyFence), MissingFence, "cp.async.bulk"},
		"proxy fence for a product": {product.with("wgmma.fence", "bar.sync 0;"+patch), MissingFence, "wgmma"},
		"wgmma.fence":               {product.with("wgmma.fence.sync.aligned;", ""), MissingFence, "wgmma"},

		"barriers apart":        {small("shr.u32 %r0, %t, 5; bar.sync %r0;"), Deadlock, "bar"},
		"lanes apart":           {small("setp.eq.u32 %p0, %t, 0; @%p0 bar.warp.sync -1; bar.sync 0;"), Deadlock, "bar.warp"},
		"too many bytes":        {box.with("[%sm], 256", "[%sm], 272"), Deadlock, "mbarrier"},
		"no release":            {pipeline.with("@%p1 mbarrier.arrive.shared.b64 _, [%r3+16];", ""), Deadlock, "mbarrier"},
		"a phase can be missed": {pipeline.with("@%p1 mbarrier.arrive.shared.b64 _, [%r3+16];", "@%p1 mbarrier.arrive.shared.b64 _, [%r3+16];"+wait("%r3", "%r2")), Deadlock, "mbarrier.arrive"},
		"flag never set":        {small("l: ld.acquire.gpu.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra l;"), Deadlock, "ld"},
		"too few registers":     {grow.with("232", "240"), Deadlock, "setmaxnreg"},

		"inner coordinate":      {box.with("{0, 0}", "{3, 0}"), Misaligned, "cp.async.bulk"},
		"box in shared memory":  {box.with("[%sm+1280]", "[%sm+1296]"), Misaligned, "cp.async.bulk"},
		"negative store":        {stored.with("{0, 0}", "{0, -1}"), Illegal, "cp.async.bulk"},
		"no tensor map":         {box.with("%map0", "%map1"), Illegal, "cp.async.bulk"},
		"mbarrier overwritten":  {box.with("fence.mbarrier_init", "@%p0 st.shared.u32 [%sm+4], 0; fence.mbarrier_init"), Illegal, "mbarrier"},
		"divergent barrier.red": {small("setp.eq.u32 %p0, %t, 0; @%p0 barrier.red.or.pred %p1, 0, %p0; @!%p0 barrier.red.or.pred %p2, 0, %p0;"), Illegal, "barrier.red"},
		"trap":                  {small("trap;"), Illegal, "trap"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // a spin is given some seconds
			_, err := c.probe.simulate()
			if c.check == "" && err == nil {
				return
			}
			f, ok := errors.AsType[*Finding](err)
			if !ok || f.Check != c.check || !strings.Contains(f.Instruction, c.at) || !strings.HasPrefix(f.Error(), "probe.go:1: ") {
				t.Errorf("got %v\nwant %q at %s", err, c.check, c.at)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		"frobnicate %r0;":                            "does not know the instruction frobnicate",
		"add.fast.u32 %r0, %r0, 1;":                  "the qualifier .fast is unknown",
		"sqrt.rn.s32 %r0, %r0;":                      "it has no type .s32",
		"add.u32 %r0, %tid.x, 1;":                    "only a mov or cvt of integers can read %tid.x",
		"add.u32 %r0, %d0, 1;":                       "%d0 has type .b64, where .u32 is needed",
		"add.u32 %r0, %r160, 1;":                     "%r160 is not declared",
		"add.u32 %r0, 1;":                            "it cannot have 2 operands",
		"add.f32 %r0, %r0, 1;":                       "1 is no operand of type .f32",
		"mov.u32 %tid.x, 0;":                         "%tid.x cannot be written",
		"{ inner: } bra inner;":                      "there is no label inner",
		"elect.sync _|%p0, -1;":                      "it needs sm_90, and the target is sm_80",
		"cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, %r1;": "it needs sm_89",
	} {
		_, err := probe{target: "sm_80", body: ".loc 1 7 0\n" + body}.simulate()
		if refusal, ok := errors.AsType[*diag.CompileError](err); !ok || refusal.Pos.Line != 7 || !strings.Contains(refusal.Message, want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestSharedMemoryLimits(t *testing.T) {
	for target, limit := range map[string]int{"sm_90a": 232448, "sm_80": 99 << 10} {
		for _, bytes := range []int{limit, limit + 1} {
			if _, err := (probe{target: target, shared: bytes}).simulate(); (err == nil) != (bytes == limit) {
				t.Errorf("%d bytes on %s: got %v", bytes, target, err)
			}
		}
	}
}

// Inline assembly can be any text. Whatever it is, sim runs it or says why not.
func TestSurvivesMangledCode(t *testing.T) {
	product, _ := warpgroupProduct("bf16", 128, true, true)
	copied, _ := warpProduct("s8", false)
	tensor, _ := tensorCoreProduct(1)
	pair, _ := tensorCoreProduct(2)
	probes := []probe{tensor, pair, product, copied, raggedStore(""), clusterExchange, {shared: 64, body: lockedSum}}
	word := regexp.MustCompile(`[%.]?[\w:]+|[^\s;]`)
	var words []string
	for _, p := range probes {
		words = append(words, word.FindAllString(p.body, -1)...)
	}
	slices.Sort(words)
	words = slices.Compact(words)
	random, refused, found := rand.New(rand.NewPCG(1, 1)), 0, 0
	for trial := range 1000 {
		p := probes[trial%len(probes)]
		places := word.FindAllStringIndex(p.body, -1)
		at := places[random.IntN(len(places))]
		p.body, p.outBytes = p.body[:at[0]]+words[random.IntN(len(words))]+p.body[at[1]:], 32<<10
		_, err := p.simulate()
		if _, ok := errors.AsType[*Finding](err); ok {
			found++
		} else if err != nil {
			refused++
		}
	}
	if refused < 100 || found < 20 {
		t.Errorf("%d were refused, and %d had findings", refused, found)
	}
}
