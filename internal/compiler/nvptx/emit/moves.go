package emit

import (
	"strings"

	"github.com/gotile/gotile/internal/ptx"
)

// raiseMoves puts the moves that carry sums to a loop's next trip right after their mma.sync. Before Hopper, a guarded
// arrival at a barrier is a branch to ptxas, which then keeps the moves beyond it, and two sets of registers for the sums.
func raiseMoves(stmts []ptx.Stmt) []ptx.Stmt {
	after := -1                 // the last product, if no label or jump has come since
	var named map[ptx.Name]bool // by what stays after it
	isFree := func(o ptx.Operand) bool {
		name, ok := o.(ptx.Name)
		return ok && strings.HasPrefix(string(name), "%r") && !named[name]
	}
	for i, s := range stmts {
		switch in, ok := s.(*ptx.Instr); {
		case !ok || in.Op == "bra" || strings.Contains(in.Op, "wait") && !strings.HasPrefix(in.Op, "mbarrier"): // it may hand over registers that it does not name
			after = -1
		case strings.HasPrefix(in.Op, "mma.sync"):
			after, named = i+1, map[ptx.Name]bool{}
		case after < 0:
		case in.Op == "mov.b32" && in.Guard == nil && isFree(in.Args[0]) && isFree(in.Args[1]):
			copy(stmts[after+1:i+1], stmts[after:i])
			stmts[after] = in
			after++
		default:
			in.Rename(func(name ptx.Name) ptx.Name { named[name] = true; return name })
		}
	}
	return stmts
}
