package ir

// IsArithmetic reports whether c computes one scalar from scalars and nothing else.
func (c Code) IsArithmetic() bool { return Add <= c && c <= Assume || c == Pack || c == Unpack }

// IsComparison reports whether c is Eq, Ne, Lt or Le.
func (c Code) IsComparison() bool { return Eq <= c && c <= Le }

// Terminates reports whether c ends a region.
func (c Code) Terminates() bool { return c == Exit || c == Continue || c == Abort }

// Commutes reports whether the two operands of c may change places.
func (c Code) Commutes() bool {
	switch c {
	case Add, Mul, Min, Max, And, Or, Xor, Eq, Ne:
		return true
	}
	return false
}

// Effect says what a pass may do with op. An Op with regions has the strongest
// effect of what it holds, which takes a walk; a jump out of it counts as Writes.
func (op *Op) Effect() Effect {
	if len(op.Regions) == 0 {
		return op.OwnEffect()
	}
	effect, inside := Pure, map[*Op]bool{}
	for o := range op.All() {
		if len(o.Regions) > 0 {
			inside[o] = true
		}
		if !inside[o.Target] {
			effect = max(effect, o.OwnEffect())
		}
		if effect == Writes {
			break
		}
	}
	return effect
}

// OwnEffect is the effect of op apart from what its regions hold.
func (op *Op) OwnEffect() Effect {
	switch op.Code {
	case Exit, Continue, Abort, Check, Print, Store, Atomic, Sync, SyncWarp, Ballot, Shuffle,
		TileStore, TileAdd, Scatter, ScatterAdd, Set, Scheduled:
		return Writes
	case Loop, Threads, Element, Shared, Local, Load, TileLoad, Gather, Bank, Get:
		return Reads
	case Arg, Extract:
		if !op.Args[len(op.Args)-1].IsConst() {
			return Reads // it stays below the Check of its index
		}
	case Asm:
		return op.Attr.(Assembly).Effect
	}
	return Pure
}
