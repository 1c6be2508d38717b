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
	mode := d.Need("up", "down", "bfly", "idx")[0]
	c.compute = func(w *warp, group uint32) {
		w.verdict = 0
		for lane := range warpSize {
			b, clamp, segment := int(w.sources[1][lane]&31), int(w.sources[2][lane]&31), int(w.sources[2][lane]>>8&31)
			limit, from := lane&segment|clamp&^segment, lane&segment|b&^segment
			switch mode {
			case 'u':
				from = lane - b
			case 'd':
				from = lane + b
			case 'b':
				from = lane ^ b
			}
			if from == limit || (from > limit) == (mode == 'u') {
				w.verdict |= 1 << lane
			} else {
				from = lane
			}
			if w.result[lane] = w.sources[0][from]; group>>from&1 == 0 {
				w.result[lane] = poison
			}
		}
	}
}

func (d *decoder) vote() {
	c, args := d.warpSync(3)
	mode := d.Need("all", "any", "uni", "ballot")
	if c.condition = d.condition(args[1]); mode == "ballot" {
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
		for group &= group - 1; group != 0; group &= group - 1 {
			result = combine(result, w.sources[0][first(group)], 0)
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
