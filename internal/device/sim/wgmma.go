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
	d.NeedsHopper(true)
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
		keep := integer(d.args(1)[0], 0, 1<<16)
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

// matrix is an operand in shared memory.
type matrix struct {
	element
	descriptor *value
	transposed bool // M or N is the contiguous axis, and not K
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
	if g.arrived, g.pc = g.arrived+1, w.pc; g.arrived < warpgroupSize {
		w.sleep()
		return
	}
	if g.engine == 0 {
		g.engine = w.cta.cluster.newAgent(w, "wgmma")
	}
	g.arrived = 0
	g.issued++
	w.cta.cluster.events++
	room := w.cta.launch.operandRoom()
	warps := w.cta.warps[w.index/warpgroupSize*warpgroupSize:][:warpgroupSize]
	for i, member := range warps {
		member.asleep = false
		member.claimOperands(p, g.issued)
		a := member.access(race.Read|race.Async, allLanes)
		a.Event = race.Event{Lanes: allLanes, Time: g.issued, Agent: g.engine}
		if p.fragment != nil {
			room.loadA(member, &p.a.element, p.fragment)
		} else {
			p.a.load(member, &a, p.a.describe(member, w), room.a[:], 16*i, true)
		}
		p.b.load(member, &a, p.b.describe(member, w), room.b[:p.n], 0, i == 0)
		room.multiply(member, p.acc, p.n, p.k, p.scale, member.holds(p.keep))
	}
}

// layout is a decoded matrix descriptor, in bytes.
type layout struct{ start, leading, stride, width int }

func (m *matrix) describe(w, leader *warp) layout {
	bits := leader.at(m.descriptor)[0]
	for lane, own := range w.at(m.descriptor) {
		if own != bits {
			w.fail(1<<lane, Illegal, "the descriptor is %#x here, and %#x in thread %d", own, bits, leader.thread(0))
		}
	}
	if bits>>49&7 != 0 {
		w.fail(allLanes, Illegal, "sim does not know the layout of a descriptor with a base offset")
	}
	field := func(shift int) int { return int(bits>>shift&0x3fff) << 4 }
	return layout{field(0), field(16), field(32), [...]int{16, 128, 64, 32}[bits>>62]}
}

// load checks the reading of rows from firstRow on, and decodes them if asked.
// Memory holds 16 bytes of K for one row or, transposed, 8 rows for one K.
func (m *matrix) load(w *warp, a *race.Access, l layout, rows [][32]float64, firstRow int, decodes bool) {
	for i := range 2 * len(rows) {
		row, k, address := i/2, i%2, l.start
		if m.transposed {
			row, k = i/16*8, i%16
		}
		switch r := firstRow + row; {
		case m.transposed && l.width == 16:
			address += r/8*l.stride + k/8*l.leading + k%8*16
		case m.transposed:
			address += 2*r/l.width*l.leading + 2*r%l.width + k/8*l.stride + k%8*l.width
		case l.width == 16:
			address += r/8*l.stride + r%8*16 + k*l.leading
		default:
			address += r/8*l.stride + r%8*l.width + k*16
		}
		at := w.locate(sharedSpace, uint64(w.cta.rank<<rankShift+swizzle(address, l.width)), 0, chunkBytes, chunkBytes)
		switch w.touch(a, at, nil); {
		case decodes && m.transposed:
			for j := range 8 {
				rows[row+j][k] = m.values[read(at.data[2*j:][:2])]
			}
		case decodes:
			for j := range 4 {
				m.unpack(&rows[row], 4*k+j, read(at.data[4*j:][:4]))
			}
		}
	}
}
