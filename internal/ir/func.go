package ir

import (
	"go/token"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/tile"
)

// Limits that are the same on every device. The front end refuses what exceeds them.
const (
	MaxTileLen     = abi.MaxTileLen // elements of one tile
	MaxSyncThreads = 1024           // threads of a body that calls Sync or a warp function
)

// MaxMapCode bounds the operations that one Map becomes. Past it, lowering makes a loop.
const MaxMapCode = 1 << 14

// The alignment of what Shared and Local give.
const SharedAlign, LocalAlign = 16, 8

// Func is a kernel.
type Func struct {
	Name      string // in Go, such as "main.Gemm"
	Level     Level
	Signature *signature.Signature
	Hints     tile.Hints // the user's, with what passes have chosen in place of zeros
	Body      *Region
	Recipe    abi.Recipe // filled in by scheduling and lowering
	Notes     []Note

	values    int
	constants map[constant]*Value
}

// Note is a line of Explain: what a piece of source became, or why it missed a fast path.
type Note struct {
	Pos  token.Position
	Text string
}

// Region is a list of Ops, of which the last, and no other, is Exit, Continue or Abort.
type Region struct {
	Owner  *Op // nil for the Func's body
	Params []*Value
	Ops    []*Op
}

// Op is one operation.
type Op struct {
	ID      int // as NumberOps last set it
	Code    Code
	Args    []*Value
	Results []*Value
	Regions []*Region
	Attr    any
	Target  *Op            // of Exit and Continue
	Parent  *Region        // that lists it
	Pos     token.Position // in the user's source
}

// Value is a constant, an Op's result or a Region's parameter. Equal constants are one Value.
type Value struct {
	ID     int // unique in the Func, below NumValues
	Type   Type
	Def    *Op     // of a result
	Region *Region // of a parameter
	Index  int     // among the results or parameters
	// Bits is a constant's value: a signed integer extended by its sign, anything else by zeros.
	Bits uint64
}

type constant struct {
	kind Kind
	bits uint64
}

// NewFunc returns a kernel with an empty body.
func NewFunc(name string, sig *signature.Signature) *Func {
	f := &Func{Name: name, Signature: sig, Body: &Region{}, constants: map[constant]*Value{}}
	if sig != nil {
		f.Hints = sig.Hints
	}
	return f
}

// NumValues bounds the IDs given out so far.
func (f *Func) NumValues() int { return f.values }

func (f *Func) newID() int {
	f.values++
	return f.values - 1
}

func (f *Func) newValue(t Type) *Value { return &Value{ID: f.newID(), Type: t} }

// Const returns the constant of kind k with the given low bits.
func (f *Func) Const(k Kind, bits uint64) *Value {
	spare := 64 - k.Width()
	if k.IsSigned() {
		bits = uint64(int64(bits<<spare) >> spare)
	} else {
		bits = bits << spare >> spare
	}
	v := f.constants[constant{k, bits}]
	if v == nil {
		v = f.newValue(Scalar(k))
		v.Bits = bits
		f.constants[constant{k, bits}] = v
	}
	return v
}

// Int returns an integer constant.
func (f *Func) Int(k Kind, n int) *Value { return f.Const(k, uint64(n)) }

// Float returns the constant of a float kind, narrow or not, that is nearest to x.
func (f *Func) Float(k Kind, x float64) *Value { return f.Const(k, floatBits(k, x)) }

// Bool returns a Bool constant.
func (f *Func) Bool(b bool) *Value {
	if b {
		return f.Const(Bool, 1)
	}
	return f.Const(Bool, 0)
}

// AddResult gives op one more result.
func (f *Func) AddResult(op *Op, t Type) *Value {
	v := f.newValue(t)
	v.Def, v.Index = op, len(op.Results)
	op.Results = append(op.Results, v)
	return v
}

// AddParam gives r one more parameter.
func (f *Func) AddParam(r *Region, t Type) *Value {
	v := f.newValue(t)
	v.Region, v.Index = r, len(r.Params)
	r.Params = append(r.Params, v)
	return v
}

// Twin returns a Value of type t to take the place of the result or parameter v.
func (f *Func) Twin(v *Value, t Type) *Value {
	twin := f.newValue(t)
	twin.Def, twin.Region, twin.Index = v.Def, v.Region, v.Index
	return twin
}

// AddRegion gives op one more region, empty.
func (op *Op) AddRegion() *Region {
	r := &Region{Owner: op}
	op.Regions = append(op.Regions, r)
	return r
}

// Result returns the first result.
func (op *Op) Result() *Value { return op.Results[0] }

// Last returns the terminator.
func (r *Region) Last() *Op { return r.Ops[len(r.Ops)-1] }

func (v *Value) Kind() Kind    { return v.Type.Kind }
func (v *Value) IsConst() bool { return v.Def == nil && v.Region == nil }

// IsInt reports whether v is the integer or Bool constant n.
func (v *Value) IsInt(n int) bool { return v.IsConst() && int64(v.Bits) == int64(n) }

// Int returns the value of an integer constant.
func (v *Value) Int() int64 { return int64(v.Bits) }

// Home returns the region that defines v, or nil for a constant.
func (v *Value) Home() *Region {
	if v.Def != nil {
		return v.Def.Parent
	}
	return v.Region
}

// DefinedInside reports whether v is defined in a region of op.
func (v *Value) DefinedInside(op *Op) bool {
	r := v.Home()
	return r != nil && r.Owner != nil && (r.Owner == op || r.Owner.Inside(op))
}

// Is reports whether v is the result of an Op with the given code.
func (v *Value) Is(code Code) bool { return v.Def != nil && v.Def.Code == code }
