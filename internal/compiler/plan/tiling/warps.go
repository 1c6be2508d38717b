package tiling

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

const mostPerThread = 256 // elements of a tile, whatever the hint: code grows with them

// Warps makes the body the code of a role, with warps for the largest tile, product or body of threads.
func Warps(k plan.Kernel) {
	tiles, products, threads, least, perThread := 1, 0, 1, 1, 16
	maxWarps, thirds := k.Target.CTAWarps, false
	if len(k.Code().Collect(ir.Reduce)) > 0 {
		perThread = 32
	}
	for op := range k.Code().Code() {
		for _, v := range op.Results {
			// 16 elements a thread make wide accesses and leave room for many CTAs.
			// Where they are reduced, more make up for the shuffles.
			n := v.Type.Len()
			least = max(least, v.Type.Shape().Indices()/(mostPerThread*linear.Lanes))
			tiles = max(tiles, linear.Floor(n/(perThread*linear.Lanes)), min(4, n/(4*linear.Lanes)))
		}
		switch op.Code {
		case ir.MMA:
			if products = max(products, warpsFor(k, op)); k.NeedsTensorMemory(op) {
				least = max(least, 4) // to reach all its lanes
			}
			thirds = thirds || k.WarpgroupShape(op) && plan.InThirds(op.Result().Type.Shape())
		case ir.Threads:
			n := op.Args[0]
			if !n.IsConst() {
				threads = max(threads, 8)
				break
			}
			needed := int(min(n.Int()+linear.Lanes-1, int64(maxWarps*linear.Lanes)) / linear.Lanes)
			if threads = max(threads, min(needed, 8)); plan.Meets(op) {
				least = max(least, needed)
			}
		}
	}
	warps := max(tiles, threads)
	if products > 0 {
		warps = max(products, linear.Floor(tiles/8))
	}
	if hint := k.Hints.Warps; hint > 0 {
		warps = hint
	}
	if warps = min(max(warps, least), maxWarps); !thirds || warps <= 8 || warps > plan.ThreeGroups {
		warps = linear.Ceil(warps)
	} else {
		warps = plan.ThreeGroups
	}
	ops := k.Body.Drain()
	ir.NewBuilder(k.Func).Exit(nil)
	k.AddRole(ir.RoleAttr{Warps: warps}, ir.BlocksAttr{}).Append(ops...)
	k.Level = ir.ScheduledLevel
}

func warpsFor(k plan.Kernel, op *ir.Op) int {
	m, n, _ := plan.Extents(op)
	switch {
	case k.WarpgroupShape(op) && plan.InThirds(op.Result().Type.Shape()) && m*n <= plan.ThreeGroups*128*linear.Lanes:
		return plan.ThreeGroups
	case k.WarpgroupShape(op):
		// Of two warpgroups, each holds up to 192 sums a thread. They keep the tensor cores busier than one.
		return linear.Ceil(max(min(m/16, 8), (m*n-1)/(192*linear.Lanes)+1))
	case k.TensorShape(op):
		words := m * n * max(1, op.Result().Kind().Size()/4)
		return max(min(m*n/(16*8), 4), min(words/(64*linear.Lanes), 8))
	}
	return max(1, min(m*n/(4*linear.Lanes), 4), min(m*n/(32*linear.Lanes), 8))
}
