package ir

// AccumulatorAttr describes a queue of sums in tensor memory. Each stage has a full barrier and an empty one.
type AccumulatorAttr struct {
	Sums   Type
	Stages int
	Column int // of the first stage
}

// Accumulators returns the Accumulator operations of a scheduled Func.
func (f *Func) Accumulators() []*Op { return f.declared(Accumulator) }

// AccumulatorOf returns the handle that an Issue, a Send or a Receive takes.
func AccumulatorOf(op *Op) *Value {
	if op.Code == Issue {
		return op.Args[len(op.Args)-1]
	}
	return op.Args[0]
}

// SumsOf returns the type of the sums in an Accumulator.
func SumsOf(handle *Value) Type { return Attr[AccumulatorAttr](handle.Def).Sums }

func fitsIssue(op *Op) bool {
	if !plain(op) || len(op.Results) > 0 || len(op.Args) < 4 || !AccumulatorOf(op).Is(Accumulator) || op.Args[2].Type != Scalar(Bool) ||
		!all(op.Args[:2], func(t Type) bool { return t.Rank() == 2 }) {
		return false
	}
	a, b, sums := op.Args[0].Type, op.Args[1].Type, SumsOf(AccumulatorOf(op))
	return a.Dim(0) == sums.Dim(0) && a.Dim(1) == b.Dim(0) && (b.Dim(1) == sums.Dim(1) || Pair*b.Dim(1) == sums.Dim(1))
}

func takesSums(op *Op) bool {
	return plain(op) && are(op.Args, Scalar(Handle), Scalar(Bool)) && op.Args[0].Is(Accumulator)
}

func fitsSend(op *Op) bool { return takesSums(op) && len(op.Results) == 0 }

func fitsReceive(op *Op) bool {
	return takesSums(op) && len(op.Results) == 1 && op.Result().Type.Unplaced() == SumsOf(op.Args[0])
}
