package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

const (
	beforeSync = "tcgen05.fence::before_thread_sync;"
	afterSync  = "tcgen05.fence::after_thread_sync;"
	waitLoads  = "tcgen05.wait::ld.sync.aligned;"
	waitStores = "tcgen05.wait::st.sync.aligned;"
)

// tensorCoreProduct makes 1 + 2·A·Bᵀ in tensor memory, for 128 rows in each CTA and 32 columns, with all that PTX asks for.
// Shared memory has an mbarrier at 0, the allocation's address at 16, A at 1024 and B at 5120, in slabs of 16 bytes.
func tensorCoreProduct(ctas int) (probe, []float32) {
	f := newFactors(128*ctas, 32, 16, "bf16")
	var in []byte
	for rank := range ctas {
		for _, factor := range [][]int{f.a, f.b} {
			rows := len(factor) / f.k / ctas
			data := f.bytes(factor[rank*rows*f.k:][:rows*f.k], false)
			in = append(in, table(4096, func(i int) byte { return data[i/16%128%rows*32+i/2048*16+i%16] })...)
		}
	}
	sync, multicast := "bar.sync 0;", " [%sm]"
	if ctas == 2 {
		sync, multicast = "barrier.cluster.arrive; barrier.cluster.wait;", ".multicast::cluster [%sm], %h0"
	}
	body := `
	setp.eq.u32 %p0, %t, 0; setp.lt.u32 %p1, %t, 32; or.b32 %r0, %t, %cta; setp.eq.u32 %p2, %r0, 0; setp.eq.u32 %p3, 0, 0; mov.b16 %h0, 3;
	@%p0 mbarrier.init.shared.b64 [%sm], 1;
	@%p1 tcgen05.alloc.GROUP.sync.aligned.shared::cta.b32 [%sm+16], 64;
	@%p1 tcgen05.relinquish_alloc_permit.GROUP.sync.aligned;
	mad.lo.u32 %r0, %cta, 128, %t; mad.wide.u32 %d0, %r0, 64, %in; mad.wide.u32 %mine, %r0, 128, %out; mad.lo.u32 %r0, %t, 64, %sm;
`
	for i := range 4 {
		body += fmt.Sprintf("ld.global.v4.b32 %s, [%%d0+%d]; st.shared.v4.b32 [%%r0+%d], %[1]s;\n", registers(8, 4), 16*i, 1024+16*i)
	}
	body += `fence.proxy.async.shared::cta;
	bar.sync 0; // allocated
	ld.shared.b32 %r1, [%sm+16]; and.b32 %r0, %t, 96; mad.lo.u32 %r2, %r0, 0x10000, %r1; mov.b32 %r3, 0f3F800000;
	tcgen05.st.sync.aligned.32x32b.x32.b32 [%r2], {%r3` + strings.Repeat(", %r3", 31) + `};
	` + waitStores + beforeSync + sync + afterSync + ` // stored
	bfe.u32 %r0, %sm, 4, 14; cvt.u64.u32 %d0, %r0; add.u64 %d1, %d0, 0x400800800140; add.u64 %d0, %d0, 0x400800800040;
	mov.b32 %r4, ` + fmt.Sprintf("%#x", 0x08000000*ctas|0x080490) + `;
	@%p2 tcgen05.mma.GROUP.kind::f16 [%r1], %d0, %d1, %r4, %p3; // first
	@%p2 tcgen05.mma.GROUP.kind::f16 [%r1], %d0, %d1, %r4, %p3; // second
	@%p2 tcgen05.commit.GROUP.mbarrier::arrive::one.shared::cluster.b64` + multicast + `;
	` + wait("%sm", 0) + afterSync + ` // multiplied
	tcgen05.ld.sync.aligned.32x32b.x32.b32 ` + registers(32, 32) + `, [%r2];
	` + waitLoads + "\n"
	for i := range 8 {
		body += fmt.Sprintf("st.global.v4.b32 [%%mine+%d], %s;\n", 16*i, registers(32+4*i, 4))
	}
	body += sync + ` // loaded
	@%p1 tcgen05.dealloc.GROUP.sync.aligned.b32 %r1, 64;`
	p := probe{target: "sm_100a", threads: 128, ctas: ctas, cluster: ctas, shared: 1024 + 8192, in: in, outBytes: 4 * f.m * f.n}
	p.body = strings.ReplaceAll(body, "GROUP", fmt.Sprint("cta_group::", ctas))
	product := f.product()
	return p, table(len(product), func(i int) float32 { return 1 + 2*math.Float32frombits(product[i]) })
}

