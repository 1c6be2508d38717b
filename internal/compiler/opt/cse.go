package opt

import (
	"encoding/binary"
	"fmt"

	"github.com/gotile/gotile/internal/ir"
)

// CSE drops each Op that repeats one that dominates it. It folds nothing.
func CSE(f *ir.Func) (changed bool) {
	with, available := substitution{}, map[expression]*ir.Op{}
	var walk func(r *ir.Region)
	walk = func(r *ir.Region) {
		var added []expression
		kept := r.Ops[:0]
		for _, op := range r.Ops {
			with.apply(op)
			if mergeable(op) {
				key := expressionOf(op)
				if earlier := available[key]; earlier != nil {
					with.set(op.Results, earlier.Results)
					changed = true
					continue
				}
				available[key], added = op, append(added, key)
			}
			kept = append(kept, op)
			for _, inner := range op.Regions {
				walk(inner)
			}
		}
		r.Ops = kept
		for _, key := range added {
			delete(available, key)
		}
	}
	walk(f.Body)
	return changed
}

func mergeable(op *ir.Op) bool {
	switch op.Code {
	case ir.Check, ir.Arg, ir.Element, ir.Extract:
		return true
	case ir.MMA: // the scheduler wants each product where it was written
		return false
	}
	return len(op.Regions) == 0 && len(op.Results) > 0 && op.OwnEffect() == ir.Pure
}

// expression is equal for Ops that give the same results.
type expression struct {
	code   ir.Code
	result ir.Type
	attr   any
	args   [3]int
	rest   string
}

func expressionOf(op *ir.Op) expression {
	if op.Code == ir.Check {
		return expression{code: ir.Check, args: [3]int{op.Args[0].ID}}
	}
	e := expression{code: op.Code, result: op.Result().Type, attr: op.Attr}
	if axes, ok := op.Attr.([]int); ok {
		e.attr = fmt.Sprint(axes)
	}
	var rest []byte
	for _, v := range op.Results[1:] {
		rest = append(rest, 0, byte(v.Kind()))
	}
	for i, v := range op.Args {
		if i < len(e.args) {
			e.args[i] = v.ID + 1
		} else {
			rest = binary.AppendUvarint(rest, uint64(v.ID+1))
		}
	}
	if op.Code.Commutes() && e.args[0] > e.args[1] {
		e.args[0], e.args[1] = e.args[1], e.args[0]
	}
	e.rest = string(rest)
	return e
}
