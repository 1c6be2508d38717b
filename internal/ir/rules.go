package ir

import (
	"slices"

	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/ptx"
)

// This file holds the rules of table.go for the types of operands, results and regions.

func typesOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

func elementsOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = Scalar(v.Kind())
	}
	return types
}

func kindsOf(kinds ...Kind) (types []Type) {
	for _, k := range kinds {
		types = append(types, Scalar(k))
	}
	return types
}

func are(values []*Value, types ...Type) bool {
	return slices.EqualFunc(values, types, func(v *Value, t Type) bool { return v.Type == t })
}

func all(values []*Value, holds func(Type) bool) bool {
	return !slices.ContainsFunc(values, func(v *Value) bool { return !holds(v.Type) })
}

// oneType reports whether values are one or more of one type.
func oneType(values []*Value) bool {
	return len(values) > 0 && all(values, func(t Type) bool { return t == values[0].Type })
}

// oneShape reports whether values are one or more tiles of one shape.
func oneShape(values []*Value) bool {
	return len(values) > 0 && all(values, func(t Type) bool { return t.Tile && t.shape == values[0].Type.shape })
}

// takes reports whether op has one region, with such parameters.
func takes(op *Op, params ...Type) bool {
	return len(op.Regions) == 1 && are(op.Regions[0].Params, params...)
}

func plain(op *Op) bool { return len(op.Regions) == 0 }

func scalars(args, results []Type) func(*Op) bool {
	return func(op *Op) bool { return plain(op) && are(op.Args, args...) && are(op.Results, results...) }
}

func startsWith(k Kind) func(*Op) bool {
	return func(op *Op) bool { return plain(op) && len(op.Args) > 0 && op.Args[0].Type == Scalar(k) }
}

// computes reports whether op makes one scalar from n scalars.
func computes(op *Op, n int) bool {
	return plain(op) && len(op.Args) == n && len(op.Results) == 1 && !op.Result().Type.Tile && all(op.Args, func(t Type) bool { return !t.Tile })
}

// oneOf is the rule of an operation that makes any scalar from a k.
func oneOf(k Kind) func(*Op) bool {
	return func(op *Op) bool { return computes(op, 1) && op.Args[0].Kind() == k }
}

func isNumber(k Kind) bool { return k.IsInt() || k.IsFloat() }
func hasBits(k Kind) bool  { return k.IsInt() || k == Bool }
func isWide(k Kind) bool   { return !k.IsNarrow() && !k.IsCode() }
func anyKind(Kind) bool    { return true }

// closed is the rule of an operation whose n operands and result are of one kind.
func closed(n int, allowed func(Kind) bool) func(*Op) bool {
	return func(op *Op) bool {
		return computes(op, n) && oneType(op.Args) && op.Result().Type == op.Args[0].Type && allowed(op.Args[0].Kind())
	}
}

func binary(allowed func(Kind) bool) func(*Op) bool { return closed(2, allowed) }

func comparison(allowed func(Kind) bool) func(*Op) bool {
	return func(op *Op) bool {
		return computes(op, 2) && oneType(op.Args) && op.Result().Kind() == Bool && allowed(op.Args[0].Kind())
	}
}

func fitsShift(op *Op) bool {
	return computes(op, 2) && op.Result().Type == op.Args[0].Type && op.Args[0].Kind().IsInt() && op.Args[1].Kind().IsInt() && !op.Args[1].Kind().IsSigned()
}

func fitsSelect(op *Op) bool {
	return computes(op, 3) && are(op.Args, Scalar(Bool), op.Result().Type, op.Result().Type)
}

func fitsConvert(op *Op) bool {
	if !computes(op, 1) {
		return false
	}
	from, to := op.Args[0].Kind(), op.Result().Kind()
	return from != Ptr && to != Ptr && to != Bool && (from != Bool || to.IsInt()) && !to.IsCode() && (!from.IsCode() || to == F32)
}

func fitsBitcast(op *Op) bool {
	return computes(op, 1) && op.Args[0].Kind().Width() == op.Result().Kind().Width() && op.Args[0].Kind() != Bool && op.Result().Kind() != Bool
}

func fitsPack(op *Op) bool {
	n := len(op.Args)
	return computes(op, n) && n > 1 && op.Result().Kind() == U32 && all(op.Args, func(t Type) bool { return t.Kind != Bool && n*t.Kind.Width() == 32 })
}

func fitsUnpack(op *Op) bool {
	return oneOf(U32)(op) && op.Result().Kind().Width() <= 16 && op.Result().Kind() != Bool
}

