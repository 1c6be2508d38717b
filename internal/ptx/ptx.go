// Package ptx holds PTX as data, with its printer and parser. The compiler builds
// a Module and prints it; sim parses that text again.
//
// It knows the syntax only, and only as much as kernels here use: there are no
// functions, for one. What an opcode means is the business of whoever runs it.
package ptx

import "strconv"

// Module is one PTX text. Addresses have 64 bits.
type Module struct {
	Version string   // "8.0"
	Target  string   // "sm_90a"
	Files   []string // Files[i] is .file i+1
	Vars    []Var
	Entries []*Entry
}

// Entry is a kernel.
type Entry struct {
	Name       string
	Params     []Var
	Directives []Directive
	Body       Block
}

// Directive qualifies an entry, as in ".reqntid 384, 1, 1".
type Directive struct {
	Name   string // without the dot
	Values []int
}

// Var declares memory or a parameter, as in ".extern .shared .align 1024 .b8 sm[]".
type Var struct {
	Extern bool   // an array without a length
	Space  string // "param", "shared", "local" or "global"
	Align  int    // 0 for the type's own
	Type   string // "b8"
	Name   string
	Len    int       // 0 for a scalar
	Init   []Operand // an array's first elements
}

// Regs declares the register Name or, if Count > 0, Name0 up to Name<Count-1>.
type Regs struct {
	Type  string // "b32", "pred"
	Name  string // "%r"
	Count int
}

// Stmt is an *Instr, a Label, a Pragma, BranchTargets or a *Block.
type Stmt interface{ stmt() }

// Block is a scope, in braces, for registers, variables and labels.
type Block struct {
	Regs  []Regs
	Vars  []Var
	Stmts []Stmt
}

// Label names the place of the next instruction.
type Label string

// Pragma advises the assembler, as in `.pragma "nounroll";`.
type Pragma string

// BranchTargets is a table for brx.idx. The Label before it is its name.
type BranchTargets []Operand

// Instr is an instruction, as in "@!%p1 ld.global.u32 %r1, [%rd2+8];".
type Instr struct {
	Guard Operand // nil, a Name or a Not
	Op    string  // with all its qualifiers: "ld.global.u32"
	Args  []Operand
	Loc   Loc // the zero Loc keeps that of the instruction before
	Line  int // in the parsed text; the printer ignores it
}

// Loc is a place in the source. File counts from 1, in Module.Files.
type Loc struct{ File, Line, Column int }

// Operand is one of the types below.
type Operand interface {
	String() string
	operand()
}

type (
	// Name is a register, special register, variable or label, or the sink "_".
	Name string
	// Not is a negated predicate: "!%p".
	Not Name
	// Int is an integer constant.
	Int int64
	// F32 holds the bits of a float32 constant: "0f3F800000".
	F32 uint32
	// F64 holds the bits of a float64 constant: "0d3FF0000000000000".
	F64 uint64
	// Vector is a list in braces: "{%r1, %r2}".
	Vector []Operand
	// Pair is two destinations: "%r|%p".
	Pair [2]Name
	// Address is "[Base+Offset]" or, for a tensor map, "[Base, {Coords}]". Base may be empty.
	Address struct {
		Base   Name
		Offset int64
		Coords Vector
	}
)

func (*Block) stmt()        {}
func (Label) stmt()         {}
func (Pragma) stmt()        {}
func (*Instr) stmt()        {}
func (BranchTargets) stmt() {}

func (Name) operand()    {}
func (Not) operand()     {}
func (Int) operand()     {}
func (F32) operand()     {}
func (F64) operand()     {}
func (Vector) operand()  {}
func (Pair) operand()    {}
func (Address) operand() {}

// Instrs yields the instructions of b and of the blocks in it, in order.
func (b *Block) Instrs(yield func(*Instr) bool) { b.walk(yield) }

func (b *Block) walk(yield func(*Instr) bool) bool {
	for _, s := range b.Stmts {
		switch s := s.(type) {
		case *Instr:
			if !yield(s) {
				return false
			}
		case *Block:
			if !s.walk(yield) {
				return false
			}
		}
	}
	return true
}

// Rename replaces each name in the instruction's guard and operands by f of it.
func (in *Instr) Rename(f func(Name) Name) {
	in.Guard = rename(in.Guard, f)
	in.Args = rename(Vector(in.Args), f).(Vector)
}

func rename(o Operand, f func(Name) Name) Operand {
	switch o := o.(type) {
	case Name:
		return f(o)
	case Not:
		return Not(f(Name(o)))
	case Pair:
		return Pair{f(o[0]), f(o[1])}
	case Vector:
		var renamed Vector
		for _, element := range o {
			renamed = append(renamed, rename(element, f))
		}
		return renamed
	case Address:
		if o.Base != "" {
			o.Base = f(o.Base)
		}
		o.Coords = rename(o.Coords, f).(Vector)
		return o
	}
	return o
}

// Slot is the name that stands for the i-th value in a template of instructions: "$0", "$1", ...
func Slot(i int) Name { return Name("$" + strconv.Itoa(i)) }

// Slot returns the i for which n is Slot(i), if there is one.
func (n Name) Slot() (i int, ok bool) {
	if len(n) < 2 || n[0] != '$' {
		return 0, false
	}
	i, err := strconv.Atoi(string(n[1:]))
	return i, err == nil
}
