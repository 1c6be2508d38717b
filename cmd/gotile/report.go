package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

type reportCommand struct {
	Device string `default:"cuda" help:"The device, such as cuda:1 or cuda:sm_80."`
	Cases  string `placeholder:"PATTERN" help:"Run only the cases whose names match this regular expression."`
	Output string `short:"o" placeholder:"FILE" help:"Only build the program, for a machine without Go. Run it there as FILE -report cuda."`
}

// Validate finds a wrong pattern before the build, and not after it.
func (c *reportCommand) Validate() error {
	if _, err := regexp.Compile(c.Cases); err != nil {
		return fmt.Errorf("--cases: %w", err)
	}
	return nil
}

// Run builds the conformance tests, since linking them here would slow the build of every other command.
func (c *reportCommand) Run() error {
	// A signal must not leave the cases running on the GPU, or their program on the disk.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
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
	build := exec.CommandContext(ctx, "go", "test", "-c", "-mod=readonly", "-vet=off", "-ldflags=-s -w", "-o", program, kernels.Module+"/internal/conformance")
	build.Cancel = func() error { return build.Process.Signal(os.Interrupt) } // so that it removes its own files
	if c.Output != "" {
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // so that it suits an older glibc
	}
	if out, err := build.CombinedOutput(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("cannot build the cases; run this in a module that requires gotile: %w\n%s", err, out)
	} else if c.Output != "" {
		return nil
	}
	report := exec.CommandContext(ctx, program, "-report", c.Device, "-cases", c.Cases)
	report.Stdout, report.Stderr = os.Stdout, os.Stdout
	switch err = report.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case report.ProcessState != nil && report.ProcessState.Exited():
		return errReported
	}
	return fmt.Errorf("the report did not finish: %w", err)
}
