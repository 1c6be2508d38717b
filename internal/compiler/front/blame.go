package front

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// constant returns the integer x, which comes from n and is needed as what.
func (c *compiler) constant(x *ir.Value, n ast.Node, what string) int {
	if !x.IsConst() {
		c.failBecause(conflict{choice: x}, n, "%s must be a constant, and %s is known only at run time%s", what, textOf(n), c.adviceFor(x))
	}
	return int(x.Int())
}

// adviceFor says how x could become a constant.
func (c *compiler) adviceFor(x *ir.Value) string {
	advice := `; compute it from Go constants and fields tagged tile:"const"`
	c.traceBack(conflict{choice: x}, func(op *ir.Op) {
		if origin, ok := c.origins[op]; ok {
			advice = origin
		}
	})
	return advice
}

// blame asks for the unrolling that might cure a mistake: of the loops that its
// cause depends on, or else of the innermost loop around it. It returns a remark
// on a loop that could not be unrolled.
func (c *compiler) blame(cause conflict) (remark string) {
	asked := false
	c.traceBack(cause, func(op *ir.Op) {
		switch l := c.loopOf[op]; {
		case l == nil:
		case l.ask(mustUnroll):
			asked = true
		case l.plan.tooLong[mustUnroll]:
			remark = fmt.Sprintf(" (unrolling the loop at line %d exceeds the limit of %d trips or %d operations)", op.Pos.Line, maxUnrolled, budgets[mustUnroll].cost)
		}
	})
	for op := c.Region.Owner; op != nil && !asked && c.failures == 0; op = op.Owner() {
		asked = c.loopOf[op] != nil && c.loopOf[op].ask(mustUnroll)
	}
	return remark
}

// traceBack visits each Op that cause depends on, through data or through control.
func (c *compiler) traceBack(cause conflict, visit func(*ir.Op)) {
	var pending []*ir.Value
	seen, jumps, decided := map[*ir.Value]bool{}, map[*ir.Op][]*ir.Op{}, map[*ir.Op]bool{}
	jumpsTo := func(op *ir.Op) []*ir.Op {
		if _, ok := jumps[op]; !ok {
			jumps[op] = slices.DeleteFunc(slices.Collect(op.All()), func(inner *ir.Op) bool { return inner.Target != op })
		}
		return jumps[op]
	}
	passed := func(op *ir.Op, code ir.Code, index int) {
		for _, jump := range jumpsTo(op) {
			if jump.Code == code && index < len(jump.Args) {
				pending = append(pending, jump.Args[index])
			}
		}
	}
	// conditions queues those that decide how op ends.
	conditions := func(op *ir.Op) {
		for _, around := range jumpsTo(op) {
			for around != op && !decided[op] {
				if around = around.Owner(); around.Code == ir.If {
					pending = append(pending, around.Args[0])
				}
			}
		}
		decided[op] = true
	}
	if cause.choice != nil {
		pending = append(pending, cause.choice)
	}
	if cause.join != nil {
		visit(cause.join)
		conditions(cause.join)
	}
	for len(pending) > 0 {
		x := take(&pending, 1)[0]
		if c.steps++; seen[x] || x.IsConst() {
			continue
		}
		seen[x] = true
		op := x.Def
		if op == nil {
			op = x.Region.Owner
		}
		visit(op)
		switch {
		case op.Code == ir.Loop && x.Def == nil:
			pending = append(pending, op.Args[x.Index])
			if passed(op, ir.Continue, x.Index); !c.loopOf[op].counted {
				conditions(op)
			}
		case op.Code == ir.Loop || op.Code == ir.If || op.Code == ir.Block:
			passed(op, ir.Exit, x.Index)
			conditions(op)
		case op.Code.IsArithmetic():
			pending = append(pending, op.Args...)
		}
	}
}

// wantConstant unrolls the loops that would make index a constant, if it is arithmetic
// on their counters alone. Unless that has been tried, it does not return.
func (c *compiler) wantConstant(index *ir.Value, want urge) {
	var loops []*rolledLoop
	budget := 32
	var fromCounters func(x *ir.Value) bool
	fromCounters = func(x *ir.Value) bool {
		switch budget--; {
		case x.IsConst():
			return true
		case budget < 0:
			return false
		case x.Def == nil:
			l := c.loopOf[x.Region.Owner]
			loops = append(loops, l)
			return l != nil && l.counted && fromCounters(x.Region.Owner.Args[x.Index])
		}
		return x.Def.Code.IsArithmetic() && !slices.ContainsFunc(x.Def.Args, func(x *ir.Value) bool { return !fromCounters(x) })
	}
	if !fromCounters(index) || slices.ContainsFunc(loops, func(l *rolledLoop) bool { return l.tried >= want }) {
		return
	}
	for _, l := range loops {
		l.ask(want)
	}
	panic(slices.MinFunc(loops, func(a, b *rolledLoop) int { return a.depth - b.depth }))
}
