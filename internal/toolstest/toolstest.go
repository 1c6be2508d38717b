// Package toolstest lets tests run other programs, and skips them where one is missing.
package toolstest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Need skips the test unless each program is on the PATH.
func Need(t *testing.T, programs ...string) {
	t.Helper()
	if slices.Contains(programs, "go") {
		watchSources()
	}
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skipf("needs %s", name)
		}
	}
}

// NeedPython skips the test unless python3 has each module.
func NeedPython(t *testing.T, modules ...string) {
	t.Helper()
	watchSources()
	const script = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.Command("python3", append([]string{"-c", script}, modules...)...).Run() != nil {
		t.Skipf("needs python3 with %s", strings.Join(modules, ", "))
	}
}

// watchSources lists the module's folders. go test does not see what other programs read, and would report a cached pass after that has changed.
var watchSources = sync.OnceFunc(func() {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(file, "../../..")
	filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if path == filepath.Join(root, ".git") {
			return fs.SkipDir
		}
		return nil
	})
})

// Shell is a working directory and some more environment variables.
type Shell struct {
	Dir string
	Env []string
}

// Run returns the standard output of a command, and ends the test if that fails.
func (s Shell) Run(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = s.Dir, &stderr
	cmd.Env = append(cmd.Environ(), s.Env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Write makes a file.
func Write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}
