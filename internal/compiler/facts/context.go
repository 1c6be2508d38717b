package facts

import (
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// depth limits how far a proof looks through operations and known orders.
const depth = 3

// context is what the conditions around the current Op have taught.
type context struct {
	root  []*ir.Value // by ID: the first of the values that are equal as int64s
	here  []Fact      // by the root's ID
	above []*bound    // by the root's ID
	undo  []change
}

// bound lists, newest first, values that exceed some value by at least gap, which is 0 or 1.
type bound struct {
	value *ir.Value
	gap   int64
	next  *bound
}

// change is an earlier state of a root.
type change struct {
	root  *ir.Value
	fact  Fact
	above *bound
}

func (w *walker) define(v *ir.Value, fact Fact) {
	if tracked(v) {
		w.defined[v.ID], w.known[v.ID] = fact, true
		w.root[v.ID], w.here[v.ID] = v, fact
	}
}

// alias notes that v, just defined, equals x.
func (w *walker) alias(v, x *ir.Value) {
	if !x.IsConst() {
		w.root[v.ID] = w.rootOf(x)
		w.refine(x, w.defined[v.ID])
		w.defined[v.ID] = w.get(v)
	}
}

func (w *walker) rootOf(v *ir.Value) *ir.Value {
	if root := w.root[v.ID]; root != nil {
		return root
	}
	return v
}

func (w *walker) get(v *ir.Value) Fact {
	if root := w.root[v.ID]; root != nil {
		return w.here[root.ID]
	}
	return w.Value(v)
}

func (w *walker) save(root *ir.Value) {
	w.undo = append(w.undo, change{root, w.here[root.ID], w.above[root.ID]})
}

func (w *walker) forget(mark int) {
	for len(w.undo) > mark {
		c := w.undo[len(w.undo)-1]
		w.undo = w.undo[:len(w.undo)-1]
		w.here[c.root.ID], w.above[c.root.ID] = c.fact, c.above
	}
}

func (w *walker) refine(v *ir.Value, fact Fact) {
	root := w.root[v.ID]
	if root == nil {
		return
	}
	if better := w.get(v).and(fact); better != w.get(v) {
		w.save(root)
		w.here[root.ID] = better
	}
}

// learn notes the value of a condition.
func (w *walker) learn(cond *ir.Value, value bool, depth int) {
	if value {
		w.refine(cond, Exactly(1))
	} else {
		w.refine(cond, Exactly(0))
	}
	if cond.Def == nil || depth == 0 {
		return
	}
	switch code, args := cond.Def.Code, cond.Def.Args; {
	case code == ir.Not:
		w.learn(args[0], !value, depth)
	case code == ir.And && value, code == ir.Or && !value:
		w.learn(args[0], value, depth-1)
		w.learn(args[1], value, depth-1)
	case !code.IsComparison() || !args[0].Kind().IsInt():
	case code == ir.Eq && value, code == ir.Ne && !value:
		w.refine(args[0], w.get(args[1]))
		w.refine(args[1], w.get(args[0]))
	case code == ir.Eq || code == ir.Ne:
		if x, y := w.get(args[0]), w.get(args[1]); y.Exact() && y.Lo == x.Lo && !x.Exact() {
			w.refine(args[0], between(x.Lo+1, x.Hi))
		} else if y.Exact() && y.Hi == x.Hi && !x.Exact() {
			w.refine(args[0], between(x.Lo, x.Hi-1))
		}
	default:
		x, y, gap := args[0], args[1], int64(0)
		if !value {
			x, y = y, x
		}
		if value == (code == ir.Lt) {
			gap = 1
		}
		if x.Kind() == ir.U64 {
			if !w.get(y).Natural() {
				return
			}
			w.refine(x, between(0, math.MaxInt64))
		}
		w.order(x, y, gap)
	}
}

// order notes that x + gap <= y.
func (w *walker) order(x, y *ir.Value, gap int64) {
	if fx, fy := w.get(x), w.get(y); fx.Lo <= math.MaxInt64-gap && fy.Hi >= math.MinInt64+gap {
		w.refine(x, between(math.MinInt64, fy.Hi-gap))
		w.refine(y, between(fx.Lo+gap, math.MaxInt64))
	}
	if root := w.root[x.ID]; root != nil && !y.IsConst() {
		w.save(root)
		w.above[root.ID] = &bound{y, gap, w.above[root.ID]}
	}
}

// below reports whether x + gap <= y can be proved, for both read as int64s and a gap of 0 or 1.
func (w *walker) below(x, y *ir.Value, gap int64, depth int) bool {
	x, y = w.rootOf(x), w.rootOf(y)
	fx, fy := w.get(x), w.get(y)
	switch {
	case fx.Hi < fy.Lo, gap == 0 && (x == y || fx.Hi == fy.Lo):
		return true
	case depth == 0, fx.Lo > fy.Hi, x.IsConst() || y.IsConst():
		return false
	}
	depth--
	for b, n := w.above[x.ID], 0; b != nil && n < 4; b, n = b.next, n+1 {
		if w.below(b.value, y, max(gap-b.gap, 0), depth) {
			return true
		}
	}
	if y.Is(ir.Max) && y.Kind() != ir.U64 && (w.below(x, y.Def.Args[0], gap, depth) || w.below(x, y.Def.Args[1], gap, depth)) {
		return true
	}
	if x.Def == nil || len(x.Def.Args) != 2 || x.Kind() == ir.U64 {
		return false
	}
	a, b := x.Def.Args[0], x.Def.Args[1]
	fa, fb := w.get(a), w.get(b)
	switch x.Def.Code {
	case ir.Min:
		return w.below(a, y, gap, depth) || w.below(b, y, gap, depth)
	case ir.Max:
		return w.below(a, y, gap, depth) && w.below(b, y, gap, depth)
	case ir.Rem:
		return fb.Lo > 0 && w.below(b, y, 0, depth)
	case ir.Div:
		return fa.Natural() && fb.Lo > 0 && w.below(a, y, gap, depth)
	case ir.Shr, ir.And:
		return fa.Natural() && w.below(a, y, gap, depth)
	case ir.Sub:
		return x.Kind().IsSigned() && fa.Natural() && fb.Natural() && w.below(a, y, max(gap-fb.Lo, 0), depth)
	case ir.Add:
		return fb.Hi <= 1-gap && AddsWithin(x.Kind(), fa, fb) && w.below(a, y, max(gap+fb.Hi, 0), depth)
	}
	return false
}
