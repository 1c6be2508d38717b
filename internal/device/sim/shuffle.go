package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// warpSync starts a collective with n operands, of which the last is the member mask.
func (d *decoder) warpSync(n int) (*collective, []ptx.Operand) {
	d.Need("sync")
	args := d.args(n)
	return d.newCollective(d.source(args[n-1], alu.B32, exact)), args
}

// results decodes the destination "d|p" of a collective.
func (d *decoder) results(c *collective, o ptx.Operand) {
	result, verdict := pair(o)
	c.dest, c.verdict = d.dest(result, alu.B32, exact), d.destPredicate(verdict)
}

func (d *decoder) shuffle() {
	c, args := d.warpSync(5)
	d.Need("b32")
	d.results(c, args[0])
	for i := range c.sources {
		c.sources[i] = d.source(args[1+i], alu.B32, exact)
	}
	mode := d.Need("up", "down", "bfly", "idx")
	c.compute = func(w *warp, group uint32) {
		w.verdict = 0
		for lane := range eachLane(group) {
			from, inRange := shuffleSource(mode, lane, w.sources[1][lane], w.sources[2][lane])
			if inRange {
				w.verdict |= 1 << lane
			} else {
				from = lane
			}
			w.result[lane] = w.sources[0][from]
			if group>>from&1 == 0 {
				w.result[lane] = poison
			}
		}
	}
}

// shuffleSource returns the lane that a lane reads. The operand c packs a limit, and
// the mask of the bits in which the lanes of one segment agree.
func shuffleSource(mode string, lane int, b, c uint64) (from int, inRange bool) {
	n, clamp, segment := int(b&31), int(c&31), int(c>>8&31)
	limit := lane&segment | clamp&^segment
	switch mode {
	case "up":
		return lane - n, lane-n >= limit
	case "down":
		from = lane + n
	case "bfly":
		from = lane ^ n
	default:
		from = lane&segment | n&^segment
	}
	return from, from <= limit
}

func (d *decoder) vote() {
	c, args := d.warpSync(3)
	mode := d.Need("all", "any", "uni", "ballot")
	c.condition = d.condition(args[1])
	if mode == "ballot" {
		c.dest = d.dest(args[0], namedType(d.Need("b32")), exact)
	} else {
		d.Need("pred")
		c.verdict = d.destPredicate(args[0])
	}
	c.compute = func(w *warp, group uint32) {
		all, none := w.condition == group, w.condition == 0
		w.agree(uint64(w.condition), all || mode == "any" && !none || mode == "uni" && none)
	}
}

func (d *decoder) match() {
	c, args := d.warpSync(3)
	all, t := d.Need("any", "all") == "all", namedType(d.Need("b32", "b64"))
	d.results(c, args[0])
	c.sources[0] = d.source(args[1], t, exact)
	c.compute = func(w *warp, group uint32) {
		for lane, mine := range w.sources[0] {
			var same uint32
			for other, theirs := range w.sources[0] {
				if (mine^theirs)<<(64-t.Bits) == 0 {
					same |= 1 << other
				}
			}
			w.result[lane] = uint64(same & group)
		}
		if all && uint32(w.result[first(group)]) == group {
			w.agree(uint64(group), true)
		} else if all {
			w.agree(0, false)
		}
	}
}

func (d *decoder) reduce() {
	c, args := d.warpSync(3)
	t := namedType(d.Need("u32", "s32", "b32"))
	combine, _ := alu.DecodeUpdate(d.Opcode, d.Need("add", "min", "max", "and", "or", "xor"), t)
	c.dest, c.sources[0] = d.dest(args[0], t, exact), d.source(args[1], t, exact)
	c.compute = func(w *warp, group uint32) {
		result := w.sources[0][first(group)]
		for lane := range eachLane(group & (group - 1)) {
			result = combine(result, w.sources[0][lane], 0)
		}
		w.agree(result, false)
	}
}

func (d *decoder) elect() {
	d.NeedsHopper(true)
	c, args := d.warpSync(2)
	d.results(c, args[0])
	c.compute = func(w *warp, group uint32) {
		w.agree(uint64(first(group)), false)
		w.verdict = group & -group
	}
}

func (d *decoder) syncWarp() {
	c, _ := d.warpSync(1)
	c.compute = func(w *warp, group uint32) { w.order.Sync(group) }
}

func (d *decoder) activeMask() {
	dst := d.dest(d.args(1)[0], namedType(d.Need("b32")), exact)
	d.instr.run = func(w *warp, lanes uint32) { w.fill(dst, lanes, uint64(lanes)) }
}
