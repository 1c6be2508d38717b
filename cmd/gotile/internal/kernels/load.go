package kernels

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Load type-checks the one package that a pattern names.
func Load(pattern string) (*packages.Package, error) {
	if strings.HasSuffix(pattern, ".go") {
		return nil, fmt.Errorf("%s is a file: name the folder of its package", pattern)
	}
	found, err := LoadAll(&packages.Config{Mode: packages.LoadSyntax}, pattern)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%s names %d packages: name one", pattern, len(found))
	}
	return found[0], nil
}

// LoadAll is packages.Load, but fails if no package matches, or if one of them or their imports has errors.
func LoadAll(config *packages.Config, patterns ...string) ([]*packages.Package, error) {
	found, err := packages.Load(config, patterns...)
	if err != nil {
		if _, said, ok := strings.Cut(err.Error(), "stderr: "); ok {
			return nil, errors.New(strings.TrimSpace(said)) // the go command's own words
		}
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no package of a Go module matches %s", strings.Join(patterns, " "))
	}
	var lines []string
	for p := range packages.Postorder(found) {
		for _, e := range p.Errors {
			line := strings.TrimPrefix(e.Error(), "-: ")
			// The go command's own report of a failed compile repeats the type checker's.
			repeats := strings.HasPrefix(line, "# ") && len(p.Errors) > 1
			if !repeats && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if lines != nil {
		return nil, errors.New(strings.Join(lines, "\n"))
	}
	return found, nil
}
