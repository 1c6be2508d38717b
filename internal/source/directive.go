package source

import (
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/ptx"
)

const directiveExample = `//gotile:ptx "tanh.approx.f32 $0, $1;"`

var (
	// One opcode and its operands. No comment, label, guard or second statement can hide here.
	instructionPattern = regexp.MustCompile(`^([a-z][a-z0-9_]*)[\w.:]*(?:[ \t](?:[\w \t$%.,+\-!|\[\]]|\{[\w \t$%.,]*\})*)?;$`)
	// Names other than these could be the compiler's own.
	commonName    = regexp.MustCompile(`^(_|WARP_SZ|%(ntid|n?ctaid|n?clusterid|cluster_n?ctaid)\.[xyz]|%(nwarpid|n?smid|gridid|cluster_n?ctarank))$`)
	perThreadName = regexp.MustCompile(`^%(tid\.[xyz]|laneid|warpid|lanemask_(eq|l[et]|g[et])|clock(_hi|64)?|globaltimer(_lo|_hi)?)$`)
)

// Instructions that are more than functions of their operands.
var (
	// These would upset the control flow or barriers that the compiler plans.
	unstructured = []string{"bra", "brx", "call", "ret", "exit", "trap", "brkpt", "bar", "barrier", "mbarrier", "setmaxnreg"}
	// These read a flag that the instruction before has set.
	carrying = []string{"addc", "subc", "madc"}
	// These use memory or the other lanes.
	perThread = []string{"ld", "ldu", "st", "atom", "red", "multimem", "shfl", "vote", "match", "redux", "activemask", "elect"}
)

// readDirective sets f.PTX and f.PerThread from f's //gotile:ptx line, if it has one.
func (f *Func) readDirective() error {
	if f.Decl.Doc == nil {
		return nil
	}
	for _, c := range f.Decl.Doc.List {
		if !strings.HasPrefix(c.Text, "//gotile:") {
			continue
		}
		name := strings.Fields(c.Text)[0]
		if name != "//gotile:ptx" {
			return Errorf(c.Pos(), "unknown directive %s; the only one has the form %s", name, directiveExample)
		}
		if f.PTX != "" {
			return Errorf(c.Pos(), "%s has two //gotile:ptx lines; give each instruction a function of its own", f.Obj.Name())
		}
		text, err := strconv.Unquote(strings.TrimSpace(c.Text[len(name):]))
		if err != nil {
			return Errorf(c.Pos(), "//gotile:ptx takes one quoted string, as in %s", directiveExample)
		}
		f.PTX = strings.TrimSuffix(strings.TrimSpace(text), ";") + ";"
		if problem := f.checkInstruction(); problem != "" {
			return Errorf(c.Pos(), "//gotile:ptx %s", problem)
		}
	}
	return nil
}

// checkInstruction says what is wrong with f.PTX as the body of f, if anything.
func (f *Func) checkInstruction() string {
	match := instructionPattern.FindStringSubmatch(f.PTX)
	switch {
	case match == nil:
		return "takes exactly one instruction, as in " + directiveExample
	case slices.Contains(unstructured, match[1]):
		return "cannot hold " + match[1] + "; use Go's control flow, and Thread.Sync"
	case slices.Contains(carrying, match[1]):
		return "cannot hold " + match[1] + ", since no carry passes from one function to another; use package math/bits"
	case f.Recv != nil:
		return "cannot stand in for a method; make it a function"
	}
	f.PerThread = slices.Contains(perThread, match[1])
	return f.checkOperands()
}

func (f *Func) checkOperands() string {
	operands := slices.Concat(f.Results, f.Params)
	for _, v := range operands {
		if !fitsRegister(v.Type()) {
			return "passes only numbers and bools, not " + types.TypeString(v.Type(), (*types.Package).Name)
		}
	}
	block, err := ptx.ParseBlock(f.PTX)
	if err != nil {
		return "does not parse: " + err.Error()
	}
	named, stray := make([]bool, len(operands)), ""
	for in := range block.Instrs {
		in.Rename(func(name ptx.Name) ptx.Name {
			if i, err := strconv.ParseUint(string(name[1:]), 10, 16); name[0] == '$' && err == nil && int(i) < len(named) {
				named[i] = true
			} else if perThreadName.MatchString(string(name)) {
				f.PerThread = true
			} else if !commonName.MatchString(string(name)) {
				stray = string(name)
			}
			return name
		})
	}
	if stray != "" {
		return "has no operand " + stray + ": $0, $1, ... are the results and then the parameters, " + strconv.Itoa(len(operands)) + " in all"
	}
	if i := slices.Index(named[:len(f.Results)], false); i >= 0 {
		return "never sets the result $" + strconv.Itoa(i) + ": $0, $1, ... are the results and then the parameters"
	}
	return ""
}

func fitsRegister(t types.Type) bool {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == TilePath {
		if narrow.Named(named.Obj().Name()) != nil {
			return true
		}
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat) != 0
}
