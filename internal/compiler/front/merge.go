package front

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// A conflict stands where unlike values met. It is an error only if it is used.
type conflict struct {
	problem string    // "" for the outcome of a mistake that has been reported
	join    *ir.Op    // where they met
	choice  *ir.Value // or what chose between them
}

var poison = &conflict{}

// merger holds what is known of one join.
type merger struct {
	*compiler
	at          conflict
	where       string // for messages
	firstHidden int    // IR values from this ID on are not visible after the join
	trip        *label // that ends, if the join is the head of a loop
}

func (c *compiler) newMerger(where string, at conflict) *merger {
	return &merger{compiler: c, at: at, where: where, firstHidden: math.MaxInt}
}

// widen returns a template that fits v and all that t fits. That is t itself, if it will do.
func (m *merger) widen(t, v value) value {
	m.steps++
	switch {
	case t == v || v == nil:
		return t
	case t == nil:
		return m.hide(v)
	}
	for _, x := range []value{t, v} {
		if _, ok := x.(*conflict); ok {
			return x
		}
	}
	if x, ok := t.(*ir.Value); ok {
		if gone := m.checkLifetime(v); gone != nil {
			return gone
		}
		if isHole(x) {
			return x
		}
		return m.holeFor(x)
	}
	if !sameForm(t, v) {
		general := m.generalize(t, v)
		if general == nil {
			return m.refuse(t, v)
		}
		t, v = general, m.conform(general, v)
	}
	parts := v.(composite).parts()
	return rebuild(t, func(i int, part value) value { return m.widen(part, parts[i]) })
}

func (m *merger) holeFor(x *ir.Value) value {
	if x.Type.Tile && m.scope.kind != blockCode {
		return m.conflictOf(fmt.Sprintf("it is one of two tiles, and %s holds no tiles; choose between them outside it", m.scope.name))
	}
	return newHole(x.Type)
}

// hide returns v with holes for all that cannot be seen after the join.
func (m *merger) hide(v value) value {
	m.steps++
	if gone := m.checkLifetime(v); gone != nil {
		return gone
	}
	if x, ok := v.(*ir.Value); ok && !x.IsConst() && x.ID >= m.firstHidden {
		return newHole(x.Type)
	}
	return rebuild(v, func(_ int, part value) value { return m.hide(part) })
}

// checkLifetime returns a conflict if v refers to storage that the next trip of a loop reuses.
func (m *merger) checkLifetime(v value) *conflict {
	if m.trip == nil {
		return nil
	}
	if p, ok := v.(*pointer); ok && p.variable.id >= m.trip.firstVariable {
		return m.conflictOf(fmt.Sprintf("it refers to a variable of an earlier trip of %s; declare that variable before the loop, or keep its value instead", m.where))
	}
	if x, ok := v.(*ir.Value); ok && x.Kind() == ir.Ptr && m.lastShared >= m.trip.firstValue && mayPointToShared(x, m.trip.firstValue) {
		return m.conflictOf(fmt.Sprintf("it refers to a Shared array of an earlier trip of %s; make two before the loop, and swap them", m.where))
	}
	return nil
}

func sameForm(a, b value) bool {
	whole, ok := a.(composite)
	return a == b || ok && whole.hasFormOf(b)
}

// generalize returns t in a form that v can take too, or nil.
func (m *merger) generalize(t, v value) value {
	if fault := cmp.Or(unsetFault(t), unsetFault(v)); fault != "" {
		return m.asOptional(t, fault)
	}
	switch a := t.(type) {
	case *view:
		if b, ok := v.(*view); ok && a.rank() == b.rank() {
			return a.unplaced()
		}
	case *unread:
		m.readEagerly()
	default:
		if _, ok := v.(*unread); ok {
			m.readEagerly()
		} else if isReference(t) && isReference(v) {
			return m.widenChoice(t, v)
		}
	}
	return nil
}

// conform returns v in the form of t, which generalize made for it.
func (c *compiler) conform(t, v value) value {
	switch t := t.(type) {
	case *view:
		return v.(*view).unplaced()
	case *optional:
		return c.asOptional(v, t.fault)
	case *choice:
		return c.asChoiceAmong(t, v)
	}
	return v
}

func (m *merger) conflictOf(problem string) *conflict {
	return &conflict{problem, m.at.join, m.at.choice}
}

func (m *merger) refuse(a, b value) *conflict {
	advice := "let constants choose, or use each in its own branch"
	switch a.(type) {
	case *tileValue, *view, *tiled:
		advice = "a variable keeps its shape across run-time branches and loops, so give it one shape beforehand"
	case text:
		advice = "strings are constants in kernel code, so use each in its own branch"
	}
	for _, v := range []value{a, b} {
		if u, ok := v.(unset); ok {
			return m.conflictOf(fmt.Sprintf("it may be the kernel's field %s, which was left zero; set that to an array from gotile.New or gotile.FromSlice", u.field))
		}
	}
	first, second := describe(a), describe(b)
	if first == second {
		second = "another"
	}
	return m.conflictOf(fmt.Sprintf("it is %s or %s, depending on %s; %s", first, second, m.where, advice))
}

func describe(v value) string {
	switch v := v.(type) {
	case *tileValue:
		return fmt.Sprintf("a tile of shape %v", v.shape())
	case *view:
		return fmt.Sprintf("an array of rank %d", v.rank())
	case *tiled:
		return fmt.Sprintf("cut into tiles of shape %v", v.shape)
	case *boxed:
		return "of type " + typeName(v.typ)
	case text:
		return fmt.Sprintf("%q", v)
	case null:
		return "nil"
	}
	return "one function"
}

// choose returns a if cond holds, and otherwise b.
func (c *compiler) choose(cond *ir.Value, a, b value) value {
	if x, ok := a.(*ir.Value); ok && !x.Type.Tile {
		if y, ok := b.(*ir.Value); ok {
			return c.Select(cond, x, y)
		}
	}
	if isTrue(cond) {
		return a
	} else if isFalse(cond) {
		return b
	}
	t := c.newMerger("a run-time index", conflict{choice: cond}).widen(a, b)
	xs, ys := c.match(nil, t, a), c.match(nil, t, b)
	return fill(t, func(t ir.Type) *ir.Value {
		x, y := take(&xs, 1), take(&ys, 1)
		if t.Tile {
			return c.If(cond, func() []*ir.Value { return x }, func() []*ir.Value { return y })[0]
		}
		return c.Select(cond, x[0], y[0])
	})
}
