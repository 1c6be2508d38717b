package main

import (
	"bytes"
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
	Rank    int      `default:"2" enum:"0,1,2,3,4,5,6,7,8" help:"The rank of the arrays that are not named."`
	Target  string   `default:"sm_90a" enum:"${targets}" help:"One of ${targets}."`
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
	program, err := f.program()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "gotile")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, answer := filepath.Join(scratch, "inspect.exe"), filepath.Join(scratch, "answer")
	// The page shows source files, so it needs their real paths.
	if err := program.Build(binary, []string{"-trimpath=false", "-ldflags=-s -w"}, nil); err != nil {
		return err
	}

	request, _ := json.Marshal(inspect.Request{Format: format, Target: f.Target, Rank: f.Rank, Fields: f.Fields, Answer: answer})
	run := exec.Command(binary)
	run.Stdin, run.Stdout, run.Stderr = bytes.NewReader(request), os.Stderr, os.Stderr
	if err := run.Run(); run.ProcessState.ExitCode() == failure {
		return errReported
	} else if err != nil {
		return fmt.Errorf("the program around %s failed: %w", f.Kernel, err)
	}
	text, err := os.ReadFile(answer)
	if err != nil {
		return fmt.Errorf("%s ended the program from an init function", f.Package)
	}
	if f.Output != "" {
		return os.WriteFile(f.Output, text, 0o666)
	}
	_, err = os.Stdout.Write(text)
	return err
}

// program gives harness.Inspect the kernel, and each of the package's types that a field is set to.
func (f *launchFlags) program() (*kernels.Program, error) {
	pkg, err := kernels.Load(f.Package)
	if err != nil {
		return nil, err
	}
	kernel, err := findKernel(pkg, f.Kernel)
	if err != nil {
		return nil, err
	}
	program := kernels.NewProgram(pkg)
	args := []string{program.New(kernel)}
	for _, t := range kernels.Types(pkg.Types) {
		suffix := "=" + t.(*types.Named).Obj().Name()
		if slices.ContainsFunc(f.Fields, func(s string) bool { return strings.HasSuffix(s, suffix) }) {
			args = append(args, program.New(t))
		}
	}
	program.Call("cmd/gotile/harness", "Inspect", args...)
	return program, nil
}

// findKernel reads a type as the file that declares it would.
func findKernel(pkg *packages.Package, expr string) (types.Type, error) {
	all := kernels.Of(pkg.Types)
	if all == nil {
		return nil, fmt.Errorf("%s has no kernel: a struct type with the methods Grid and Run", pkg.PkgPath)
	}
	var names []string
	for _, obj := range all {
		names = append(names, obj.Name())
	}
	name, _, _ := strings.Cut(expr, "[")
	i := slices.Index(names, name)
	if i < 0 {
		return nil, fmt.Errorf("%s has no kernel %s: it has %s", pkg.PkgPath, name, strings.Join(names, ", "))
	}
	if name == expr && kernels.TypeParams(all[i].Type()) > 0 {
		return nil, fmt.Errorf("%s is generic: give its type arguments, as in '%[1]s[float32]'", name)
	}
	found, err := types.Eval(pkg.Fset, pkg.Types, all[i].Pos(), expr)
	if problem, ok := errors.AsType[types.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", expr, problem.Msg)
	}
	if err != nil || !found.IsType() {
		return nil, fmt.Errorf("%s is no type", expr)
	}
	return found.Type, nil
}
