package sim

import (
	"regexp"
	"strings"
	"time"

	"github.com/gotile/gotile/internal/device/sim/alu"
)

// specialRegister gives the value of a read-only register.
type specialRegister func(w *warp, lane int) int

// specials holds the special registers. Grids and CTAs have one axis.
var specials = func() map[string]specialRegister {
	table := map[string]specialRegister{
		"%laneid":           func(_ *warp, lane int) int { return lane },
		"%warpid":           func(w *warp, _ int) int { return w.index },
		"%nwarpid":          func(*warp, int) int { return multiprocessorWarps },
		"%gridid":           func(*warp, int) int { return 1 },
		"%smid":             func(w *warp, _ int) int { return w.cta.id % multiprocessors },
		"%nsmid":            func(*warp, int) int { return multiprocessors },
		"%lanemask_eq":      func(_ *warp, lane int) int { return 1 << lane },
		"%lanemask_lt":      func(_ *warp, lane int) int { return 1<<lane - 1 },
		"%lanemask_le":      func(_ *warp, lane int) int { return 2<<lane - 1 },
		"%lanemask_ge":      func(_ *warp, lane int) int { return -1 << lane },
		"%lanemask_gt":      func(_ *warp, lane int) int { return -2 << lane },
		"%cluster_ctarank":  func(w *warp, _ int) int { return w.cta.rank },
		"%cluster_nctarank": func(w *warp, _ int) int { return w.cta.launch.clusterSize },
	}
	axes := func(index, count string, x, n specialRegister) {
		table[index+".x"], table[count+".x"] = x, n
		for _, axis := range []string{".y", ".z"} {
			table[index+axis] = func(*warp, int) int { return 0 }
			table[count+axis] = func(*warp, int) int { return 1 }
		}
	}
	axes("%tid", "%ntid", (*warp).thread, func(w *warp, _ int) int { return w.cta.launch.threads })
	axes("%ctaid", "%nctaid", func(w *warp, _ int) int { return w.cta.id }, func(w *warp, _ int) int { return w.cta.launch.ctas })
	axes("%cluster_ctaid", "%cluster_nctaid", table["%cluster_ctarank"], table["%cluster_nctarank"])
	axes("%clusterid", "%nclusterid",
		func(w *warp, _ int) int { return w.cta.id / w.cta.launch.clusterSize },
		func(w *warp, _ int) int { return w.cta.launch.ctas / w.cta.launch.clusterSize })
	return table
}()

// clocks holds the special registers that tell the time. Cycles pass only as they are read: enough that a loop which
// waits for them ends, and no measure of anything. Nanoseconds are the host's, since they bound waits for other launches.
var clocks = func() map[string]specialRegister {
	const ticksPerRead = 1000
	low := func(w *warp, _ int) int {
		w.cta.launch.ticks += ticksPerRead
		return w.cta.launch.ticks
	}
	high := func(w *warp, lane int) int { return low(w, lane) >> 32 }
	start := time.Now()
	timer := func(*warp, int) int { return int(time.Since(start)) }
	return map[string]specialRegister{
		"%clock": low, "%clock64": low, "%clock_hi": high,
		"%globaltimer": timer, "%globaltimer_lo": timer, "%globaltimer_hi": func(w *warp, lane int) int { return timer(w, lane) >> 32 },
	}
}()

// special makes the value of a name that needs no declaration.
func (d *decoder) special(name string) *value {
	if name == "WARP_SZ" {
		return d.constant(warpSize)
	}
	initial := specials[name]
	if initial == nil {
		initial = clocks[name]
	}
	alu.Require(initial != nil, "%s is not declared", name)
	if strings.Contains(name, "cluster") {
		d.requireSM(90)
	}
	t := alu.U32
	if name == "%clock64" || name == "%globaltimer" || name == "%gridid" {
		t = alu.U64
	}
	v := d.newRegister(name, t)
	v.initial, v.special = initial, true
	return v
}

var takesSpecials = regexp.MustCompile(`^(mov|cvt(\.sat)?\.[us]\d+)\.[bus]\d+$`)

// readSpecial notes that the instruction at hand reads a special register.
func (d *decoder) readSpecial(v *value) {
	alu.Require(takesSpecials.MatchString(d.instr.source.Op), "only a mov or cvt of integers can read %s", v.name)
	if clocks[v.name] != nil {
		d.clocks[d.pc] = v
	}
}

// windClocks makes each instruction that reads a clock find a new time there.
func (d *decoder) windClocks() {
	for pc, v := range d.clocks {
		d.code[pc].precede(func(w *warp, lanes uint32) { w.fill(v, lanes, uint64(v.initial(w, 0))) })
	}
}
