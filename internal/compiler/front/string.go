package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"unicode/utf8"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// text is a string. All strings are constants.
type text string

const maxText = 1 << 16 // bytes in a string that kernel code computes

// stringOperator joins or orders two strings.
func (c *compiler) stringOperator(op token.Token, a, b text) value {
	if op != token.ADD {
		return c.Bool(constant.Compare(constant.MakeString(string(a)), op, constant.MakeString(string(b))))
	}
	if len(a)+len(b) > maxText {
		c.fail("the string is longer than the limit of %d bytes; print it in pieces", maxText)
	}
	return a + b
}

func (c *compiler) bytesOf(s text) []value {
	return mapped([]byte(s), func(b byte) value { return c.Const(ir.U8, uint64(b)) })
}

func (c *compiler) indexString(e *ast.IndexExpr) value {
	s, i := c.expr(e.X).(text), c.index(e.Index)
	c.moveTo(e.Lbrack)
	c.check(c.below(i, c.int(len(s))), diag.GoIndex, i, c.int(len(s)))
	if i.IsConst() {
		return c.Const(ir.U8, uint64(s[i.Int()]))
	}
	return c.pick(&aggregate{c.bytesOf(s)}, types.NewArray(types.Typ[types.Byte], int64(len(s))), path{{index: i}})
}

// stringToSlice returns a new slice of the bytes or runes of s.
func (c *compiler) stringToSlice(s text, elem types.Type) *slice {
	c.work(len(s))
	items := c.bytesOf(s)
	if kindOf(elem) == ir.I32 {
		items = mapped([]rune(s), func(r rune) value { return c.Int(ir.I32, int(r)) })
	}
	return c.sliceOf(items, elem, c.frame.at.Pos())
}

// toString converts x, which is an integer or a slice of bytes or runes, and comes from e.
func (c *compiler) toString(x value, from types.Type, e ast.Expr) text {
	items, ofBytes := []value{x}, false
	if s, ok := x.(*slice); ok {
		items, ofBytes = c.elements(s, from, e), kindOf(elemOf(from)) == ir.U8
	}
	var s []byte
	for _, item := range items {
		switch n := c.constant(c.Convert(ir.I64, scalarOf(item)), e, "what is converted to a string"); {
		case ofBytes:
			s = append(s, byte(n))
		case n == int(rune(n)):
			s = utf8.AppendRune(s, rune(n))
		default:
			s = utf8.AppendRune(s, utf8.RuneError)
		}
	}
	return text(s)
}

func (c *compiler) rangeOverString(s *ast.RangeStmt, name string, str text) {
	c.block(func(exit *label) {
		for i, r := range str {
			if c.Done() {
				return
			}
			c.bindRange(s, []value{c.int(i), c.Int(ir.I32, int(r))}, types.Typ[types.Int], types.Typ[types.Rune])
			c.loopBody(s.Body, name, exit)
		}
	})
}
