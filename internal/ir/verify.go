package ir

import (
	"fmt"
	"slices"
)

// Verify returns the first way in which f breaks the rules of this package.
func Verify(f *Func) error {
	v := verifier{f, make([]*Value, f.NumValues()), map[*Op]bool{}}
	return v.region(f.Body, nil, nil)
}

type verifier struct {
	f       *Func
	visible []*Value // by ID
	open    map[*Op]bool
}

func (v *verifier) region(r *Region, owner, scope *Op) error {
	if r.Owner != owner || len(r.Ops) == 0 {
		return fmt.Errorf("a region of %v is empty or has the wrong owner", owner)
	}
	for i, p := range r.Params {
		if p.Region != r || p.Index != i || !v.define(p) {
			return fmt.Errorf("%v: parameter %v is misplaced", owner, p)
		}
	}
	for i, op := range r.Ops {
		problem := v.op(op, scope)
		switch {
		case op.Parent != r:
			problem = "it has the wrong parent"
		case op.Code.Terminates() != (i == len(r.Ops)-1):
			problem = "a region ends with its one terminator"
		}
		if problem != "" {
			return fmt.Errorf("%v: %v: %s", op.Pos, op, problem)
		}
		for _, inner := range op.Regions {
			within := scope
			if op.IsScope() {
				within = op
			}
			v.open[op] = true
			if err := v.region(inner, op, within); err != nil {
				return err
			}
			delete(v.open, op)
		}
		for j, result := range op.Results {
			if result.Def != op || result.Index != j || !v.define(result) {
				return fmt.Errorf("%v: %v: result %v is misplaced", op.Pos, op, result)
			}
		}
	}
	v.hide(r.Params)
	for _, op := range r.Ops {
		v.hide(op.Results)
	}
	return nil
}

func (v *verifier) define(x *Value) bool {
	if x.ID >= len(v.visible) || v.visible[x.ID] != nil {
		return false
	}
	v.visible[x.ID] = x
	return true
}

func (v *verifier) hide(values []*Value) {
	for _, x := range values {
		v.visible[x.ID] = nil
	}
}

// op returns what is wrong with op, if anything.
func (v *verifier) op(op, scope *Op) string {
	for _, x := range op.Args {
		switch {
		case x == nil:
			return "an operand is missing"
		case x.IsConst() && v.f.constants[constant{x.Kind(), x.Bits}] != x:
			return fmt.Sprintf("%v is a constant of another Func", x)
		case !x.IsConst() && (x.ID >= len(v.visible) || v.visible[x.ID] != x):
			return fmt.Sprintf("%v is not visible here", x)
		case x.Is(Bank) && op.Code != Get && op.Code != Set && op.Code != Asm:
			return "only Get, Set and Asm take a bank"
		}
	}
	if op.Code == Exit || op.Code == Continue {
		switch t := op.Target; {
		case t != nil && !v.open[t], op.Code == Continue && (t == nil || t.Code != Loop):
			return "its target is not a fitting Op around it"
		case t != scope && (t == nil || t.IsScope() || t.Scope() != scope):
			return "it crosses a scope"
		}
	}
	if !wellTyped(op) {
		return fmt.Sprintf("its operands %v, results or regions do not fit", typesOf(op.Args))
	}
	return ""
}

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

// allEqual reports whether types is one type, one or more times.
func allEqual(types []Type) bool { return len(slices.Compact(slices.Clone(types))) == 1 }

