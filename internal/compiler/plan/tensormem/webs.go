package tensormem

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// A web is the tiles that some products in tensor memory, and control flow, pass on to each other as their sums.
type web struct {
	values   []*ir.Value
	uses     []use // by which they, or zeros, are passed on
	products []*ir.Op
	sums     *ir.Value // the one value that threads read
	flaw     string    // why the values cannot all lie in one place that only products touch
}

type use struct {
	*ir.Op
	operand int
}

func isZeros(v *ir.Value) bool {
	root := plan.RootOf(v)
	return root.Is(ir.Splat) && root.Def.Args[0].IsInt(0)
}

// pureSums marks the tiles that control flow passes on which are, on every path, zeros or sums as a product has left them.
func pureSums(code *ir.Region) map[*ir.Value]bool {
	isPure := map[*ir.Value]bool{}
	for op := range code.Code() {
		for _, to := range op.Flows {
			isPure[to] = to.Type.Tile
		}
	}
	for changed := true; changed; {
		changed = false
		for op := range code.Code() {
			for from, to := range op.Flows {
				if isPure[to] && !isPure[from] && !isZeros(from) && (from.Def == nil || !plan.InTensorMemory(from.Def)) {
					isPure[to], changed = false, true
				}
			}
		}
	}
	return isPure
}

// websOf returns the consumer's webs, in the order of their first products.
func websOf(k plan.Kernel, users map[*ir.Value][]*ir.Op) (webs []*web) {
	var uses []use
	joined, becomes, isPure := plan.Banks{}, map[use]*ir.Value{}, pureSums(k.Code())
	pass := func(u use, to *ir.Value) {
		uses, becomes[u] = append(uses, u), to
		if from := u.Args[u.operand]; !isZeros(from) {
			joined.Join(from, to)
		}
	}
	for op := range k.Code().Code() {
		for i, to := range op.Destinations() {
			if isPure[to] {
				pass(use{op, i}, to)
			}
		}
		if plan.InTensorMemory(op) {
			pass(use{op, 2}, op.Result())
		}
	}
	of := map[*ir.Value]*web{}
	for _, op := range k.TensorProducts() {
		root := joined.Of(op.Result())
		if of[root] == nil {
			of[root] = new(web)
			webs = append(webs, of[root])
		}
		of[root].products = append(of[root].products, op)
	}
	for _, u := range uses {
		if w := of[joined.Of(becomes[u])]; w != nil {
			if w.uses = append(w.uses, u); !slices.Contains(w.values, becomes[u]) {
				w.values = append(w.values, becomes[u])
			}
		}
	}
	for _, w := range webs {
		w.flaw = w.examine(users)
	}
	return webs
}

// examine finds the sums, and returns the flaw.
func (w *web) examine(users map[*ir.Value][]*ir.Op) string {
	passes := map[*ir.Value]int{}
	for _, u := range w.uses {
		v := u.Args[u.operand]
		if passes[v]++; !isZeros(v) && !slices.Contains(w.values, v) {
			return "threads give it sums to add to; start from zeros, and add those at the end"
		}
	}
	for _, v := range w.values {
		if len(users[v]) == passes[v] {
			continue
		} else if w.sums != nil || passes[v] > 0 || v.Def == nil {
			return "its sums are read before they are complete"
		}
		w.sums = v
	}
	if w.sums == nil {
		return "its sums are never read"
	}
	for _, op := range w.products {
		if !plan.SameInstruction(op, w.products[0]) {
			return fmt.Sprintf("%s adds to them by another instruction", plan.Line(op))
		}
	}
	if slices.ContainsFunc(w.uses, func(u use) bool { return !isZeros(u.Args[u.operand]) && w.isStale(u.Args[u.operand], u.Op) }) {
		return "earlier sums are needed after later ones are made"
	}
	return ""
}

// isStale reports whether the sums may have been changed, or sent, on the way from the making of v to op.
func (w *web) isStale(v *ir.Value, op *ir.Op) bool {
	writes := func(o *ir.Op) bool {
		return slices.ContainsFunc(append(slices.Clip(w.products), w.sums.Def), func(p *ir.Op) bool { return p == o || p.Inside(o) })
	}
	for ; ; op = op.Owner() {
		for _, o := range slices.Backward(op.Parent.Ops[:slices.Index(op.Parent.Ops, op)]) {
			if o == v.Def {
				return false
			} else if writes(o) {
				return true
			}
		}
		if op.Parent == v.Home() {
			return false
		} else if op.Owner().Code == ir.Loop && writes(op.Owner()) {
			return true
		}
	}
}

// factors returns all operands of w's products but the sums.
func (w *web) factors() (tiles []*ir.Value) {
	for _, op := range w.products {
		tiles = slices.Concat(tiles, op.Args[:2], op.Args[3:])
	}
	return tiles
}

// end returns the Op before which the sums are complete.
func (w *web) end() *ir.Op { return w.sums.Def.Following()[0] }

// places returns those that a role must come to, to make the sums.
func (w *web) places() []*ir.Op {
	ops := []*ir.Op{w.end()}
	for _, u := range w.uses {
		ops = append(ops, u.Op)
	}
	return ops
}

// stages returns the fewest that w's Accumulator can have. A loop may receive sums a trip late, and so needs two.
func (w *web) stages() int {
	if w.sums != nil && w.sums.Def.OutermostLoop() != nil {
		return 2
	}
	return 1
}
