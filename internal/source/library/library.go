// Package library holds what kernels see in place of gotile's language packages
// and of the few standard ones that they may import.
//
// Each folder stands for one package. Its .go files are kernel code, which the
// compiler inlines like a user's, and are also ordinary Go, which vet checks and
// tests run. Its api.stub declares what the compiler implements itself: functions
// with no body, and opaque types. Any other .stub is kernel code that needs those types.
// Its native.go, which kernels never see, gives the functions with no body a meaning in tests.
package library

import (
	"embed"
	"io/fs"
	"path"
	"slices"
)

//go:generate python3 fit.py

// Import paths.
const (
	Module     = "github.com/gotile/gotile"
	TilePath   = Module + "/tile"
	MathfPath  = Module + "/mathf"
	LayoutPath = Module + "/layout"
)

// Paths lists the packages that the library stands in for.
var Paths = []string{TilePath, MathfPath, LayoutPath, "cmp", "fmt", "iter", "math", "math/bits"}

// Has reports whether importPath is one of Paths.
func Has(importPath string) bool { return slices.Contains(Paths, importPath) }

//go:embed */*.go */*.stub
var folders embed.FS

// Files returns the text of a package's files by name, or nil if it is not one of Paths.
func Files(importPath string) map[string][]byte {
	if !Has(importPath) {
		return nil
	}
	files := map[string][]byte{}
	names, _ := fs.Glob(folders, path.Base(importPath)+"/*")
	for _, name := range names {
		if base := path.Base(name); base != "native.go" {
			files[base], _ = folders.ReadFile(name)
		}
	}
	return files
}