func wellTyped(op *Op) bool {
	args, results := typesOf(op.Args), typesOf(op.Results)
	are := func(types []Type, want ...Type) bool { return slices.Equal(types, want) }
	takes := func(params ...Type) bool {
		return len(op.Regions) == 1 && are(typesOf(op.Regions[0].Params), params...)
	}
	oneShape := func(types []Type) bool {
		return len(types) > 0 && !slices.ContainsFunc(types, func(t Type) bool { return !t.Tile || t != types[0].With(t.Kind) })
	}
	if op.Code.IsArithmetic() {
		return len(results) == 1 && len(args) > 0 && !results[0].Tile && !args[0].Tile && arithmeticFits(op.Code, results[0], args)
	}
	switch op.Code {
	case Block:
		return len(args) == 0 && takes()
	case If:
		return are(args, Scalar(Bool)) && len(op.Regions) == 2 && len(op.Regions[0].Params)+len(op.Regions[1].Params) == 0
	case Loop:
		return takes(args...)
	case Exit:
		return are(args, op.Target.ExitTypes()...)
	case Continue:
		return are(args, typesOf(op.Target.Regions[0].Params)...)
	case Check:
		return len(args) > 0 && args[0] == Scalar(Bool) && !slices.ContainsFunc(args[1:], func(t Type) bool { return t != Scalar(I64) })
	case Offset:
		return are(args, Scalar(Ptr), Scalar(I64)) && are(results, Scalar(Ptr))
	case Load:
		return are(args, Scalar(Ptr)) && allEqual(results)
	case Store:
		return len(args) > 0 && args[0] == Scalar(Ptr) && allEqual(args[1:])
	case Element, Atomic:
		return len(args) > 0 && args[0] == Scalar(Ptr)
	case Threads:
		return are(args, Scalar(I64)) && takes(Scalar(I64))
	case Splat:
		return oneShape(results) && are(args, Scalar(results[0].Kind))
	case Map:
		return len(args) > 0 && oneShape(slices.Concat(args, results)) && takes(elementsOf(op.Args)...)
	case Reduce, Scan, Sort:
		elements := elementsOf(op.Args)
		return oneShape(args) && are(elementsOf(op.Results), elements...) && takes(slices.Concat(elements, elements)...)
	case Reshape, Permute:
		return len(args) == 1 && oneShape(results) && args[0].Kind == results[0].Kind && args[0].Len() == results[0].Len()
	case Broadcast:
		return len(args) == 1 && oneShape(results) && args[0].Kind == results[0].Kind && args[0].Rank() == results[0].Rank()
	case MMA:
		return len(args) == 3 && are(results, args[2])
	case Get:
		return len(args) == 1 && op.Args[0].Is(Bank) && are(results, args[0])
	case Set:
		return len(args) == 2 && op.Args[0].Is(Bank) && args[0] == args[1]
	}
	return len(op.Regions) == 0 || op.Code == Scheduled
}

func arithmeticFits(code Code, result Type, args []Type) bool {
	x := args[0]
	k := x.Kind
	all := func(n int) bool { return len(args) == n && allEqual(args) }
	switch code {
	case Add, Sub, Mul, Div, Min, Max:
		return all(2) && result == x && (k.IsInt() || k.IsFloat())
	case Rem:
		return all(2) && result == x && k.IsInt()
	case And, Or, Xor:
		return all(2) && result == x && (k.IsInt() || k == Bool)
	case Not:
		return all(1) && result == x && (k.IsInt() || k == Bool)
	case Neg:
		return all(1) && result == x && (k.IsInt() || k.IsFloat())
	case Shl, Shr:
		return len(args) == 2 && result == x && k.IsInt() && args[1].Kind.IsInt() && !args[1].Kind.IsSigned()
	case Eq, Ne:
		return all(2) && result.Kind == Bool && !k.IsNarrow()
	case Lt, Le:
		return all(2) && result.Kind == Bool && (k.IsInt() || k.IsFloat())
	case Select:
		return slices.Equal(args, []Type{Scalar(Bool), result, result})
	case FMA:
		return all(3) && result == x && k.IsFloat()
	case Convert:
		return all(1) && k != Ptr && result.Kind != Ptr && result.Kind != Bool && (k != Bool || result.Kind.IsInt())
	case Bitcast:
		return all(1) && k.Size() == result.Kind.Size() && k != Bool && result.Kind != Bool
	case Pack:
		return result.Kind == U32 && k.Size() <= 2 && len(args) == 4/k.Size() &&
			!slices.ContainsFunc(args, func(t Type) bool { return t.Kind == Bool || t.Kind.Size() != k.Size() })
	case Unpack:
		return all(1) && k == U32 && result.Kind.Size() <= 2 && result.Kind != Bool
	}
	return all(1) && result == x
}