const (
	secondProduct = "@%p2 tcgen05.mma.cta_group::1.kind::f16 [%r1], %d0, %d1, %r4, %p3; // second"
	commitAll     = "@%p2 tcgen05.commit"
)

func TestTensorCoreProducts(t *testing.T) {
	pair, want := tensorCoreProduct(2)
	expect(t, pair, want)
	p, want := tensorCoreProduct(1)
	expect(t, p, want)
	expect(t, p.with("0x8080490", "0x8082490"), table(len(want), func(i int) float32 { return 2 - want[i] }))
	expect(t, p.with("0x8080490", "0x8086490"), want)
	expect(t, p.with("%p3; // second", "!%p3;"), table(len(want), func(i int) float32 { return (want[i] - 1) / 2 }))
	copied := p.with(secondProduct, `@%p2 tcgen05.cp.cta_group::1.128x128b [%r1+32], %d0; add.u64 %d2, %d0, 128;
		@%p2 tcgen05.cp.cta_group::1.128x128b [%r1+36], %d2; @%p2 tcgen05.mma.cta_group::1.kind::f16 [%r1], [%r1+32], %d1, %r4, %p3;`)
	expect(t, copied, want)
	for _, p := range []probe{copied, pair} {
		if log, ok := assemble(t, p.program()); !ok {
			t.Error(log)
		}
	}
}

func TestTensorCoreSumsSaturate(t *testing.T) {
	p, _ := tensorCoreProduct(1)
	p.in, p.body = slices.Repeat([]byte{0xff}, len(p.in)), strings.ReplaceAll(p.with("0f3F800000", "0x7fffffff").body, "kind::f16", "kind::i8")
	expect(t, p.with("0x8080490", "0x80804a0"), slices.Repeat([]int32{math.MinInt32 + 63}, 128*32))
	expect(t, p.with("0x8080490", "0x80804a8"), slices.Repeat([]int32{math.MaxInt32}, 128*32))
	expect(t, p.with("0x8080490", "0x80800a0"), slices.Repeat([]int32{math.MaxInt32 - 64*255}, 128*32))
}

