package opt

import (
	"regexp"
	"strconv"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

var addressOperand = regexp.MustCompile(`\[\s*\$(\d+)`)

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
			places[asm.Text] = nil
			for _, match := range addressOperand.FindAllStringSubmatch(asm.Text, -1) {
				n, _ := strconv.Atoi(match[1])
				places[asm.Text] = append(places[asm.Text], n)
			}
		}
		for _, n := range places[asm.Text] {
			if i := n - len(op.Results); i >= 0 && op.Args[i].Kind().IsInt() {
				v := op.Args[i]
				if base, offset := (splitter{b, known}).split(v, splitDepth); offset != 0 && !(v.Is(ir.Add) && v.Def.Args[0] == base) {
					op.Args[i], changed = b.Add(base, b.Const(v.Kind(), uint64(offset))), true
				}
			}
		}
		return nil, false
	})
	return changed
}
