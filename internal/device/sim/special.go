package sim

import (
	"strings"

	"github.com/gotile/gotile/internal/device/sim/alu"
)

type specialRegister func(w *warp, lane int) int

// specials holds the special registers. Grids and CTAs have one axis.
var specials = func() map[string]specialRegister {
	table := map[string]specialRegister{
		"%laneid":           func(_ *warp, lane int) int { return lane },
		"%warpid":           func(w *warp, _ int) int { return w.index },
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

func (d *decoder) special(name string) *value {
	alu.Require(specials[name] != nil, "%s is not declared", name)
	d.requireHopper(strings.Contains(name, "cluster"))
	v := d.newSpecial(name, specials[name])
	v.typ = alu.U32
	return v
}

// newSpecial makes a read-only register that is filled as a warp starts. It suits any type.
func (d *decoder) newSpecial(name string, initial specialRegister) *value {
	v := d.newRegister(name, alu.Type{})
	v.initial = initial
	return v
}
