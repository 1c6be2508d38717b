package alu

import (
	"fmt"
	"slices"
	"strings"
)

// Refusal is the panic with which decoding gives up on an instruction.
type Refusal string

// Refuse gives up on the instruction.
func Refuse(format string, args ...any) { panic(Refusal(fmt.Sprintf(format, args...))) }

// Require refuses the instruction unless ok. Its arguments are allocated either way,
// so code that runs for each operand calls Refuse instead.
func Require(ok bool, format string, args ...any) {
	if !ok {
		Refuse(format, args...)
	}
}

// Opcode is an opcode being decoded. Each qualifier is taken once, so that one
// that nothing understood is left over.
type Opcode struct {
	Name string
	SM   int // what has been taken needs at least this: 90 for sm_90
	rest []string
}

// Split cuts "ld.global.u32" into its name and qualifiers.
func Split(text string) *Opcode {
	parts := strings.Split(text, ".")
	return &Opcode{Name: parts[0], rest: parts[1:]}
}

// TakeFunc takes the first qualifier that matches, and returns it or "".
func (o *Opcode) TakeFunc(matches func(string) bool) string {
	i := slices.IndexFunc(o.rest, matches)
	if i < 0 {
		return ""
	}
	q := o.rest[i]
	o.rest = slices.Delete(o.rest, i, i+1)
	return q
}

// Take takes the first qualifier that is among the choices, and returns it or "".
func (o *Opcode) Take(choices ...string) string {
	return o.TakeFunc(func(q string) bool { return slices.Contains(choices, q) })
}

// TakeFrom takes the first qualifier that is a key of table, and returns its value.
func TakeFrom[T any](o *Opcode, table map[string]T) (value T, ok bool) {
	o.TakeFunc(func(q string) bool {
		value, ok = table[q]
		return ok
	})
	return value, ok
}

// Has takes the qualifier if it is there.
func (o *Opcode) Has(qualifier string) bool { return o.Take(qualifier) != "" }

// Need is like Take, for a qualifier that must be there.
func (o *Opcode) Need(choices ...string) string {
	q := o.Take(choices...)
	if q == "" {
		Refuse("it needs .%s", strings.Join(choices, " or ."))
	}
	return q
}

// NeedsSM notes, if so, that the instruction needs a generation of cards or a later one.
func (o *Opcode) NeedsSM(sm int, so bool) {
	if so {
		o.SM = max(o.SM, sm)
	}
}

// NeedsHopper is NeedsSM for sm_90.
func (o *Opcode) NeedsHopper(so bool) { o.NeedsSM(90, so) }

// PeekType returns the first type among the qualifiers, or the zero Type.
func (o *Opcode) PeekType() Type {
	for _, q := range o.rest {
		if t, ok := Types[q]; ok {
			return t
		}
	}
	return Type{}
}

// Type takes the first type among the qualifiers.
func (o *Opcode) Type() Type {
	t, ok := TakeFrom(o, Types)
	Require(ok, "it needs a type that sim knows")
	return t
}

// Done refuses the qualifiers that are left.
func (o *Opcode) Done() {
	if len(o.rest) > 0 {
		Refuse("the qualifier .%s is unknown here", o.rest[0])
	}
}
