package main

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/unitchecker"
	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/check"
	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

// serveVet does not return if the arguments are those that go vet gives to a -vettool.
func serveVet(args []string) {
	if n := len(args); n > 0 && (args[0] == "-V=full" || args[0] == "-flags" || strings.HasSuffix(args[n-1], "vet.cfg")) {
		unitchecker.Main(check.Analyzer)
	}
}

type checkCommand struct {
	Packages []string `arg:"" default:"." help:"Go packages, such as ./..."`
}

func (c *checkCommand) Run() error {
	loaded, err := kernels.LoadAll(&packages.Config{Mode: packages.LoadAllSyntax, Tests: true}, c.Packages...)
	if err != nil {
		return err
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{check.Analyzer}, loaded, nil)
	if err != nil {
		return err
	}
	printed := map[string]bool{} // a package is checked both with its tests and without
	for _, action := range graph.Roots {
		if action.Err != nil {
			return action.Err
		}
		for _, d := range action.Diagnostics {
			if line := fmt.Sprintf("%v: %s", relative(action.Package.Fset.Position(d.Pos)), d.Message); !printed[line] {
				printed[line] = true
				fmt.Fprintln(os.Stderr, line)
			}
		}
	}
	if len(printed) > 0 {
		return errReported
	}
	return nil
}

// relative shortens the name of a file below the working directory.
func relative(pos token.Position) token.Position {
	here, _ := os.Getwd()
	if name, err := filepath.Rel(here, pos.Filename); err == nil && filepath.IsLocal(name) {
		pos.Filename = name
	}
	return pos
}
