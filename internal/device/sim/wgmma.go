package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/ptx"
)

const warpgroupSize = 4

// warpgroup is four warps that issue products together. The products are one
// engine, so that any of the warps can wait for them and release their operands.
type warpgroup struct {
	arrived int
	pc      int32
	engine  race.Agent
	issued  uint32
}

// productGroups is how far one warp has got with its warpgroup's products, counted as they are issued.
type productGroups struct {
	committed []uint32
	awaited   uint32
	fences    uint32
}

func (w *warp) group() *warpgroup {
	if w.index/warpgroupSize >= len(w.cta.groups) {
		w.fail(allLanes, Illegal, "the warp is in no whole warpgroup")
	}
	return &w.cta.groups[w.index/warpgroupSize]
}

func (d *decoder) wgmma() {
	d.requireTarget("sm_90a")
	switch d.Need("mma_async", "fence", "commit_group", "wait_group") {
	case "mma_async":
		d.asyncProduct()
	case "fence":
		d.args(0)
		d.aligned(func(w *warp) { w.productGroups.fences++ })
	case "commit_group":
		d.args(0)
		d.aligned(func(w *warp) { w.productGroups.committed = append(w.productGroups.committed, w.group().issued) })
	case "wait_group":
		keep := integer(d.args(1)[0], 0, mostGroups)
		d.aligned(func(w *warp) {
			g := &w.productGroups
			if over := len(g.committed) - keep; over > 0 {
				g.awaited, g.committed = g.committed[over-1], g.committed[over:]
				w.order.Observe(allLanes, race.Event{Lanes: allLanes, Time: g.awaited, Agent: w.group().engine})
			}
		})
	}
}

// asyncProduct is a decoded wgmma.mma_async.
type asyncProduct struct {
	acc      *accumulator
	a, b     matrix
	fragment []*value // A, if it is in registers
	n, k     int
	scale    float64
	keep     predicate
}

func (d *decoder) asyncProduct() {
	p := &asyncProduct{scale: 1}
	p.acc, p.a.element, p.b.element, p.n, p.k = d.productTypes(64)
	floats := p.acc.Kind == alu.Float
	alu.Require(p.k*p.a.Bits == 256 && p.n%8 == 0 && 8 <= p.n && p.n <= 256 && (floats || p.n <= 32 || p.n%16 == 0), "it has no such shape")
	args, register := d.someArgs(4, 8), p.acc.Type
	if p.acc.Bits == 16 {
		register = alu.B32
	}
	count := p.n * p.acc.Bits / 64
	p.acc.from, p.acc.to = each(args[0], count, d.source, register, exact), each(args[0], count, d.dest, register, exact)
	inMemory := []*matrix{&p.a, &p.b}
	if _, ok := args[1].(ptx.Vector); ok {
		p.fragment, inMemory = each(args[1], 4, d.source, alu.B32, exact), inMemory[1:]
	} else {
		p.a.descriptor = d.source(args[1], alu.B64, exact)
	}
	p.b.descriptor, p.keep = d.source(args[2], alu.B64, exact), d.condition(args[3])
	switch {
	case !floats:
		d.args(4)
	case p.a.Bits != 16:
		d.args(6)
	default:
		for i, m := range inMemory {
			m.transposed = integer(d.args(6 + len(inMemory))[6+i], 0, 1) == 1
		}
	}
	for i := 4; floats && i < 6; i++ {
		p.scale *= float64(integer(args[i], -1, 1))
	}
	alu.Require(p.scale != 0, "a scale is 1 or -1")
	d.noteOperands(p.acc.to, p.fragment)
	d.aligned(p.arrive)
}

// arrive lets the last of the four warps carry out the product for all.
func (p *asyncProduct) arrive(w *warp) {
	g := w.group()
	if g.arrived > 0 && g.pc != w.pc {
		w.fail(allLanes, Illegal, "another warp of the warpgroup is at\n\t%s", w.cta.launch.describe(g.pc))
	}
	g.arrived, g.pc = g.arrived+1, w.pc
	if g.arrived < warpgroupSize {
		w.sleep()
		return
	}
	if g.engine == 0 {
		g.engine = w.cta.cluster.newAgent(w, "wgmma")
	}
	g.arrived = 0
	g.issued++
	w.cta.cluster.events++
	room := w.cta.launch.operandRoom(p.k)
	warps := w.cta.warps[w.index/warpgroupSize*warpgroupSize:][:warpgroupSize]
	for i, member := range warps {
		member.asleep = false
		member.claimOperands(p, g.issued)
		a := member.access(race.Read|race.Async, allLanes)
		a.Event = race.Event{Lanes: allLanes, Time: g.issued, Agent: g.engine}
		if p.fragment != nil {
			room.loadA(member, &p.a.element, p.fragment)
		} else {
			p.a.load(member, w.cta, &a, p.a.describe(member, w), room.a.first(16), 16*i, true)
		}
		p.b.load(member, w.cta, &a, p.b.describe(member, w), room.b.first(p.n), 0, i == 0)
		room.multiply(member, p.acc, p.n, p.scale, member.holds(p.keep))
	}
}
