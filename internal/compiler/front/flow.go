package front

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// A label is a place where control flow joins: the end of an if, of a loop, of one
// trip or of a call. It notes the older variables that change while it is open,
// and their values on each jump to it. Closing it makes the SSA form.
type label struct {
	op    *ir.Op // that jumps exit from
	outer *label
	depth int

	region        *ir.Region // in which it was opened
	start         int        // the number of Ops there at the time
	firstVariable int
	firstValue    int

	changed []*variable
	before  map[*variable]value
	jumps   []jump
}

type jump struct {
	exit   *ir.Op
	values map[*variable]value
}

func (c *compiler) open(code ir.Code) *label {
	l := &label{
		op: &ir.Op{Code: code, Parent: c.Region, Pos: c.Pos}, outer: c.label,
		region: c.Region, start: len(c.Region.Ops), firstVariable: len(c.variables), firstValue: c.NumValues(),
	}
	if l.outer != nil {
		l.depth = l.outer.depth + 1
	}
	c.label = l
	return l
}

// set changes a variable, and tells the labels that must know.
func (c *compiler) set(v *variable, x value) {
	for l := c.label; l != nil && v.id < l.firstVariable; l = l.outer {
		if _, known := l.before[v]; known {
			break
		}
		if l.before == nil {
			l.before = map[*variable]value{}
		}
		l.before[v], l.changed = v.value, append(l.changed, v)
	}
	v.value = x
}

// restore undoes all changes to variables since l was opened.
func (l *label) restore() {
	for _, v := range l.changed {
		v.value = l.before[v]
	}
}

// jump ends the current region, unless it has ended, with a jump to l.
func (c *compiler) jump(l *label) {
	if c.Done() {
		return
	}
	c.Exit(l.op)
	values := make(map[*variable]value, len(l.changed))
	// A younger variable outlives the label if an older one refers to it.
	var keep func(*variable)
	var follow func(value)
	keep = func(v *variable) {
		values[v] = v.value
		if !c.layoutOf(v.typ).plain {
			follow(v.value)
		}
	}
	follow = func(x value) {
		if p, ok := x.(*pointer); ok && p.variable.id >= l.firstVariable {
			if _, kept := values[p.variable]; !kept {
				keep(p.variable)
			}
		} else if whole, ok := x.(composite); ok {
			for _, part := range whole.parts() {
				follow(part)
			}
		}
	}
	for _, v := range l.changed {
		keep(v)
	}
	c.steps += len(values)
	l.jumps, c.jumpedTo = append(l.jumps, jump{c.Region.Last(), values}), append(c.jumpedTo, l)
}

// block evaluates body, which may jump to its end.
func (c *compiler) block(body func(end *label)) {
	l := c.open(ir.Block)
	c.attempt(func() { body(l) })
	c.label = l.outer
	r := l.region
	switch {
	case len(l.jumps) == 0:
		return
	case len(l.jumps) == 1 && r.Last() == l.jumps[0].exit:
		r.Ops = r.Ops[:len(r.Ops)-1]
		return
	}
	c.jump(l)
	inner := l.op.AddRegion()
	inner.Ops = slices.Clone(r.Ops[l.start:])
	for _, op := range inner.Ops {
		op.Parent = inner
	}
	r.Ops = append(r.Ops[:l.start], l.op)
	c.join(l)
}

// branch evaluates one of two alternatives, or both if cond is not a constant. Either may be nil.
func (c *compiler) branch(cond *ir.Value, then, otherwise func()) {
	if cond.IsConst() {
		if isFalse(cond) {
			then = otherwise
		}
		if then != nil {
			then()
		}
		return
	}
	l := c.open(ir.If)
	l.op.Args = []*ir.Value{cond}
	c.Region.Ops = append(c.Region.Ops, l.op)
	for i, side := range []func(){then, otherwise} {
		c.In(l.op.AddRegion(), func() {
			c.noteYieldOutcome(cond, i == 0)
			if side != nil {
				c.attempt(side)
			}
			c.jump(l)
		})
		l.restore()
	}
	c.label = l.outer
	c.join(l)
}

// branchValue is branch, for alternatives that give a value.
func (c *compiler) branchValue(cond *ir.Value, then, otherwise func() value) value {
	if isTrue(cond) {
		return then()
	} else if isFalse(cond) {
		return otherwise()
	}
	result := c.newVariable(anyType, c.frame.at.Pos(), nil)
	failures := c.failures
	c.branch(cond, func() { c.set(result, then()) }, func() { c.set(result, otherwise()) })
	c.mustGoOn()
	if c.failures > failures {
		return c.usable(poison)
	}
	return result.value
}

// join merges the jumps to l, whose Op has just been appended.
func (c *compiler) join(l *label) {
	if len(l.jumps) == 0 {
		c.Op(ir.Abort, nil, nil) // never reached
		return
	}
	where := "the run-time branch"
	if l.op.Code == ir.Loop {
		where = "the loop"
	}
	m := c.newMerger(fmt.Sprintf("%s at line %d", where, l.op.Pos.Line), conflict{join: l.op})
	m.firstHidden = l.firstValue
	variables := slices.Clone(l.changed)
	for _, j := range l.jumps {
		for v := range j.values {
			if v.id >= l.firstVariable {
				variables = append(variables, v)
			}
		}
	}
	slices.SortFunc(variables, func(a, b *variable) int { return a.id - b.id })
	for _, v := range slices.Compact(variables) {
		arriving := mapped(l.jumps, func(j jump) value {
			if x, ok := j.values[v]; ok {
				return x
			}
			return l.before[v]
		})
		var t value
		for _, x := range arriving {
			t = m.widen(t, x)
		}
		for i, j := range l.jumps {
			j.exit.Args = c.match(j.exit.Args, t, arriving[i])
		}
		v.value = fill(t, func(t ir.Type) *ir.Value { return c.AddResult(l.op, t) })
	}
}

// unreachable is the panic that leaves an expression whose rest can never run.
type unreachable struct{}

// mustGoOn leaves the current expression if the current region has ended.
func (c *compiler) mustGoOn() {
	if c.Done() {
		panic(unreachable{})
	}
}

// A checkpoint lets the evaluator take back all that it has done since.
type checkpoint struct {
	*label
	tally
	jumpCount, loops, errors, notes int
}

func (c *compiler) checkpoint() checkpoint {
	return checkpoint{c.open(ir.Block), c.tally, len(c.jumpedTo), len(c.loops), len(c.errors), len(c.Notes)}
}

func (c *compiler) commit(p checkpoint) { c.label = p.outer }

func (c *compiler) rollBack(p checkpoint) {
	p.restore()
	p.region.Ops = p.region.Ops[:p.start]
	for _, l := range c.jumpedTo[p.jumpCount:] {
		l.jumps = l.jumps[:len(l.jumps)-1]
	}
	c.label, c.variables, c.tally = p.outer, c.variables[:p.firstVariable], p.tally
	c.jumpedTo, c.loops, c.errors, c.Notes = c.jumpedTo[:p.jumpCount], c.loops[:p.loops], c.errors[:p.errors], c.Notes[:p.notes]
	c.discarded += c.NumValues() - p.firstValue
}
