package pipeline

import (
	"slices"
	"sync"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// PrimeSums has a loop carry sums in the registers of their next product, if a branch has made them, as when they
// are rescaled only now and then. The assembler would otherwise copy them several times in each trip that leaves them alone.
func PrimeSums(k plan.Kernel) (changed bool) {
	users := sync.OnceValue(func() map[*ir.Value][]*ir.Op { return ir.Uses(k.Func) }) // few kernels have such a branch
	for _, loop := range k.Code().Collect(ir.Loop) {
		body := loop.Regions[0]
		again := body.Last()
		if !again.Repeats(loop) || slices.ContainsFunc(body.Collect(ir.Continue), func(op *ir.Op) bool { return op != again && op.Target == loop }) {
			continue
		}
		for i, sums := range body.Params {
			if !plan.RootOf(again.Args[i]).Is(ir.If) {
				continue
			}
			products := productsOnto(sums, users())
			if !takeTurns(products, body, users()) {
				continue
			}
			inFlight, view := products[0].Result().Type, products[0].Args[2]
			for _, op := range []*ir.Op{loop, again} {
				k.Before(op, func(b *ir.Builder) {
					if view != sums {
						op.Args[i] = b.Op(view.Def.Code, view.Def.Attr, []*ir.Value{op.Args[i]}, view.Type).Result()
					}
					op.Args[i] = b.Op(ir.Prime, nil, []*ir.Value{op.Args[i]}, inFlight).Result()
				})
			}
			for _, op := range products {
				if op.Args[2] != sums {
					op.Args[2].Def.Remove()
				}
				op.Args[2] = sums
			}
			sums.Type, changed = inFlight, true
		}
	}
	return changed
}

// productsOnto returns the products that add to some sums, or all to their transpose, if nothing else uses them.
func productsOnto(sums *ir.Value, users map[*ir.Value][]*ir.Op) (products []*ir.Op) {
	for _, op := range users[sums] {
		v := sums
		if op.Code == ir.Permute && slices.Equal(op.Attr.([]int), []int{1, 0}) && len(users[op.Result()]) == 1 {
			v, op = op.Result(), users[op.Result()][0]
		}
		if !plan.IsAsync(op) || plan.InTensorMemory(op) || slices.Index(op.Args, v) != 2 || v.Type.Storage == ir.InFlight {
			return nil
		}
		if products = append(products, op); op.Attr != products[0].Attr || op.Result().Type != products[0].Result().Type || (v == sums) != (products[0].Args[2] == sums) {
			return nil
		}
	}
	return products
}

// takeTurns reports whether a trip makes just one of some products, and waits for it: the last, unless it leaves the loop by another.
func takeTurns(products []*ir.Op, body *ir.Region, users map[*ir.Value][]*ir.Op) bool {
	for i, op := range products {
		ends := users[op.Result()]
		if len(ends) != 1 || ends[0].Code != ir.Wait || ends[0].Parent != op.Parent {
			return false
		}
		if way := op.Owner(); i < len(products)-1 && (way.Parent != body || exitingBranch(way) < 0 || way == products[i+1].Owner()) {
			return false
		}
	}
	return len(products) > 0 && products[len(products)-1].Parent == body
}
