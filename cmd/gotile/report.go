package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

type reportCommand struct {
	Device string `default:"cuda" help:"The device, such as cuda:1 or cuda:sm_80."`
	Cases  string `placeholder:"PATTERN" help:"Run only the cases whose names match this regular expression."`
	Output string `short:"o" placeholder:"FILE" help:"Only build the program, for a machine without Go. Run it there as FILE -report cuda."`
}

// Run builds the conformance tests, since linking them here would slow the build of every other command.
func (c *reportCommand) Run() error {
	program, err := filepath.Abs(c.Output)
	if c.Output == "" {
		var scratch string
		scratch, err = os.MkdirTemp("", "gotile")
		defer os.RemoveAll(scratch)
		program = filepath.Join(scratch, "report.exe")
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Building the cases, which takes a minute or so the first time.")
	// A vendor folder has no tests.
	build := exec.Command("go", "test", "-c", "-mod=readonly", "-vet=off", "-ldflags=-s -w", "-o", program, kernels.Module+"/internal/conformance")
	if c.Output != "" {
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // so that it suits an older glibc
	}
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the cases; run this in a module that requires gotile: %w\n%s", err, out)
	} else if c.Output != "" {
		return nil
	}
	report := exec.Command(program, "-report", c.Device, "-cases", c.Cases)
	report.Stdout, report.Stderr = os.Stdout, os.Stdout
	if err = report.Run(); errors.As(err, new(*exec.ExitError)) {
		return errReported
	}
	return err
}
