// Package emit writes a legalized thread-level Func as PTX. It decides nothing.
//
// Each Value gets a virtual register (registers.go). Arithmetic is one instruction
// (arithmetic.go), an Asm is its instructions with registers filled in (assembly.go), and
// regions become labels and branches (control.go), of which tidy.go drops the needless.
package emit

import (
	"fmt"
	"go/token"
	"strings"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ptx"
	"github.com/gotile/gotile/internal/target"
)

type emitter struct {
	registers
	module *ptx.Module
	stmts  []ptx.Stmt
	loc    ptx.Loc
	files  map[string]int
	places map[*ir.Op]*place
}

// Run returns the module for f, whose Recipe is complete.
func Run(f *ir.Func, t *target.Target) *ptx.Module {
	e := &emitter{
		registers: registers{of: make([]register, f.NumValues()), banks: map[*ir.Value][]register{}},
		module:    &ptx.Module{Version: t.PTX, Target: t.Name},
		files:     map[string]int{}, places: map[*ir.Op]*place{},
	}
	e.region(f.Body)
	e.module.Vars = []ptx.Var{{Extern: true, Space: "shared", Align: 1024, Type: "b8", Name: "smem"}}
	body := ptx.Block{Regs: e.declarations(), Stmts: raiseMoves(tidy(e.stmts))}
	e.module.Entries = []*ptx.Entry{{Name: f.Recipe.Entry, Params: params(&f.Recipe), Directives: directives(&f.Recipe), Body: body}}
	return e.module
}

// EntryName turns a kernel's Go name into an identifier that collides with none of PTX's or ours.
func EntryName(goName string) string {
	const longest = 100
	words := strings.FieldsFunc(goName, func(c rune) bool {
		return !('a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9')
	})
	name := "go_" + strings.Join(words, "_")
	return name[:min(len(name), longest)]
}

// params declares the entry's parameters, as package abi describes them.
func params(r *abi.Recipe) []ptx.Var {
	const headerBytes, mapBytes, mapAlign = int(unsafe.Sizeof(abi.Header{})), 128, 64
	bytes := func(name string, align, n int) ptx.Var {
		return ptx.Var{Space: "param", Align: align, Type: "b8", Name: name, Len: n}
	}
	vars := []ptx.Var{bytes("header", 8, headerBytes), bytes("args", 8, r.ArgBytes)}
	for i, m := range r.TensorMaps {
		v := bytes(fmt.Sprint("map", i), mapAlign, mapBytes)
		if m.Listed {
			v = ptx.Var{Space: "param", Type: "u64", Name: v.Name}
		}
		vars = append(vars, v)
	}
	return vars
}

func directives(r *abi.Recipe) []ptx.Directive {
	list := []ptx.Directive{{Name: "reqntid", Values: []int{r.Threads, 1, 1}}}
	if r.Occupancy > 0 {
		list = append(list, ptx.Directive{Name: "minnctapersm", Values: []int{r.Occupancy}})
	}
	if r.ClusterCTAs > 0 {
		list = append(list, ptx.Directive{Name: "explicitcluster"}, ptx.Directive{Name: "reqnctapercluster", Values: []int{r.ClusterCTAs, 1, 1}})
	}
	return list
}

// at sets the source line of the instructions that follow.
func (e *emitter) at(pos token.Position) {
	if !pos.IsValid() {
		return
	}
	if e.files[pos.Filename] == 0 {
		e.module.Files = append(e.module.Files, pos.Filename)
		e.files[pos.Filename] = len(e.module.Files)
	}
	e.loc = ptx.Loc{File: e.files[pos.Filename], Line: pos.Line}
}

func (e *emitter) instr(opcode string, args ...ptx.Operand) *ptx.Instr {
	in := &ptx.Instr{Op: opcode, Args: args, Loc: e.loc}
	e.stmts = append(e.stmts, in)
	return in
}

func (e *emitter) region(r *ir.Region) {
	for _, op := range r.Ops {
		e.op(op)
	}
}

func (e *emitter) op(op *ir.Op) {
	e.at(op.Pos)
	switch op.Code {
	case ir.Block, ir.If, ir.Loop:
		e.compound(op)
	case ir.Exit, ir.Continue:
		e.jump(op)
	case ir.Asm:
		e.assembly(op, e.operands(op))
	case ir.Bank:
		for range op.Attr.(int) {
			e.banks[op.Result()] = append(e.banks[op.Result()], e.fresh(op.Result().Kind()))
		}
	case ir.Get:
		e.move(e.define(op.Result()), e.banks[op.Args[0]][op.Attr.(int)].name)
	case ir.Set:
		e.move(e.banks[op.Args[0]][op.Attr.(int)], e.bits(op.Args[1]))
	default:
		e.arithmetic(op)
	}
}
