package release

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/gotile/gotile/internal/toolstest"
)

const (
	module  = "github.com/gotile/gotile"
	root    = "../.."
	apiFile = root + "/api.txt"
)

var update = flag.Bool("update", false, "add new names to api.txt")

func TestExportedAPI(t *testing.T) {
	toolstest.Need(t, "go")
	current := exportedAPI(t)
	text, err := os.ReadFile(apiFile)
	if err != nil && !*update {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			t.Errorf("users may depend on this, but it is gone or has changed:\n\t%s", line)
		}
	}
	if *update && !t.Failed() {
		toolstest.Write(t, apiFile, strings.Join(current, "\n")+"\n")
		return
	}
	for _, line := range current {
		if !slices.Contains(recorded, line) {
			t.Errorf("unexport this, or record it with go test ./internal/release -run API -update:\n\t%s", line)
		}
	}
}

// exportedAPI has a line for each name, field and method. Examples that can be imported are part of it.
func exportedAPI(t *testing.T) (lines []string) {
	all := strings.Fields(toolstest.Shell{Dir: root}.Run(t, "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."))
	public := slices.DeleteFunc(all, func(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") })
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Env: append(os.Environ(), "CGO_ENABLED=0")}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the packages: ", err)
	}
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if obj := p.Types.Scope().Lookup(name); obj.Exported() {
				for _, line := range describe(obj) {
					lines = append(lines, p.Name+"."+name+line)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(obj types.Object) []string {
	switch obj := obj.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", typeText(obj.Type()), obj.Val())}
	case *types.TypeName:
		return describeType(types.Unalias(obj.Type()))
	}
	return []string{" " + typeText(obj.Type())}
}

func describeType(t types.Type) []string {
	head, lines := " type", []string(nil)
	if named, ok := t.(*types.Named); ok {
		head += typeParams(named.TypeParams())
	}
	if s, ok := t.Underlying().(*types.Struct); ok {
		lines = append(lines, head+" struct")
		for f := range s.Fields() {
			if f.Exported() {
				lines = append(lines, "."+f.Name()+" field "+typeText(f.Type()))
			}
		}
		if types.Comparable(t) {
			lines = append(lines, " is comparable")
		}
	} else if i, ok := t.Underlying().(*types.Interface); ok && !allExported(i) {
		lines = append(lines, head+" sealed interface")
	} else {
		lines = append(lines, head+" "+typeText(t.Underlying()))
	}
	for _, m := range typeutil.IntuitiveMethodSet(t, nil) {
		receiver := " method "
		if _, pointer := m.Recv().(*types.Pointer); pointer {
			receiver = " pointer method "
		}
		if m.Obj().Exported() {
			lines = append(lines, "."+m.Obj().Name()+receiver+typeText(m.Type()))
		}
	}
	return lines
}

func allExported(i *types.Interface) bool {
	return !slices.ContainsFunc(slices.Collect(i.Methods()), func(m *types.Func) bool { return !m.Exported() })
}

func typeParams(list *types.TypeParamList) (text string) {
	for p := range list.TypeParams() {
		text += fmt.Sprintf("[%v %s]", p, typeText(p.Constraint()))
	}
	return text
}

// typeText leaves out the names of a function's parameters, on which no program depends.
func typeText(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	bare := types.NewSignatureType(nil, nil, nil, unnamed(sig.Params()), unnamed(sig.Results()), sig.Variadic())
	return "func" + typeParams(sig.TypeParams()) + strings.TrimPrefix(types.TypeString(bare, (*types.Package).Name), "func")
}
