// Command gotile checks, explains and exports kernels. See docs/command.md.
//
// Each subcommand has a file here that reads its flags. The work is in internal/check,
// internal/inspect (ptx and explain) and internal/export, which share internal/kernels.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/gotile/gotile"
)

type commands struct {
	Check   checkCommand     `cmd:"" help:"Report mistakes in kernels, without running anything."`
	PTX     ptxCommand       `cmd:"" name:"ptx" help:"Print a kernel's PTX."`
	Explain explainCommand   `cmd:"" help:"Say what each line of a kernel became, and why a fast path was missed."`
	Export  exportCommand    `cmd:"" help:"Build a Python package around a package's kernels."`
	Devices devicesCommand   `cmd:"" help:"List the devices, and say why a GPU is not usable."`
	Report  reportCommand    `cmd:"" help:"Check and time gotile on this machine's GPU, and print a report to paste into an issue."`
	Layout  layoutCommand    `cmd:"" help:"Print a layout as a table or a picture."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Exit codes.
const failure, misuse = 1, 2

// errReported is a failure whose messages have been printed.
var errReported = errors.New("reported")

// attributed matches a message that starts with a place in a file, or with the command's name.
var attributed = regexp.MustCompile(`^[^\n]*\.go:\d+(:\d+)?: |^gotile: `)

func main() {
	serveVet(os.Args[1:])
	switch err := parse(os.Args[1:]).Run(); {
	case err == nil:
		return
	case errors.Is(err, errReported):
	case attributed.MatchString(err.Error()):
		fmt.Fprintln(os.Stderr, err)
	default:
		fmt.Fprintln(os.Stderr, "gotile:", err)
	}
	os.Exit(failure)
}

// parse does not return after a wrong command line, or a request for help or the version.
func parse(args []string) *kong.Context {
	// The go command spells these two as words.
	if len(args) > 0 && (args[0] == "help" || args[0] == "version") {
		args = slices.Concat(args[1:], []string{"--" + args[0]})
	}
	parser := kong.Must(new(commands), kong.Name("gotile"), kong.Vars{"version": version(), "targets": strings.Join(gotile.Targets(), ",")},
		kong.Description("Tools for GPU kernels written in Go."))
	ctx, err := parser.Parse(args)
	if problem, ok := errors.AsType[*kong.ParseError](err); ok {
		parser.Stdout = os.Stderr
		problem.Context.PrintUsage(true)
		fmt.Fprintln(os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gotile:", err)
		os.Exit(misuse)
	}
	return ctx
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return "gotile " + info.Main.Version
	}
	return "gotile"
}