func TestTensorMemoryFindings(t *testing.T) {
	p, _ := tensorCoreProduct(1)
	pair, _ := tensorCoreProduct(2)
	const (
		clusterSync = "barrier.cluster.arrive; barrier.cluster.wait;"
		free        = "@%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r1, 64;"
		freePair    = "@%p1 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r1, 64;"
		permit      = "@%p1 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"
		more        = "@%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%sm+20], "
		store       = "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r2], {%r3};"
	)
	described := func(bits string) probe { return p.with("0x8080490", bits) }
	// Another warp issues the second product, and commits.
	relay := p.with("// first", "\n"+beforeSync+"/**/ bar.sync 1; "+afterSync+"/**/ setp.eq.u32 %p2, %t, 32;").
		with("[%sm], 1;", "[%sm], 2;").with(commitAll, "or.pred %p2, %p2, %p0; "+commitAll)
	// The second product has scales, which a copy brings. They are bytes of A.
	const copyScales = "@%p2 tcgen05.cp.cta_group::1.32x128b.warpx4 [%r1+32], %d0;"
	scaled := p.with(secondProduct, copyScales+"@%p2 tcgen05.mma.cta_group::1.kind::mxf4.block_scale [%r1], %d0, %d1, 0x8880480, [%r1+32], [%r1+32], %p3;").
		with("@%p2 tcgen05.mma.cta_group::1.kind::f16", "//")
	viaPeer := pair.with(freePair, freePair+`and.b32 %r5, %sm, 0xffffff; setp.ne.and.u32 %p4, %cta, 0, %p0; fence.proxy.async;`+clusterSync+`
		@%p2 mbarrier.arrive.expect_tx.shared.b64 _, [%sm], 16;
		@%p4 cp.async.bulk.tensor.2d.cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes [%sm+128], [%map0, {0, 0}], [%r5];
		@!%p2 bra over;`+wait("%sm", 1)+"over:"+clusterSync)
	viaPeer.inputMaps = append(viaPeer.inputMaps, matrixMap(0, 4, 4, 1, 4, 1, 0))

	for name, c := range map[string]struct {
		probe     probe
		check     Check
		at, about string // part of the instruction, and of the detail
	}{
		"relay":                     {probe: relay},
		"scaled":                    {probe: scaled},
		"next scales":               {probe: scaled.with(commitAll, copyScales+commitAll)},
		"sums before the barrier":   {p.with(wait("%sm", 0), "bar.sync 0;"), MissingWait, "tcgen05.ld", "tcgen05.mma"},
		"product after the commit":  {p.with(secondProduct, "").with(wait("%sm", 0), secondProduct+"\n"+wait("%sm", 0)), MissingWait, "tcgen05.ld", "tcgen05.mma"},
		"commit by another thread":  {p.with(commitAll, "setp.eq.u32 %p2, %t, 1; "+commitAll), MissingWait, "tcgen05.ld", "tcgen05.mma"},
		"factor before the barrier": {p.with(commitAll, "@%p2 st.shared.u32 [%sm+5120], 7; "+commitAll), MissingWait, "st.shared", "tcgen05.mma"},
		"wait::st":                  {p.with(waitStores, ""), MissingWait, "tcgen05.mma", "tcgen05.st"},
		"wait::ld before a store":   {p.with(waitLoads, store), MissingWait, "tcgen05.st", "tcgen05.ld"},
		"wait::ld before freeing":   {p.with(waitLoads, ""), MissingWait, "dealloc", "tcgen05.ld"},
		"freed under another warp":  {p.with("bar.sync 0; // loaded", "").with(waitLoads, "bar.sync 0;"+waitLoads), MissingWait, "dealloc", "tcgen05.ld"},
		"another shape":             {p.with("%r4, %p3; // second", "0x8040490, %p3;"), MissingWait, "tcgen05.mma", "tcgen05.mma"},
		"copy over sums":            {p.with(secondProduct, "@%p2 tcgen05.cp.cta_group::1.128x256b [%r1], %d0;"), MissingWait, "tcgen05.cp", "tcgen05.mma"},
		"no commit":                 {p.with(commitAll, "//"), Deadlock, "mbarrier", ""},

		"fence before a barrier":     {p.with(beforeSync, ""), MissingFence, "tcgen05.mma", "before_thread_sync"},
		"fence after a barrier":      {p.with(afterSync+" // stored", ""), MissingFence, "tcgen05.mma", "after_thread_sync"},
		"fence after a commit":       {p.with(afterSync+" // multiplied", ""), MissingFence, "tcgen05.ld", "after_thread_sync"},
		"fence before the wait":      {p.with(wait("%sm", 0)+afterSync, afterSync+wait("%sm", 0)), MissingFence, "tcgen05.ld", "after_thread_sync"},
		"relay with no fence before": {relay.with(beforeSync+"/**/", ""), MissingFence, "tcgen05.mma", "before_thread_sync"},
		"relay with no fence after":  {relay.with(afterSync+"/**/", ""), MissingFence, "tcgen05.mma", "after_thread_sync"},
		"proxy fence":                {p.with("fence.proxy.async.shared::cta;", ""), MissingFence, "tcgen05.mma", "fence.proxy.async"},

		"not freed":              {p.with(free, ""), Leak, "tcgen05.alloc", "64 columns"},
		"freed in part":          {p.with("%r1, 64;", "%r1, 32;"), Illegal, "dealloc", "no allocation"},
		"freed twice":            {p.with(free, free+free), Illegal, "dealloc", "no allocation"},
		"used when freed":        {p.with(free, free+"@%p1 "+store), OutOfBounds, "tcgen05.st", "no allocation"},
		"address not published":  {p.with("bar.sync 0; // allocated", ""), Race, "ld.shared", "tcgen05.alloc"},
		"address taken as 0":     {p.with("ld.shared.b32 %r1, [%sm+16];", "mov.b32 %r1, 0;"), OutOfBounds, "tcgen05.st", "no allocation"},
		"past the allocation":    {p.with("x32.b32 [%r2]", "x32.b32 [%r2+33]"), OutOfBounds, "tcgen05.st", "no allocation"},
		"another warp's lanes":   {p.with("x32.b32 [%r2]", "x32.b32 [%r1]"), OutOfBounds, "tcgen05.st", "can reach lanes"},
		"an address for each":    {p.with("%r0, %t, 96", "%r0, %t, 127"), Illegal, "tcgen05.st", "in lane 0"},
		"sums never written":     {p.with("tcgen05.st", "//"), Uninitialized, "tcgen05.mma", "tensor memory"},
		"sums in the wrong lane": {p.with("f16 [%r1]", "f16 [%r1+0x100000]"), Misaligned, "tcgen05.mma", "lane 16"},
		"48 columns":             {p.with("[%sm+16], 64", "[%sm+16], 48"), Illegal, "alloc", "power of two"},
		"a larger allocation":    {p.with(permit, more+"128;"), Illegal, "alloc", "last allocation"},
		"no permit":              {p.with(permit, permit+more+"32;"), Illegal, "alloc", "relinquished"},
		"no room":                {p.with("[%sm+16], 64", "[%sm+16], 512").with(permit, more+"32;"), Deadlock, "alloc", ""},

		"wgmma's descriptor":         {p.with("0x400800800040", "0x800800040"), Illegal, "tcgen05.mma", "bits 46 to 48"},
		"32-byte atoms":              {p.with("0x400800800040", "0x2000400800800040"), Illegal, "tcgen05.mma", "sim does not know"},
		"sparse":                     {described("0x8080494"), Illegal, "tcgen05.mma", "sparse"},
		"reserved bit":               {described("0x80804d0"), Illegal, "tcgen05.mma", "reserved"},
		"f16 by bf16":                {described("0x8080410"), Illegal, "tcgen05.mma", "do not go together"},
		"256 rows in one CTA":        {described("0x10080490"), Illegal, "tcgen05.mma", "no shape"},
		"scales in one quarter":      {scaled.with("32x128b.warpx4", "128x128b"), Illegal, "tcgen05.mma", "each quarter"},
		"no scales":                  {scaled.with(copyScales, ""), Uninitialized, "tcgen05.mma", "tensor memory"},
		"scales from an odd byte":    {scaled.with("0x8880480", "0x8880490"), Illegal, "tcgen05.mma", "misaligned byte"},
		"ue4m3 for blocks of 32":     {scaled.with("0x8880480", "0x8080480"), Illegal, "tcgen05.mma", "ue4m3"},
		"transposed fp4":             {scaled.with("0x8880480", "0x8890480"), Illegal, "tcgen05.mma", "transposed"},
		"peer's factor not ready":    {pair.with(clusterSync, "bar.sync 0;"), Race, "tcgen05.mma", "CTA 1"},
		"commit to one of a pair":    {pair.with("%h0, 3", "%h0, 1"), Deadlock, "", "mbarrier"},
		"issued by the odd CTA":      {pair.with("%p2, %r0, 0", "%p2, %r0, 1").with("or.b32 %r0, %t, %cta", "mad.lo.u32 %r0, %t, 2, %cta"), Illegal, "tcgen05.mma", "even CTA"},
		"load that signals the peer": {probe: viaPeer},
		"the same, for one CTA":      {viaPeer.with("2d.cta_group::2", "2d"), Illegal, "cp.async.bulk", "one CTA"},
		"one of a pair frees":        {pair.with(freePair, "setp.eq.and.u32 %p1, %cta, 0, %p1;"+freePair), Leak, "tcgen05.alloc", ""},
		"a barrier between frees":    {pair.with(freePair, "setp.eq.and.u32 %p4, %cta, 0, %p1; setp.ne.and.u32 %p5, %cta, 0, %p1; @%p4"+freePair[4:]+clusterSync+"@%p5"+freePair[4:]), Deadlock, "", "dealloc"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.probe.simulate()
			if c.check == "" && err == nil {
				return
			}
			if f, ok := errors.AsType[*Finding](err); !ok || f.Check != c.check || !strings.Contains(f.Instruction, c.at) || !strings.Contains(f.Detail, c.about) {
				t.Errorf("got %v\nwant %q at %s, about %s", err, c.check, c.at, c.about)
			}
		})
	}
}
