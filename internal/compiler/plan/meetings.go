package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Meets reports whether the threads of a Threads wait for each other.
func Meets(threads *ir.Op) bool {
	for op := range threads.All() {
		if op.Code.Meets() {
			return true
		}
	}
	return false
}

// Plenary returns the meetings of a Threads that every thread is sure to attend:
// those before the first place where a thread may leave the body, or meet apart from the others.
func Plenary(threads *ir.Op, known func() *facts.Facts) map[*ir.Op]bool {
	plenary, divergent := map[*ir.Op]bool{}, Divergent(threads)
	if threads.Args[0].Int()%linear.Lanes != 0 {
		return plenary
	}
	breaksUp := func(op *ir.Op) bool {
		if op.Code == ir.Shuffle {
			if lane := known().Operand(op, 0); lane.Lo < 0 || lane.Hi >= linear.Lanes {
				return true
			}
		}
		return op.Code == ir.Check || op.Code == ir.Abort || op.Target == threads || op.Code.Meets() && divergent[op]
	}
	for _, statement := range threads.Regions[0].Ops {
		ops := slices.Collect(statement.All())
		if slices.ContainsFunc(ops, breaksUp) {
			break
		}
		for _, op := range ops {
			plenary[op] = op.Code.Meets()
		}
	}
	return plenary
}

// Divergent returns the Ops in the body of a Threads that some running threads
// may reach while others are elsewhere. Threads that leave the body do not count.
func Divergent(threads *ir.Op) map[*ir.Op]bool {
	body := threads.Regions[0]
	varies := map[*ir.Value]bool{body.Params[0]: true}
	parts := map[*ir.Op]bool{} // control flow in which threads part ways
	divergent := map[*ir.Op]bool{}
	for size := -1; size != len(varies)+len(parts)+len(divergent); {
		size = len(varies) + len(parts) + len(divergent)
		vary := func(values []*ir.Value) {
			for _, v := range values {
				varies[v] = true
			}
		}
		for op := range body.All() {
			if owner := op.Owner(); parts[owner] || divergent[owner] {
				divergent[op] = true
			}
			for from, to := range op.Flows {
				if varies[from] || divergent[op] {
					varies[to] = true
				}
			}
			operandVaries := slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return varies[v] })
			switch {
			case op.Code == ir.If && operandVaries:
				parts[op] = true
			case op.Target != nil && op.Target != threads && divergent[op]:
				parts[op.Target] = true
			case len(op.Regions) == 0 && (operandVaries || op.OwnEffect() != ir.Pure && op.Code != ir.Element || op.Code == ir.Asm):
				vary(op.Results)
			}
		}
	}
	return divergent
}
