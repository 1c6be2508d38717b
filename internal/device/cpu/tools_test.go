//go:build race

package cpu

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gotile/gotile/internal/toolstest"
)

// It belongs to go test -race, which has most of the packages built that way already.
func TestGoToolsSeeKernelCode(t *testing.T) {
	toolstest.Need(t, "go")
	source, err := os.ReadFile("testdata/racy/kernel.go")
	if err != nil {
		t.Fatal(err)
	}
	lineOf := func(text string) int {
		return 1 + bytes.Count(source[:bytes.Index(source, []byte(text))], []byte("\n"))
	}
	profile := filepath.Join(t.TempDir(), "profile")
	output, _ := exec.Command("go", "test", "-v", "-race", "-coverprofile", profile, "./testdata/racy").CombinedOutput()
	at := func(text string) string { return fmt.Sprintf("kernel.go:%d ", lineOf(text)) }
	for _, want := range []string{"--- PASS: TestAtomic", "--- FAIL: TestPlain", "--- FAIL: TestTiles", "DATA RACE", at("// races"), at("// transposes"), at("// loads")} {
		if !bytes.Contains(output, []byte(want)) {
			t.Fatalf("no %q in the output:\n%s", want, output)
		}
	}
	coverage, err := os.ReadFile(profile)
	if err != nil {
		t.Fatal(err)
	}
	for statement, runs := range map[string]int{"tile.AtomicAdd": 2, "not covered": 0} {
		if !regexp.MustCompile(fmt.Sprintf(`(?m),%d\.\d+ 1 %d$`, lineOf(statement), runs)).Match(coverage) {
			t.Errorf("%q should have run %d times:\n%s", statement, runs, coverage)
		}
	}
}
