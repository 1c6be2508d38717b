package internal

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// files returns the text of the module's files whose paths match a pattern.
func files(t *testing.T, pattern string) map[string]string {
	texts, wanted := map[string]string{}, regexp.MustCompile(pattern)
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "shared"):
			return fs.SkipDir
		case !entry.IsDir() && wanted.MatchString(name):
			texts[name] = read(t, filepath.Join("..", name))
		}
		return nil
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return texts
}

// flatten drops indentation and alignment, and keeps lines whole.
func flatten(code string) string {
	flat := "\n"
	for line := range strings.Lines(code) {
		flat += strings.Join(strings.Fields(line), " ") + "\n"
	}
	return flat
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// Each paragraph of code in the manual is a copy of one that tests run.
func TestCodeInTheManual(t *testing.T) {
	tested := map[string][]string{}
	for language, pattern := range map[string]string{
		"go":     `^examples/.*\.go$|(^|/)example\w*_test\.go$`,
		"python": `^examples/.*\.py$|(^|/)test_\w*\.py$`,
	} {
		for _, text := range files(t, pattern) {
			tested[language] = append(tested[language], flatten(text))
		}
	}
	checked := 0
	for page, text := range files(t, `\.md$`) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			sources := tested[block[1]]
			if sources == nil {
				continue
			}
			for paragraph := range strings.SplitSeq(block[2], "\n\n") {
				checked++
				if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, flatten(paragraph)) }) {
					t.Errorf("%s has code that is in no example:\n%s", page, paragraph)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no code in the manual")
	}
}

func TestLinks(t *testing.T) {
	pages := files(t, `\.md$`)
	for page, text := range pages {
		prose := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil {
				t.Errorf("%s links to %s, which is not there", page, target)
			} else if text, ok := pages[target]; ok && link[2] != "" && !slices.Contains(anchors(text), link[2]) {
				t.Errorf("%s links to %s#%s, which is no heading", page, target, link[2])
			}
		}
	}
}

func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEnvironmentIsDocumented(t *testing.T) {
	reference := read(t, "../docs/reference.md")
	for name, text := range files(t, `\.go$`) {
		for _, variable := range regexp.MustCompile(`Getenv\("(GOTILE_\w+)"\)`).FindAllStringSubmatch(text, -1) {
			if !strings.HasSuffix(name, "_test.go") && !strings.Contains(reference, "`"+variable[1]+"`") {
				t.Errorf("%s reads %s, which docs/reference.md lacks", name, variable[1])
			}
		}
	}
}

func TestExportedNamesHaveComments(t *testing.T) {
	positions, described := token.NewFileSet(), map[string]bool{}
	for name, text := range files(t, `\.go$`) {
		if isInternal(name) || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "examples/") {
			continue
		}
		file, err := parser.ParseFile(positions, name, text, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		described[path.Dir(name)] = described[path.Dir(name)] || file.Doc != nil
		if file.Name.Name == "main" {
			continue
		}
		for _, id := range uncommented(file) {
			t.Errorf("%v: %s has no doc comment", positions.Position(id.Pos()), id.Name)
		}
	}
	for dir, ok := range described {
		if !ok {
			t.Errorf("the package in %s has no doc comment", dir)
		}
	}
}

// uncommented returns the exported names that no comment covers.
func uncommented(file *ast.File) (names []*ast.Ident) {
	need := func(id *ast.Ident, comments ...*ast.CommentGroup) {
		if id.IsExported() && !slices.ContainsFunc(comments, func(c *ast.CommentGroup) bool { return c.Text() != "" }) {
			names = append(names, id)
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil || isExportedType(decl.Recv.List[0].Type) {
				need(decl.Name, decl.Doc)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					need(spec.Name, decl.Doc, spec.Doc)
				case *ast.ValueSpec:
					for _, id := range spec.Names {
						need(id, decl.Doc, spec.Doc, spec.Comment)
					}
				}
			}
		}
	}
	return names
}

func isExportedType(receiver ast.Expr) bool {
	for node := range ast.Preorder(receiver) {
		if id, ok := node.(*ast.Ident); ok {
			return id.IsExported()
		}
	}
	return false
}
