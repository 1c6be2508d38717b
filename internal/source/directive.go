package source

import (
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/ptx"
)

const directiveExample = `//gotile:ptx "tanh.approx.f32 $0, $1;"`

var (
	// One opcode and its operands. No comment, label, guard or second statement can hide here.
	instructionPattern = regexp.MustCompile(`^([a-z][a-z0-9_]*)[\w.:]*(?:[ \t](?:[\w \t$%.,+\-!|\[\]]|\{[\w \t$%.,]*\})*)?;$`)
	// Names other than these could be the compiler's own.
	specialPattern = regexp.MustCompile(`^(_|WARP_SZ|%(n?tid|n?ctaid|n?clusterid|cluster_n?ctaid)\.[xyz]|` +
		`%(laneid|n?warpid|n?smid|gridid|cluster_n?ctarank|lanemask_(eq|l[et]|g[et])|clock(_hi|64)?|globaltimer(_lo|_hi)?))$`)
)

// unstructured lists instructions that would upset the control flow or barriers that the compiler plans.
var unstructured = []string{"bra", "brx", "call", "ret", "exit", "trap", "brkpt", "bar", "barrier", "mbarrier", "setmaxnreg"}

// directive returns the instruction of f's //gotile:ptx line, or "" if it has none.
func directive(f *Func) (text string, err error) {
	if f.Decl.Doc == nil {
		return "", nil
	}
	for _, c := range f.Decl.Doc.List {
		if !strings.HasPrefix(c.Text, "//gotile:") {
			continue
		}
		name := strings.Fields(c.Text)[0]
		if name != "//gotile:ptx" {
			return "", Errorf(c.Pos(), "unknown directive %s; the only one has the form %s", name, directiveExample)
		}
		if text != "" {
			return "", Errorf(c.Pos(), "%s has two //gotile:ptx lines; give each instruction a function of its own", f.Obj.Name())
		}
		text, err = strconv.Unquote(strings.TrimSpace(c.Text[len(name):]))
		if err != nil {
			return "", Errorf(c.Pos(), "//gotile:ptx takes one quoted string, as in %s", directiveExample)
		}
		text = strings.TrimSuffix(strings.TrimSpace(text), ";") + ";"
		if problem := checkInstruction(text, f); problem != "" {
			return "", Errorf(c.Pos(), "//gotile:ptx %s", problem)
		}
	}
	return text, nil
}

// checkInstruction says what is wrong with text as the body of f, if anything.
func checkInstruction(text string, f *Func) string {
	match := instructionPattern.FindStringSubmatch(text)
	if match == nil {
		return "takes exactly one instruction, as in " + directiveExample
	}
	if slices.Contains(unstructured, match[1]) {
		return "cannot hold " + match[1] + "; use Go's control flow, and Thread.Sync"
	}
	if f.Recv != nil {
		return "cannot stand in for a method; make it a function"
	}
	operands := slices.Concat(f.Results, f.Params)
	for _, v := range operands {
		if !fitsRegister(v.Type()) {
			return "passes only numbers and bools, not " + types.TypeString(v.Type(), (*types.Package).Name)
		}
	}
	block, err := ptx.ParseBlock(text)
	if err != nil {
		return "does not parse: " + err.Error()
	}
	named, stray := make([]bool, len(operands)), ""
	for in := range block.Instrs {
		in.Rename(func(name ptx.Name) ptx.Name {
			if i, err := strconv.ParseUint(string(name[1:]), 10, 16); name[0] == '$' && err == nil && int(i) < len(named) {
				named[i] = true
			} else if !specialPattern.MatchString(string(name)) {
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
		if slices.Contains([]string{"F16", "BF16", "TF32", "E4M3", "E5M2"}, named.Obj().Name()) {
			return true
		}
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat) != 0
}
