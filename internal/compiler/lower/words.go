package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/ir"
)

// vectorOf spells n operands from $first on as a vector.
func vectorOf(first, n int) string {
	return "{" + strings.Join(each(n, func(i int) string { return fmt.Sprint("$", first+i) }), ", ") + "}"
}

// operandOf spells the data of an ld or st.
func operandOf(first, n int) string {
	if n == 1 {
		return fmt.Sprint("$", first)
	}
	return vectorOf(first, n)
}

// memoryType is the suffix with which ld and st move n values of kind k.
func memoryType(k ir.Kind, n int) string {
	suffix := fmt.Sprint(".b", 8*k.Size())
	if k == ir.I8 {
		suffix = ".s8"
	} else if k.Size() == 1 {
		suffix = ".u8"
	}
	if n > 1 {
		return fmt.Sprint(".v", n, suffix)
	}
	return suffix
}

// stored is the kind that stands for k in memory.
func stored(k ir.Kind) ir.Kind {
	if k == ir.Bool {
		return ir.U8
	}
	return k
}

// wordsOf returns the kind and number of the registers that move n elements of kind k.
func wordsOf(k ir.Kind, n int) (ir.Kind, int) {
	if k.Size() < 4 && n*k.Size() >= 4 {
		return ir.U32, n * k.Size() / 4
	}
	return stored(k), n
}

// pack puts elements in the registers that wordsOf says.
func (l *lowerer) pack(elements values) values {
	k := elements[0].Kind()
	if k == ir.Bool {
		elements = each(len(elements), func(i int) *ir.Value { return l.Convert(ir.U8, elements[i]) })
	}
	_, n := wordsOf(k, len(elements))
	if n == len(elements) {
		return elements
	}
	return each(n, func(i int) *ir.Value {
		return l.Value(ir.Pack, nil, ir.Scalar(ir.U32), slices.Clone(elements[i*4/k.Size():(i+1)*4/k.Size()])...)
	})
}

// unpack undoes pack.
func (l *lowerer) unpack(k ir.Kind, words values) values {
	per := words[0].Kind().Size() / k.Size()
	return each(per*len(words), func(i int) *ir.Value {
		x := words[i/per]
		if per > 1 {
			x = l.Value(ir.Unpack, i%per, ir.Scalar(stored(k)), x)
		}
		if k == ir.Bool {
			return l.Not(l.is(x, 0))
		}
		return x
	})
}

// ld loads n elements of kind k, packed, where cond holds. Elsewhere they are pad.
func (l *lowerer) ld(opcode string, k ir.Kind, n int, address, cond, pad *ir.Value) values {
	word, words := wordsOf(k, n)
	text := fmt.Sprintf("%s%s %s, [$%d];", opcode, memoryType(word, words), operandOf(0, words), words)
	args := values{address}
	if !cond.IsInt(1) {
		text = fmt.Sprintf("@$%d %s", words+1, text)
		for i := range words {
			text = fmt.Sprintf("mov.b%d $%d, $%d; %s", max(16, 8*word.Size()), i, words+2, text)
		}
		args = append(args, cond, l.pack(slices.Repeat(values{pad}, n))[0])
	}
	return l.asm(ir.Reads, text, slices.Repeat([]ir.Kind{word}, words), args...)
}

// ldScalar loads one value.
func (l *lowerer) ldScalar(opcode string, k ir.Kind, address *ir.Value) *ir.Value {
	return l.unpack(k, l.ld(opcode, k, 1, address, l.Bool(true), nil))[0]
}

// ldOr loads one value where cond holds, and elsewhere gives pad.
func (l *lowerer) ldOr(opcode string, address, cond, pad *ir.Value) *ir.Value {
	return l.unpack(pad.Kind(), l.ld(opcode, pad.Kind(), 1, address, cond, pad))[0]
}

// isZero reports whether no bit of x is set.
func (l *lowerer) isZero(x *ir.Value) *ir.Value {
	return l.is(l.Bitcast(ir.Unsigned(x.Kind().Size()), x), 0)
}

// st stores elements where cond holds.
func (l *lowerer) st(opcode string, address, cond *ir.Value, elements ...*ir.Value) {
	words := l.pack(elements)
	text := fmt.Sprintf("%s%s [$0], %s;", opcode, memoryType(words[0].Kind(), len(words)), operandOf(1, len(words)))
	l.when(cond, func() { l.do(text, append(values{address}, words...)...) })
}

// shuffle gives x as another lane holds it: mode is "bfly" or "idx".
func (l *lowerer) shuffle(mode string, x, lane, members *ir.Value) *ir.Value {
	effect := ir.Reads
	if !members.IsConst() {
		effect = ir.Writes // the members may be at another copy of this call
	}
	move := func(word *ir.Value) *ir.Value {
		return l.eval(effect, word.Kind(), "shfl.sync."+mode+".b32 $0, $1, $2, 31, $3;", word, lane, members)
	}
	switch k := x.Kind(); {
	case k == ir.Bool:
		return l.is(move(l.Convert(ir.U32, x)), 1)
	case k.Size() == 4:
		return move(x)
	case k.Size() == 8:
		bits := l.Bitcast(ir.U64, x)
		half := func(shift int) *ir.Value {
			return l.Shl(l.Convert(ir.U64, move(l.Convert(ir.U32, l.Shr(bits, shift)))), shift)
		}
		return l.Bitcast(k, l.Or(half(0), half(32)))
	default:
		bits := ir.Unsigned(k.Size())
		return l.Bitcast(k, l.Convert(bits, move(l.Convert(ir.U32, l.Bitcast(bits, x)))))
	}
}
