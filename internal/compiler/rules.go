package compiler

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/compiler/plan/verify"
	"github.com/gotile/gotile/internal/ir"
)

// rules are those of the scheduled level. Each holds once one pass has had its turn, and until another has.
var rules = []struct {
	from, until string
	check       func(plan.Kernel) error
}{
	{"warps", "lower", verify.Roles},
	{"specialize", "lower", verify.Channels},
	{"specialize", "pipeline", verify.Mirrors},
	{"registers", "lower", verify.Registers},
	{"layout", "lower", verify.Layouts},
	{"multiplier", "lower", verify.Multiplier},
	{"columns", "lower", verify.Columns},
	{"tokens", "lower", verify.Paths},
	{"shared", "lower", verify.SharedMemory},
}

// obeysRules returns the first rule that a kernel breaks, of those that hold after so many passes.
func obeysRules(k plan.Kernel, done int) error {
	if err := ir.Verify(k.Func); err != nil {
		return err
	}
	for _, rule := range rules {
		if indexOf(rule.from) < done && done <= indexOf(rule.until) {
			if err := rule.check(k); err != nil {
				return err
			}
		}
	}
	return nvptx.Verify(k.Func, k.Target)
}

// indexOf returns the first place of a pass in the table, or -1.
func indexOf(name string) int {
	return slices.IndexFunc(passes, func(p pass) bool { return p.name == name })
}
