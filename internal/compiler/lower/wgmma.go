package lower

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// banks puts sums in the registers that wgmma works on in place, a bank for each instruction.
func (l *lowerer) banks(p *schedule.Product, sums values) (banks values) {
	for part := range slices.Chunk(sums, p.Width/2) {
		banks = append(banks, l.bank(part...))
	}
	return banks
}

// productOf returns the product that adds to a parameter in flight.
func (l *lowerer) productOf(sums *ir.Value) *schedule.Product {
	users := l.users[sums]
	return l.plan.Products[users[slices.IndexFunc(users, func(op *ir.Op) bool { return op.Code == ir.MMA })]]
}

// warpgroupProduct starts a product, and returns the banks that it runs in. acc
// is the registers of the sums, or the banks of a product that is still running.
func (l *lowerer) warpgroupProduct(p *schedule.Product, a, b factor, acc values) values {
	banks, perBank := acc, p.Width/2
	fresh := !slices.ContainsFunc(acc, func(x *ir.Value) bool { return !x.IsInt(0) })
	if fresh {
		banks = each(len(acc)/perBank, func(int) *ir.Value { return l.Op(ir.Bank, perBank, nil, acc[0].Type).Result() })
	} else if !acc[0].Is(ir.Bank) {
		banks = l.banks(p, acc)
	}
	sum, factors := tensorTypes(a, b)
	modifiers := ", 1, 1" // the signs of the factors, then whether they are transposed
	switch {
	case a.kind.IsInt():
		modifiers = ""
	case a.kind.Size() == 2 && a.Place == schedule.InRegisters:
		modifiers += fmt.Sprintf(", %d", b.Slabs.Inner)
	case a.kind.Size() == 2:
		modifiers += fmt.Sprintf(", %d, %d", 1-a.Slabs.Inner, b.Slabs.Inner)
	}

	// It is all one Asm: from the fence on, nothing may write an operand, not even with a constant.
	text, operands := "wgmma.fence.sync.aligned;", slices.Clone(banks)
	describeA, describeB := l.descriptors(p, a), l.descriptors(p, b)
	for k := 0; k < a.k.Size(); k += p.Depth {
		for i := range banks {
			first := p.Sums.Register.Apply(uint32(i * perBank))
			var x values
			if at := a.ofSum.Apply(first) | a.k.Apply(uint32(k)); a.Place == schedule.InRegisters {
				x = l.pack(fragment{a.Layout, a.registers}.along(instructionRun(a, eighthRow(a.Slabs.Shape)), at))
			} else {
				x = values{describeA(at)}
			}
			y, adds := describeB(b.ofSum.Apply(first)|b.k.Apply(uint32(k))), 1
			if fresh && k == 0 {
				adds = 0
			}
			text += fmt.Sprintf(" wgmma.mma_async.sync.aligned.m64n%dk%d%s%s $%d, %s, $%d, %d%s;",
				p.Width, p.Depth, sum, factors, i, operandOf(len(operands)+1, len(x)), len(operands), adds, modifiers)
			operands = append(append(operands, y), x...)
		}
	}
	l.do(text+" wgmma.commit_group.sync.aligned;", operands...)
	return banks
}

// descriptors returns a function that tells wgmma of the part of a factor that starts at an index.
func (l *lowerer) descriptors(p *schedule.Product, f factor) func(first uint32) *ir.Value {
	if f.Place == schedule.InRegisters {
		return nil
	}
	plain, width := f.Slabs.Plain(), f.Slabs.Width()
	// A warpgroup's four warps share one descriptor.
	group := slices.Concat(linear.Map{0, 0}, p.Sums.Warp[2:]).Then(f.ofSum).Then(plain)
	leading := 16
	if f.k.Mask() != f.Slabs.Shape.Axis(f.Slabs.Inner).Mask() {
		leading = f.Slabs.Rows() * width // from slab to slab
	}
	start := l.Shr(l.masked(l.Add(f.base, l.apply(group, l.warp)), 1<<18-1), 4)
	high := l.u32(8*width>>4 | map[int]int{128: 1, 64: 2, 32: 3}[width]<<30)
	return func(first uint32) *ir.Value {
		return l.eval(ir.Pure, ir.U64, "mov.b64 $0, {$1, $2};", l.plus(start, int(plain.Apply(first))>>4+leading>>4<<16), high)
	}
}

func (l *lowerer) takeTurn() { l.turn("sync", 0) }
func (l *lowerer) passTurn() { l.turn("arrive", 1) }

// turn syncs on, or arrives at, the barrier of this warpgroup or of one after it.
func (l *lowerer) turn(verb string, after int) {
	group := l.masked(l.plus(l.Shr(l.warp, 2), after), l.plan.Warps/4-1)
	l.do(fmt.Sprintf("bar.%s $0, %d;", verb, 8*linear.Lanes), l.plus(group, turnBarriers))
}

// waitForProducts waits, and reads the sums of the products that are then done.
func (l *lowerer) waitForProducts(op *ir.Op, pending int) {
	l.do(fmt.Sprintf("wgmma.wait_group.sync.aligned %d;", pending))
	for i, v := range op.Args {
		var sums values
		for _, bank := range l.get(v) {
			sums = append(sums, each(bank.Def.Attr.(int), func(r int) *ir.Value { return l.read(bank, r) })...)
		}
		l.values[op.Results[i]] = sums
	}
}
