package alu

import "math"

// Test returns the lanes in which a relation holds.
type Test func(a, b *Vec) uint32

// A relation is the set of outcomes for which it holds.
const (
	less = 1 << iota
	equal
	greater
	unordered
)

var (
	relations = map[string]int{"eq": equal, "ne": less | greater, "lt": less, "le": less | equal, "gt": greater, "ge": greater | equal}

	unsignedRelations = map[string]int{"lo": less, "ls": less | equal, "hi": greater, "hs": greater | equal}

	floatRelations = map[string]int{
		"equ": equal | unordered, "neu": less | greater | unordered, "ltu": less | unordered, "leu": less | equal | unordered,
		"gtu": greater | unordered, "geu": greater | equal | unordered, "num": less | equal | greater, "nan": unordered,
	}
)

// Compare takes the relation of a setp or set whose operands have type t.
// If that is packed, the Test compares the low halves.
func Compare(o *Opcode, t Type) Test {
	var relation int
	o.TakeFunc(func(q string) bool {
		switch relation = relations[q]; {
		case t.Kind == Untyped && q != "eq" && q != "ne":
			relation = 0
		case t.Kind == Unsigned:
			relation |= unsignedRelations[q]
		case t.Kind == Float:
			relation |= floatRelations[q]
		}
		return relation != 0
	})
	Require(relation != 0 && t.Bits >= 16, "it needs a relation that suits .%s", t.Name)
	outcome := func(which int) uint32 { return -uint32(bit(relation&which != 0)) }
	ifLess, ifEqual, ifGreater, ifUnordered := outcome(less), outcome(equal), outcome(greater), outcome(unordered)
	if t.Kind == Float {
		o.NeedsHopper(t.Format == bf16)
		m := takeMode(o, t, "")
		return func(a, b *Vec) uint32 {
			var atMost, atLeast uint32
			for i := range a {
				x, y := m.read(a[i]), m.read(b[i])
				atMost |= uint32(bit(x <= y)) << i
				atLeast |= uint32(bit(x >= y)) << i
			}
			return atMost&^atLeast&ifLess | atMost&atLeast&ifEqual | atLeast&^atMost&ifGreater | ^(atMost|atLeast)&ifUnordered
		}
	}
	w := t.Width()
	return func(a, b *Vec) uint32 {
		var below, above uint32
		for i := len(a) - 1; i >= 0; i-- {
			x, y := w.rank(a[i]), w.rank(b[i])
			below, above = 2*below+uint32(bit(x < y)), 2*above+uint32(bit(x > y))
		}
		return below&ifLess | above&ifGreater | ^(below|above)&ifEqual
	}
}

// OfHighHalves turns a Test of the low halves of 32 bits into one of the high halves.
func (test Test) OfHighHalves() Test {
	return func(a, b *Vec) uint32 {
		var x, y Vec
		for i := range x {
			x[i], y[i] = a[i]>>16, b[i]>>16
		}
		return test(&x, &y)
	}
}

// selectBySign is slct, which gives its first operand if the third is at least zero, and else its second.
func selectBySign(o *Opcode) Op {
	t, by := o.Type(), o.Type()
	t.Require(t.IsPlain() && t.Bits >= 16)
	by.Require(by == S32 || by == F32)
	value := func(c uint64) float64 { return float64(int32(c)) }
	if by == F32 {
		m := takeMode(o, by, "")
		value = m.read
	}
	return ternary(t, func(a, b, c uint64) uint64 {
		if value(c) >= 0 {
			return a
		}
		return b
	}).from(t, t, by)
}

// Classify takes the class of a testp, which looks at its first operand only.
func Classify(o *Opcode, t Type) Test {
	t.Require(t.Format == f32 || t.Format == f64)
	class, smallestNormal := o.Need("finite", "infinite", "number", "notanumber", "normal", "subnormal"), t.Format.Value(1<<t.Format.fraction)
	holds := map[string]func(x float64) bool{
		"finite":     func(x float64) bool { return x <= math.MaxFloat64 },
		"infinite":   func(x float64) bool { return x > math.MaxFloat64 },
		"number":     func(x float64) bool { return x == x },
		"notanumber": math.IsNaN,
		"normal":     func(x float64) bool { return x == 0 || smallestNormal <= x && x <= math.MaxFloat64 },
		"subnormal":  func(x float64) bool { return 0 < x && x < smallestNormal },
	}[class]
	return func(a, _ *Vec) (lanes uint32) {
		for i := range a {
			lanes |= uint32(bit(holds(math.Abs(t.Format.Value(a[i]))))) << i
		}
		return lanes
	}
}
