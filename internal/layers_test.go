// These tests hold the whole module to what its manual says.
package internal

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/toolstest"
)

const module = "github.com/gotile/gotile"

// list runs go list at the root of the module, and returns the words of each line.
func list(t *testing.T, format string, args ...string) (lines [][]string) {
	toolstest.Need(t, "go")
	for line := range strings.Lines(toolstest.Shell{Dir: ".."}.Run(t, "go", append([]string{"list", "-f", format}, args...)...)) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// layers maps each name in the table of docs/architecture.md to its row.
type layers map[string]int

func readLayers(t *testing.T) layers {
	_, section, _ := strings.Cut(read(t, "../docs/architecture.md"), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`([^`{]*)\\{?([^`}]*)}?`").FindAllStringSubmatch(cell, -1) {
			for last := range strings.SplitSeq(name[2], ",") {
				rows[path.Join(module, name[1]+last)] = row
			}
		}
	}
	return rows
}

// of returns the row of a package, or of the nearest folder above it. The root stands only for itself.
func (l layers) of(pkg string) (row int, ok bool) {
	if pkg == module {
		pkg += "/gotile"
	}
	for dir := pkg; dir != module; dir = path.Dir(dir) {
		if row, ok = l[dir]; ok {
			break
		}
		if row, ok = l[path.Dir(dir)+"/*"]; ok {
			break
		}
	}
	return row, ok
}

func inModule(pkg string) bool { return pkg == module || strings.HasPrefix(pkg, module+"/") }

func isInternal(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }

func TestImportsPointDown(t *testing.T) {
	rows := readLayers(t)
	for _, line := range list(t, `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...") {
		pkg := line[0]
		own, ok := rows.of(pkg)
		if !ok {
			t.Errorf("%s is not in the table of docs/architecture.md", pkg)
		}
		public := pkg == module+"/ops" || pkg == module+"/arrays" || strings.HasPrefix(pkg, module+"/examples/")
		for _, imported := range line[1:] {
			if imported == "github.com/ebitengine/purego" && pkg != module+"/internal/device/cuda" {
				t.Errorf("%s imports purego, but cuda alone touches the driver", pkg)
			}
			if !inModule(imported) {
				continue
			}
			if row, ok := rows.of(imported); ok && row < own {
				t.Errorf("%s imports %s, which is above it in docs/architecture.md", pkg, imported)
			}
			if public && isInternal(imported) {
				t.Errorf("%s imports %s, which a user could not", pkg, imported)
			}
		}
	}
}

// If they shared more, they could share a mistake.
func TestSimIsApartFromTheCompiler(t *testing.T) {
	for _, line := range list(t, "{{.ImportPath}}", "-deps", "./internal/device/sim") {
		if regexp.MustCompile(`^` + module + `/internal/(compiler|ir|linear|narrow|source)\b`).MatchString(line[0]) {
			t.Errorf("sim depends on %s", line[0])
		}
	}
}

func TestOutsideModules(t *testing.T) {
	allowed := []string{module, "github.com/ebitengine/purego", "github.com/x448/float16", "golang.org/x/sys"}
	for _, line := range list(t, "{{with .Module}}{{.Path}}{{end}}", "-deps", ".", "./tile", "./mathf", "./layout", "./ops", "./arrays", "./peer") {
		if !slices.Contains(allowed, line[0]) {
			t.Errorf("every user's program would link %s", line[0])
		}
	}
}