func fitsBlock(op *Op) bool { return len(op.Args) == 0 && takes(op) }
func fitsLoop(op *Op) bool {
	return len(op.Regions) == 1 && flowInto(op.Args, typesOf(op.Regions[0].Params))
}
func fitsExit(op *Op) bool { return flowInto(op.Args, op.Target.ExitTypes()) }

// flowInto reports whether values have such types. A tile that is not placed yet may yet be placed alike.
func flowInto(values []*Value, types []Type) bool {
	return slices.EqualFunc(values, types, func(v *Value, t Type) bool {
		return v.Type == t || v.Type.Unplaced() == t || v.Type == t.Unplaced()
	})
}

func fitsIf(op *Op) bool {
	return are(op.Args, Scalar(Bool)) && len(op.Regions) == 2 && len(op.Regions[0].Params)+len(op.Regions[1].Params) == 0
}

func fitsContinue(op *Op) bool { return flowInto(op.Args, typesOf(op.Target.Regions[0].Params)) }

func fitsCheck(op *Op) bool {
	return startsWith(Bool)(op) && all(op.Args[1:], func(t Type) bool { return t == Scalar(I64) })
}

func fitsLoad(op *Op) bool    { return are(op.Args, Scalar(Ptr)) && oneType(op.Results) }
func fitsStore(op *Op) bool   { return startsWith(Ptr)(op) && oneType(op.Args[1:]) }
func fitsThreads(op *Op) bool { return are(op.Args, Scalar(I64)) && takes(op, Scalar(I64)) }

func makesTile(operands int) func(*Op) bool {
	return func(op *Op) bool {
		return plain(op) && len(op.Args) == operands && len(op.Results) == 1 && op.Result().Type.Tile
	}
}

func fitsSplat(op *Op) bool { return makesTile(1)(op) && are(op.Args, Scalar(op.Result().Kind())) }

func fitsMap(op *Op) bool {
	return len(op.Args) > 0 && oneShape(slices.Concat(op.Args, op.Results)) && takes(op, elementsOf(op.Args)...)
}

func fitsAlong(op *Op) bool {
	elements, axis := elementsOf(op.Args), Attr[Along](op).Axis
	if !oneShape(op.Args) || !oneShape(op.Results) || axis < 0 || axis >= op.Args[0].Type.Rank() {
		return false
	}
	shape := op.Args[0].Type.Shape()
	if op.Code == Reduce {
		shape[axis] = 1
	}
	return slices.Equal(op.Result().Type.Shape(), shape) && slices.Equal(elementsOf(op.Results), elements) && takes(op, slices.Concat(elements, elements)...)
}

// keepsKind reports whether op makes a tile from another of its kind.
func keepsKind(op *Op) bool {
	return makesTile(1)(op) && op.Args[0].Type.Tile && op.Args[0].Kind() == op.Result().Kind()
}

func keepsElements(op *Op) bool {
	return keepsKind(op) && op.Args[0].Type.Len() == op.Result().Type.Len()
}

func fitsBroadcast(op *Op) bool {
	return keepsKind(op) && slices.EqualFunc(op.Args[0].Type.Shape(), op.Result().Type.Shape(), func(from, to int) bool { return from == 1 || from == to })
}

func fitsRepack(op *Op) bool {
	if !makesTile(len(op.Args))(op) {
		return false
	}
	lacking := op.Result().Type.Len()
	for _, v := range op.Args {
		lacking -= v.Type.Len()
	}
	return lacking <= 0 && all(op.Args, func(t Type) bool { return t.Tile && t.Kind == op.Result().Kind() })
}

func fitsExtend(op *Op) bool {
	return keepsKind(op) && slices.EqualFunc(op.Args[0].Type.Shape(), op.Result().Type.Shape(), func(from, to int) bool { return from <= to && to <= linear.Ceil(from) })
}

func fitsItem(op *Op) bool {
	return len(op.Args) == 1 && op.Args[0].Type.Tile && op.Args[0].Type.Len() == 1 && are(op.Results, Scalar(op.Args[0].Kind()))
}

func fitsMMA(op *Op) bool {
	if !makesTile(3)(op) && !makesTile(5)(op) || !all(op.Args, func(t Type) bool { return t.Rank() == 2 }) {
		return false
	}
	a, b, sums := op.Args[0].Type, op.Args[1].Type, op.Args[2].Type
	return a.Dim(0) == sums.Dim(0) && a.Dim(1) == b.Dim(0) && b.Dim(1) == sums.Dim(1) && op.Result().Type.Unplaced() == sums.Unplaced()
}

