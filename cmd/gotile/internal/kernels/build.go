package kernels

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Load type-checks the one package that a pattern names.
func Load(pattern string) (*packages.Package, error) {
	found, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, pattern)
	if err != nil {
		return nil, err
	} else if err := Errors(found); err != nil {
		return nil, err
	} else if len(found) != 1 {
		return nil, fmt.Errorf("%s names %d packages: name one", pattern, len(found))
	}
	return found[0], nil
}

// Errors joins what is wrong with some packages and their imports.
func Errors(roots []*packages.Package) error {
	var lines []string
	for p := range packages.Postorder(roots) {
		for _, e := range p.Errors {
			// The go command's own report of a failed compile repeats the type checker's.
			if line := strings.TrimPrefix(e.Error(), "-: "); !slices.Contains(lines, line) && !(strings.HasPrefix(line, "# ") && len(p.Errors) > 1) {
				lines = append(lines, line)
			}
		}
	}
	if lines == nil {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}

// A Program is a package with one more init function, which runs after its others.
// It can thus name what the package does not export. Nothing is written beside the user's files.
type Program struct {
	pkg     *packages.Package
	imports map[string]string // the name of each import path
	body    strings.Builder
}

// NewProgram starts a Program with an empty init function.
func NewProgram(pkg *packages.Package) *Program {
	return &Program{pkg: pkg, imports: map[string]string{}}
}

func (p *Program) importName(importPath string) string {
	if p.imports[importPath] == "" {
		p.imports[importPath] = fmt.Sprint("gotileImport", len(p.imports))
	}
	return p.imports[importPath]
}

// Call adds a call of a function in one of gotile's packages, with a text and a pointer to a zero value of each type.
func (p *Program) Call(function, text string, zeros []types.Type) {
	within, name, _ := strings.Cut(function, ".")
	fmt.Fprintf(&p.body, "\t%s.%s(%q", p.importName(path.Join(Module, within)), name, text)
	for _, t := range zeros {
		fmt.Fprintf(&p.body, ", new(%s)", types.TypeString(t, func(other *types.Package) string {
			if other == p.pkg.Types {
				return ""
			}
			return p.importName(other.Path())
		}))
	}
	p.body.WriteString(")\n")
}

// Build links the program with go build, given more flags and environment variables.
func (p *Program) Build(output string, flags, env []string) error {
	scratch, err := os.MkdirTemp("", "gotile")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	text := fmt.Sprintf("package %s\n\n", p.pkg.Name)
	for _, importPath := range slices.Sorted(maps.Keys(p.imports)) {
		text += fmt.Sprintf("import %s %q\n", p.imports[importPath], importPath)
	}
	// Files are initialized in order of name.
	files := map[string]string{filepath.Join(p.pkg.Dir, "zzzz_gotile.go"): text + "\nfunc init() {\n" + p.body.String() + "}\n"}
	main := p.pkg.PkgPath
	if p.pkg.Name != "main" {
		main = filepath.Join(p.pkg.Dir, "gotile_main")
		files[filepath.Join(main, "main.go")] = fmt.Sprintf("package main\n\nimport _ %q\n\nfunc main() {}\n", p.pkg.PkgPath)
	}
	overlay, err := writeOverlay(scratch, files)
	if err != nil {
		return err
	}
	build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-overlay", overlay, "-o", output}, flags, []string{main})...)
	build.Env = append(os.Environ(), env...)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build %s: %v\n%s", p.pkg.PkgPath, err, strings.TrimSpace(string(out)))
	}
	return nil
}

// writeOverlay returns the file that makes the go command see the given texts at their paths.
func writeOverlay(dir string, texts map[string]string) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for name, text := range texts {
		overlay.Replace[name] = filepath.Join(dir, filepath.Base(name))
		if err := os.WriteFile(overlay.Replace[name], []byte(text), 0o666); err != nil {
			return "", err
		}
	}
	encoded, _ := json.Marshal(overlay)
	name := filepath.Join(dir, "overlay.json")
	return name, os.WriteFile(name, encoded, 0o666)
}
