package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/gotile/gotile/cmd/gotile/internal/export"
	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

type exportCommand struct {
	Python         bool   `required:"" help:"Export to Python, for PyTorch and NumPy."`
	Package        string `arg:"" help:"The Go package, such as ./mykernels."`
	Name           string `placeholder:"NAME" help:"The Python package's name. By default it is the Go package's."`
	PackageVersion string `default:"0.0.0" help:"The Python package's version."`
	Output         string `short:"o" default:"dist" help:"The folder for the package and its wheel."`
}

func (c *exportCommand) Run() error {
	pkg, err := kernels.Load(c.Package)
	if err != nil {
		return err
	}
	name := pkg.Name
	if name == "main" {
		name = filepath.Base(pkg.Dir)
	}
	wheel, err := export.Python(pkg, export.Options{Name: cmp.Or(c.Name, name), Version: c.PackageVersion, Dir: c.Output})
	if err == nil {
		fmt.Println(wheel)
	}
	return err
}
