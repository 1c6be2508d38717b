package nvptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// needs lists the parts of opcodes that not every target has. A row applies to an opcode that has all of its parts.
var needs = []struct {
	parts   []string
	feature target.Feature
}{
	{[]string{"bulk"}, target.TMA},
	{[]string{"tensormap"}, target.TMA},
	{[]string{"proxy"}, target.TMA},
	{[]string{"expect_tx"}, target.TMA},
	{[]string{"mbarrier_init"}, target.TMA},
	{[]string{"barrier", "cluster"}, target.Clusters},
	{[]string{"shared::cluster"}, target.Clusters},
	{[]string{"setmaxnreg"}, target.RegisterHandover},
	{[]string{"griddepcontrol"}, target.DependentLaunch},
	{[]string{"try_wait"}, target.SuspendingWait},
	{[]string{"elect"}, target.Elect},
	{[]string{"stmatrix"}, target.StoreMatrix},
	{[]string{"cvt", "e4m3x2"}, target.ByteConversions},
	{[]string{"cvt", "e5m2x2"}, target.ByteConversions},
	{[]string{"cvt", "tf32"}, target.RoundingToTF32},
	{[]string{"noftz", "bf16"}, target.WideAtomics},
	{[]string{"red", "v2"}, target.WideAtomics},
	{[]string{"red", "v4"}, target.WideAtomics},
	{[]string{"red", "v8"}, target.WideAtomics},
}

// Verify returns the first instruction of the compiler's own that t lacks.
func Verify(f *ir.Func, t *target.Target) error {
	checked := map[string]bool{}
	for op := range f.Body.All() {
		asm, ok := op.Attr.(ir.Assembly)
		if !ok || asm.User {
			continue
		}
		for in := range asm.Code.Instrs {
			if !checked[in.Op] && !has(t, strings.Split(in.Op, ".")) {
				return fmt.Errorf("%v: %s has no %s", op.Pos, t.Name, in.Op)
			}
			checked[in.Op] = true
		}
	}
	return nil
}

func has(t *target.Target, opcode []string) bool {
	for _, row := range needs {
		if !t.Has(row.feature) && !slices.ContainsFunc(row.parts, func(part string) bool { return !slices.Contains(opcode, part) }) {
			return false
		}
	}
	if opcode[0] == "tcgen05" {
		return t.TensorColumns > 0
	}
	unit, multiplies := map[string]ir.Unit{"mma": ir.Warpwise, "wgmma": ir.Warpgroupwise}[opcode[0]]
	return !multiplies || slices.ContainsFunc(t.Products, func(p target.Product) bool {
		takes := func(k ir.Kind) bool {
			return slices.Contains(opcode, elementName(k)) && slices.Contains(opcode, "block_scale") == (p.Scales != ir.Invalid)
		}
		isShaped := func(part string) bool { return strings.HasPrefix(part, fmt.Sprintf("m%dn", p.M)) }
		return p.Unit == unit && (opcode[1] != "mma_async" && unit == ir.Warpgroupwise || slices.ContainsFunc(p.Factors, takes) && slices.ContainsFunc(opcode, isShaped))
	})
}
