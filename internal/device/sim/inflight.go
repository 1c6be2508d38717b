package sim

// operandState is what a warp has done with a register that some wgmma uses.
// A product owns its registers from its issue until a wait that covers it.
type operandState struct {
	product     uint32 // the last to use it
	pc          int32  // of that product
	accumulator int    // that product's N if it writes the register, else 0
	fences      uint32 // how many wgmma.fence the next product must come after
}

func (d *decoder) noteOperands(lists ...[]*value) {
	d.products[d.pc] = true
	for _, list := range lists {
		for _, v := range list {
			if v.operand == 0 && v.constant == nil && v != sink {
				d.operands++
				v.operand = int32(d.operands)
			}
		}
	}
}

// guardOperands makes every other instruction check the operands of products that it mentions.
func (d *decoder) guardOperands() {
	type use struct {
		*value
		write bool
	}
	uses := map[int32][]use{}
	for _, v := range d.registers {
		for _, m := range v.mentions {
			if v.operand != 0 && !d.products[m.pc] {
				uses[m.pc] = append(uses[m.pc], use{v, m.write})
			}
		}
		v.mentions = nil
	}
	for pc, list := range uses {
		d.code[pc].precede(func(w *warp, lanes uint32) {
			for _, u := range list {
				state := &w.operands[u.operand-1]
				if u.write || state.accumulator != 0 {
					w.checkAwaited(lanes, u.value)
					state.fences = w.productGroups.fences + 1
				}
			}
		})
	}
}

func (w *warp) checkAwaited(lanes uint32, v *value) {
	if state := &w.operands[v.operand-1]; state.product > w.productGroups.awaited {
		w.fail(lanes, MissingWait, "no wgmma.wait_group has ended the use of %s by\n\t%s", v.name, w.cta.launch.describe(state.pc))
	}
}

// claimOperands hands registers to a product. Only products of one shape may share accumulators in flight.
func (w *warp) claimOperands(p *asyncProduct, product uint32) {
	claim := func(registers []*value, accumulator int) {
		for _, v := range registers {
			if v.operand == 0 {
				continue
			}
			state := &w.operands[v.operand-1]
			if state.accumulator != accumulator {
				w.checkAwaited(allLanes, v)
			}
			if w.productGroups.fences < max(state.fences, 1) {
				w.fail(allLanes, MissingFence, "no wgmma.fence comes between this and the last access to %s", v.name)
			}
			state.product, state.pc, state.accumulator = product, w.pc, accumulator
		}
	}
	claim(p.acc.to, p.n)
	claim(p.fragment, 0)
}
