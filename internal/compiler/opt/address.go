package opt

import (
	"regexp"
	"strconv"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

var addressOperand = regexp.MustCompile(`\[\s*\$(\d+)`)

// addressOperands returns the n of each [$n in the text of an Asm.
func addressOperands(text string) (numbers []int) {
	for _, match := range addressOperand.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		numbers = append(numbers, n)
	}
	return numbers
}

// Addresses rewrites each address of an Asm as a base plus a constant. A thread's
// elements then share a few bases, and the constants fit in the instructions.
func Addresses(f *ir.Func) (changed bool) {
	known := facts.Of(f)
	places := map[string][]int{}
	f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		asm, ok := op.Attr.(ir.Assembly)
		if !ok {
			return nil, false
		}
		if _, ok := places[asm.Text]; !ok {
			places[asm.Text] = addressOperands(asm.Text)
		}
		for _, n := range places[asm.Text] {
			i := n - len(op.Results)
			if i < 0 || !op.Args[i].Kind().IsInt() {
				continue
			}
			v := op.Args[i]
			base, offset := splitter{b, known}.split(v, splitDepth)
			if isSplit := v.Is(ir.Add) && v.Def.Args[0] == base; offset != 0 && !isSplit {
				op.Args[i], changed = b.Add(base, b.Const(v.Kind(), uint64(offset))), true
			}
		}
		return nil, false
	})
	return changed
}
