package explain

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
	"github.com/gotile/gotile/tile"
)

// hints notes each that was not followed.
func hints(k plan.Kernel) {
	for _, h := range []struct {
		name    string
		value   any
		given   bool
		instead func(plan.Kernel) string
	}{
		{"Warps", k.Hints.Warps, k.Hints.Warps != 0, warps},
		{"Stages", k.Hints.Stages, k.Hints.Stages != 0, stages},
		{"Occupancy", k.Hints.Occupancy, k.Hints.Occupancy != 0, occupancy},
		{"Cluster", k.Hints.Cluster, max(k.Hints.Cluster[0], k.Hints.Cluster[1], k.Hints.Cluster[2]) > 1, cluster},
		{"Prefetch", k.Hints.Prefetch, k.Hints.Prefetch, prefetch},
		{"Registers", k.Hints.Registers, k.Hints.Registers != 0, share},
		{"Producer", tile.On, k.Hints.Producer == tile.On, producer},
		{"Defer", tile.On, k.Signature.Hints.Defer == tile.On, deferral},
		{"PingPong", tile.On, k.Hints.PingPong == tile.On, pingPong},
		{"Overlap", true, k.Hints.Overlap, overlap},
	} {
		if n, isNumber := h.value.(int); isNumber && n < 0 {
			h.instead = func(plan.Kernel) string { return "it is negative" }
		}
		if why := h.instead(k); h.given && why != "" {
			k.Notes = append(k.Notes, ir.Note{Text: fmt.Sprintf("the hint %s: %v is not followed: %s", h.name, h.value, why)})
		}
	}
}

// Each of these says what was done instead and why, or nothing if the hint was followed.

func warps(k plan.Kernel) string {
	switch hint, got := k.Hints.Warps, k.Warps(); {
	case hint == got:
		return ""
	case hint > got:
		return fmt.Sprintf("%d warps are the most that this block can have", got)
	case 2*hint > got:
		return fmt.Sprintf("there are %d warps, since their number is a power of two, or 12 for a product of 192 or 384 rows", got)
	default:
		return fmt.Sprintf("the block's tiles, or threads that meet, need %d warps", got)
	}
}

func stages(k plan.Kernel) string {
	got := 0
	for _, op := range k.Channels() {
		if k.InLoop(op) {
			got = max(got, ir.Attr[ir.ChannelAttr](op).Stages)
		}
	}
	switch {
	case max(got, 1) == k.Hints.Stages:
		return ""
	case got == 0:
		return "no load in a loop is made ahead"
	case got == plan.MaxStages:
		return fmt.Sprintf("a pipeline has at most %d stages", got)
	}
	return fmt.Sprintf("shared memory has room for %d; load smaller tiles, or lower Occupancy", got)
}

func occupancy(k plan.Kernel) string {
	switch hint := k.Hints.Occupancy; {
	case k.CTAs() < hint:
		return fmt.Sprintf("a multiprocessor has warps and registers for %d; use fewer warps", k.CTAs())
	case hint*k.Columns() > k.Target.TensorColumns:
		return fmt.Sprintf("each takes %d of the %d columns of tensor memory; use smaller tiles", k.Columns(), k.Target.TensorColumns)
	case hint > 1 && k.Recipe.SharedBytes > k.SharedLimit(hint):
		return fmt.Sprintf("each would have %d bytes of shared memory, and needs %d; use smaller tiles", k.SharedLimit(hint), k.Recipe.SharedBytes)
	}
	return ""
}

func cluster(k plan.Kernel) string {
	switch hint := k.Hints.Cluster; {
	case !k.Target.Has(target.Clusters):
		return k.Target.Name + " has no clusters"
	case k.Blocks().Paired && hint[0] == ir.Pair && max(hint[1], hint[2]) <= 1:
		return ""
	case k.Blocks().Paired || hint[0] < ir.Pair:
		return fmt.Sprintf("only %d neighbours along axis 0 can share their loads", ir.Pair)
	}
	return "neighbours along axis 0 do not go in step through loads of the same tile by TMA"
}

func prefetch(k plan.Kernel) string {
	if !k.Recipe.Early {
		return "the launch does not overlap the one before it; that takes Hopper, and no ordering atomics"
	} else if len(plan.EarlyLoads(k)) == 0 {
		return "the block must start by loading a tile of its own, outside loops and branches, and have no producer"
	}
	return ""
}

func share(k plan.Kernel) string {
	switch hint, got := k.Hints.Registers, k.Registers(); {
	case hint == got:
		return ""
	case hint < got:
		return fmt.Sprintf("every thread starts with %d; for fewer, ask for more Occupancy", got)
	case len(k.Producers()) == 0 || !k.Target.Has(target.RegisterHandover):
		return fmt.Sprintf("threads have %d, and no producer can hand them more; ask for less Occupancy or fewer Warps", got)
	default:
		return fmt.Sprintf("the producers can spare enough for %d; ask for less Occupancy or fewer Warps", got)
	}
}

func producer(k plan.Kernel) string {
	if len(k.Producers()) == 0 {
		return "no load in a loop, or of a factor, can be made ahead"
	}
	return ""
}

func deferral(k plan.Kernel) string {
	if k.Hints.Defer != tile.On {
		return "no loop ends with a wgmma that the next trip can do without, and has the stages for that"
	}
	return ""
}

func pingPong(k plan.Kernel) string {
	if !ir.Attr[ir.RoleAttr](k.Consumer()).PingPong {
		return "it takes 8 warps or more, and a loop with wgmma in which they do not wait for each other"
	}
	return ""
}

func overlap(k plan.Kernel) string {
	if !slices.ContainsFunc(k.Code().Collect(ir.Wait), k.IsHeldBack) {
		return "no loop has arithmetic beside a wgmma"
	}
	return ""
}
