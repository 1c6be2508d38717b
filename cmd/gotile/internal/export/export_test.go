package export

import (
	"path/filepath"
	"testing"

	"github.com/gotile/gotile/internal/toolstest"
)

// With --output . the Python package's folder is the Go package's.
func TestAnEarlierExportIsNoLayer(t *testing.T) {
	dir := t.TempDir()
	toolstest.Write(t, filepath.Join(dir, "operators.py"), generated+"old")
	for own, module := range map[string]string{generated + "old": "__init__.py", "mine": "_go.py"} {
		toolstest.Write(t, filepath.Join(dir, "__init__.py"), own)
		files := map[string][]byte{"__init__.py": []byte("new"), "operators.py": []byte("new")}
		if err := addOwnLayer(files, dir); err != nil || string(files[module]) != "new" || string(files["operators.py"]) != "new" {
			t.Errorf("beside %q, got %q, %v", own, files, err)
		}
	}
}

func TestHandWrittenPythonIsNotOverwritten(t *testing.T) {
	for _, name := range []string{"__init__.py", "operators.py"} {
		for text, want := range map[string]bool{"mine": true, generated: false} {
			dir := t.TempDir()
			if toolstest.Write(t, filepath.Join(dir, name), text); isOthers(dir) != want {
				t.Errorf("with %q in %s, isOthers is not %v", text, name, want)
			}
		}
	}
}
