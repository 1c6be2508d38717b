// Command gotile checks, explains and exports kernels. See docs/command.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

type commands struct {
	Check   checkCommand     `cmd:"" help:"Report mistakes in kernels, without running anything."`
	PTX     ptxCommand       `cmd:"" name:"ptx" help:"Print a kernel's PTX."`
	Explain explainCommand   `cmd:"" help:"Say what each line of a kernel became, and why a fast path was missed."`
	Export  exportCommand    `cmd:"" help:"Build a Python package around a package's kernels."`
	Devices devicesCommand   `cmd:"" help:"List the devices, and say why a GPU is not usable."`
	Layout  layoutCommand    `cmd:"" help:"Print a layout as a table or a picture."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Exit codes.
const failure, misuse = 1, 2

// errReported is a failure whose messages have been printed.
var errReported = errors.New("reported")

var positioned = regexp.MustCompile(`^[^\n]*\.go:\d+(:\d+)?: |^gotile: `)

func main() {
	serveVet(os.Args[1:])
	parser := kong.Must(new(commands), kong.Name("gotile"), kong.Vars{"version": version()},
		kong.Description("Tools for GPU kernels written in Go."))
	ctx, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "gotile: %v\nRun gotile --help for usage.\n", err)
		os.Exit(misuse)
	}
	switch err := ctx.Run(); {
	case err == nil:
		return
	case errors.Is(err, errReported):
	case positioned.MatchString(err.Error()):
		fmt.Fprintln(os.Stderr, err)
	default:
		fmt.Fprintln(os.Stderr, "gotile:", err)
	}
	os.Exit(failure)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return "gotile " + info.Main.Version
	}
	return "gotile"
}
