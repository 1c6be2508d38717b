package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/inspect"
	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

// launchFlags describe a kernel value.
type launchFlags struct {
	Package string   `arg:"" help:"The Go package, such as ./mykernels."`
	Kernel  string   `arg:"" help:"The kernel's type, such as Gemm or 'Softmax[tile.BF16]'."`
	Fields  []string `arg:"" optional:"" sep:"none" help:"Constants and arrays, such as TM=128, X=3d, X=1000x520 or Y=2d.T."`
	Rank    int      `default:"2" help:"The rank of the arrays that are not named."`
	Target  string   `default:"sm_90a" enum:"sm_90a,sm_80" help:"sm_90a or sm_80."`
	Output  string   `short:"o" placeholder:"FILE" help:"Write to a file."`
}

type ptxCommand struct{ launchFlags }

func (c *ptxCommand) Run() error { return c.show(inspect.PTX) }

type explainCommand struct {
	launchFlags
	HTML bool `name:"html" help:"Write one page with the source, each stage of the compiler, the PTX and the tiles' layouts."`
}

func (c *explainCommand) Run() error {
	if c.HTML {
		return c.show(inspect.HTML)
	}
	return c.show(inspect.Text)
}

// show builds and runs a program around the kernel, as its Hints may be any Go.
func (f *launchFlags) show(format string) error {
	pkg, err := kernels.Load(f.Package)
	if err != nil {
		return err
	}
	kernel, err := findKernel(pkg, f.Kernel)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "gotile")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	zeros := []types.Type{kernel}
	for _, t := range kernels.Types(pkg.Types) { // for fields that are interfaces
		if name := t.(*types.Named).Obj().Name(); slices.ContainsFunc(f.Fields, func(s string) bool { return strings.HasSuffix(s, "="+name) }) {
			zeros = append(zeros, t)
		}
	}
	request, _ := json.Marshal(inspect.Request{Format: format, Target: f.Target, Rank: f.Rank, Fields: f.Fields})
	program, binary := kernels.NewProgram(pkg), filepath.Join(scratch, "inspect.exe")
	program.Call("cmd/gotile/harness.Inspect", string(request), zeros)
	if err := program.Build(binary, []string{"-trimpath=false", "-ldflags=-s -w"}, nil); err != nil {
		return err
	}

	// The answer comes in a file, since the package's own init functions may print.
	answer := filepath.Join(scratch, "answer")
	run := exec.Command(binary)
	run.Env, run.Stdout, run.Stderr = append(os.Environ(), inspect.AnswerVariable+"="+answer), os.Stderr, os.Stderr
	if err := run.Run(); run.ProcessState != nil && run.ProcessState.ExitCode() == failure {
		return errReported
	} else if err != nil {
		return fmt.Errorf("the program around %s failed: %w", f.Kernel, err)
	}
	text, err := os.ReadFile(answer)
	if err != nil {
		return fmt.Errorf("%s ended the program from an init function", pkg.PkgPath)
	} else if f.Output != "" {
		return os.WriteFile(f.Output, text, 0o666)
	}
	_, err = os.Stdout.Write(text)
	return err
}

// findKernel reads a type as the file that declares it would.
func findKernel(pkg *packages.Package, expr string) (types.Type, error) {
	name, _, _ := strings.Cut(expr, "[")
	var names []string
	for _, obj := range kernels.Of(pkg.Types) {
		if names = append(names, obj.Name()); obj.Name() != name {
			continue
		} else if name == expr && kernels.TypeParams(obj.Type()) > 0 {
			return nil, fmt.Errorf("%s is generic: give its type arguments, as in '%[1]s[float32]'", name)
		}
		found, err := types.Eval(pkg.Fset, pkg.Types, obj.Pos(), expr)
		if problem, ok := errors.AsType[types.Error](err); ok {
			return nil, fmt.Errorf("%s: %s", expr, problem.Msg)
		} else if err != nil || !found.IsType() {
			return nil, fmt.Errorf("%s is no type", expr)
		}
		return found.Type, nil
	}
	if names == nil {
		return nil, fmt.Errorf("%s has no kernel: a struct type with the methods Grid and Run", pkg.PkgPath)
	}
	return nil, fmt.Errorf("%s has no kernel %s: it has %s", pkg.PkgPath, name, strings.Join(names, ", "))
}