func fitsAccess(op *Op) bool {
	if !plain(op) || len(op.Args) < 2 || len(op.Results) > 1 || !op.Accessed().Tile {
		return false
	}
	n := 3 * op.Accessed().Rank()
	if array := Attr[AccessAttr](op).Array; array != nil {
		n += 1 + 2*array.Rank
	}
	return op.Args[1].Type == Scalar(Ptr) && are(op.Args[2:], slices.Repeat(kindsOf(I64), n)...)
}

func fitsIndexed(op *Op) bool {
	n := gatherOperands
	if a := Attr[IndexedAttr](op); a.Array != nil {
		n += 1 + 2*a.Array.Rank + 2*len(a.Axes)
	}
	return plain(op) && len(op.Args) == n && op.Args[1].Type == Scalar(Ptr) && oneShape(op.Args[2:4]) && op.Args[2].Kind() == I64 && op.Args[3].Kind() == Bool
}

func isTile(t Type) bool { return t.Tile }

func fitsArrive(op *Op) bool {
	return plain(op) && all(op.Args, isTile) && are(op.Results, Scalar(Bool))
}
func fitsFetch(op *Op) bool { return plain(op) && are(op.Args, Scalar(I64)) && all(op.Results, isTile) }

// fitsAsm checks that each slot stands for a value, and that those of guards and addresses can be such.
func fitsAsm(op *Op) bool {
	asm, values, ok := Attr[Assembly](op), slices.Concat(op.Results, op.Args), plain(op)
	if asm.Code == nil {
		return false
	}
	for in := range asm.Code.Instrs {
		(&ptx.Instr{Guard: in.Guard, Args: in.Args}).Rename(func(name ptx.Name) ptx.Name {
			if slot, isSlot := name.Slot(); isSlot {
				ok = ok && slot < len(values) && (in.Guard != name || values[slot].Kind() == Bool)
			}
			return name
		})
	}
	for slot := range asm.Addresses {
		ok = ok && (asm.User || values[slot].Kind().IsInt() && values[slot].Kind().Width() >= 32)
	}
	return ok
}

func fitsGet(op *Op) bool { return closed(1, anyKind)(op) && op.Args[0].Is(Bank) }
func fitsSet(op *Op) bool { return len(op.Args) == 2 && op.Args[0].Is(Bank) && oneType(op.Args) }

func fitsRole(op *Op) bool {
	return fitsBlock(op) && op.Owner() == nil && len(op.Regions[0].Ops) == 2 && BlocksOf(op).Code == Blocks
}

func takesChannel(op *Op) bool { return len(op.Args) == 1 && op.Args[0].Is(Channel) }
func fitsProduce(op *Op) bool  { return takesChannel(op) && takes(op) && len(op.Results) == 0 }

func fitsConsume(op *Op) bool {
	return takesChannel(op) && are(op.Results, slices.Concat(kindsOf(Stage), ChannelOf(op).Tiles)...)
}

func isShared(t Type) bool { return t.Storage == InShared }

// areMoved reports whether two lists are the same tiles, wherever they lie.
func areMoved(from, to []*Value) bool {
	return slices.EqualFunc(from, to, func(x, y *Value) bool { return x.Type.Unplaced() == y.Type.Unplaced() })
}

func fitsStash(op *Op) bool {
	n := len(op.Results)
	return len(op.Args) >= n && areMoved(op.Args[:n], op.Results) && all(op.Results, isShared) && (len(op.Args) == n || op.Args[n].Is(Buffer))
}

func fitsSharedView(op *Op) bool {
	return keepsElements(op) && isShared(op.Args[0].Type) && isShared(op.Result().Type)
}
func fitsRelayout(op *Op) bool {
	return makesTile(1)(op) && areMoved(op.Args, op.Results) && op.Result().Type.Storage == InRegisters
}

func fitsPrime(op *Op) bool {
	if len(op.Args) != 1 || len(op.Results) != 1 {
		return false
	}
	from, to := op.Args[0].Type, op.Result().Type
	return from == Scalar(Handle) && to == Scalar(Stage) || to.Storage == InFlight && from == to.Landed()
}

func fitsWait(op *Op) bool {
	return makesTile(1)(op) && op.Args[0].Type.Storage == InFlight && op.Args[0].Type.Landed() == op.Result().Type
}
