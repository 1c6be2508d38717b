package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// This file decodes the instructions that compare, and those that combine predicates.

var connectives = map[string]func(a, b uint32) uint32{
	"and": func(a, b uint32) uint32 { return a & b },
	"or":  func(a, b uint32) uint32 { return a | b },
	"xor": func(a, b uint32) uint32 { return a ^ b },
}

// logic decodes and, or, xor and not of predicates.
func (d *decoder) logic() {
	d.Need("pred")
	combine, b, n := connectives[d.Name], always, 3
	if d.Name == "not" {
		combine, n = connectives["xor"], 2
	}
	args := d.args(n)
	dst, a := d.destPredicate(args[0]), d.condition(args[1])
	if n == 3 {
		b = d.condition(args[2])
	}
	d.instr.run = func(w *warp, lanes uint32) { w.setPredicate(dst, lanes, combine(w.holds(a), w.holds(b))) }
}

// comparison is what setp and set have in common.
type comparison struct {
	test    alu.Test
	high    alu.Test // of the high halves, if the operands are packed
	a, b    *value
	combine func(a, b uint32) uint32 // each outcome with another predicate
	with    predicate
}

// comparison also returns the instruction's destination.
func (d *decoder) comparison(t alu.Type) (*comparison, ptx.Operand) {
	args := d.someArgs(3, 4)
	c := &comparison{test: alu.Compare(d.Opcode, t), combine: connectives["and"], with: always}
	c.a, c.b = d.source(args[1], t, exact), d.source(args[2], t, exact)
	if t.Packed {
		c.high = c.test.OfHighHalves()
	}
	if len(args) == 4 {
		c.combine, c.with = connectives[d.Need("and", "or", "xor")], d.condition(args[3])
	}
	return c, args[0]
}

// outcomes returns the lanes in which the relation holds, and those in which it does not.
// Of packed operands, it returns those in which it holds of the low halves, and of the high.
func (c *comparison) outcomes(w *warp) (p, q uint32) {
	p = c.test(w.at(c.a), w.at(c.b))
	q = ^p
	if c.high != nil {
		q = c.high(w.at(c.a), w.at(c.b))
	}
	return c.combine(p, w.holds(c.with)), c.combine(q, w.holds(c.with))
}

// setPredicates decodes setp.
func (d *decoder) setPredicates() {
	t := d.Type()
	c, dest := d.comparison(t)
	if _, two := dest.(ptx.Pair); two && t.IsHalf() && !t.Packed {
		alu.Refuse("it sets only one predicate")
	}
	left, right := pair(dest)
	toP, toQ := d.destPredicate(left), d.destPredicate(right)
	d.instr.run = func(w *warp, lanes uint32) {
		p, q := c.outcomes(w)
		w.setPredicate(toP, lanes, p)
		w.setPredicate(toQ, lanes, q)
	}
}

// setNumber decodes set, for which true is 1.0 or an integer of all ones.
func (d *decoder) setNumber() {
	result, t := d.Type(), d.Type()
	isInteger := result.Kind == alu.Signed || result.Kind == alu.Unsigned
	if t.IsHalf() {
		result.Require(result == t || isInteger && (result.Bits == 32 || result.Bits == t.Bits))
	} else {
		result.Require(result == alu.F32 || isInteger && result.Bits == 32)
	}
	c, dest := d.comparison(t)
	dst, ifP, ifQ := d.dest(dest, result, exact), ^uint64(0), uint64(0)
	if !isInteger {
		ifP = result.Format.Nearest(1)
	}
	if t.Packed {
		ifP, ifQ = ifP&0xffff, ifP<<16
	}
	d.instr.run = func(w *warp, lanes uint32) {
		p, q := c.outcomes(w)
		for lane := range eachLane(lanes) {
			w.at(dst)[lane] = ifP*uint64(p>>lane&1) | ifQ*uint64(q>>lane&1)
		}
	}
}

func (d *decoder) classify() {
	t, args := d.Type(), d.args(2)
	test, dst, a := alu.Classify(d.Opcode, t), d.destPredicate(args[0]), d.source(args[1], t, exact)
	d.instr.run = func(w *warp, lanes uint32) { w.setPredicate(dst, lanes, test(w.at(a), nil)) }
}
