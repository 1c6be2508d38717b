package kernels

import (
	"encoding/json"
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

// New returns the expression for a pointer to a zero value of t.
func (p *Program) New(t types.Type) string { return "new(" + p.spell(t) + ")" }

// Instance returns the expression for one of the package's types or functions, given its type arguments if it has any.
func (p *Program) Instance(obj types.Object, typeArgs []types.Type) string {
	var args []string
	for _, t := range typeArgs {
		args = append(args, p.spell(t))
	}
	if args == nil {
		return obj.Name()
	}
	return obj.Name() + "[" + strings.Join(args, ", ") + "]"
}

func (p *Program) spell(t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == p.pkg.Types {
			return ""
		}
		return p.importName(other.Path())
	})
}

// Call adds a call of a function in the given folder of gotile's module. The arguments are Go expressions.
func (p *Program) Call(folder, function string, args ...string) {
	fmt.Fprintf(&p.body, "\t%s.%s(%s)\n", p.importName(path.Join(Module, folder)), function, strings.Join(args, ", "))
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
