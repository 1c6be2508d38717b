package python_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/device/cuda/testdata/mock"
	"github.com/gotile/gotile/internal/toolstest"
)

// TestExportedPackages installs three wheels, whose Go runtimes then share a process, and runs the tests in Python.
func TestExportedPackages(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	toolstest.Need(t, "go", "gcc")
	toolstest.NeedPython(t, "numpy", "torch", "pytest", "pip")
	dir := t.TempDir()
	command, dist, site := filepath.Join(dir, "gotile"), filepath.Join(dir, "dist"), filepath.Join(dir, "site")
	sh := toolstest.Shell{Env: []string{"PYTHONPATH=" + site, "GOTILE_DEVICE="}}
	sh.Run(t, "go", "build", "-o", command, "../cmd/gotile")
	install := []string{"-m", "pip", "install", "--no-index", "--disable-pip-version-check", "--target", site}
	for _, pkg := range []string{"./testdata/probes", "../examples/pytorch/mykernels", "./ops"} {
		install = append(install, strings.TrimSpace(sh.Run(t, command, "export", "--python", "-o", dist, pkg)))
	}
	sh.Run(t, "python3", install...)

	t.Run("calls", func(t *testing.T) {
		t.Log(sh.Run(t, "python3", "-m", "pytest", "-q", "-rP", "--show-capture=stdout", "-p", "no:cacheprovider", "test_calls.py", "test_operators.py", "test_ops.py"))
	})
	t.Run("on a mock driver", func(t *testing.T) {
		sh := toolstest.Shell{Env: append(mock.Build(t, "../internal/device/cuda"), sh.Env...)}
		sh.Run(t, "python3", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_mock.py")
	})
	t.Run("self-test", func(t *testing.T) {
		for _, driver := range [][]string{nil, append(mock.Build(t, "../internal/device/cuda"), "GOTILE_TEST_MOCK_CARD=89")} {
			toolstest.Shell{Env: append(driver, sh.Env...)}.Run(t, "python3", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_selftest.py")
		}
	})
	t.Run("lint", func(t *testing.T) {
		toolstest.Need(t, "ruff", "mypy")
		sh.Run(t, "ruff", "check", "--no-cache", dist+"/probes", dist+"/mykernels")
		sh.Run(t, "ruff", "format", "--no-cache", "--diff", dist+"/probes", dist+"/mykernels")
		// Under --strict, an ignore that is not needed is an error.
		toolstest.Write(t, filepath.Join(dist, "use.py"), `import mykernels, numpy, probes
x = numpy.zeros(3)
mykernels.AllToAll(Src=x, Peers=[x], Rank=1)
probes.Axpy(X=1)  # type: ignore[arg-type]
`)
		toolstest.Shell{Dir: dist}.Run(t, "mypy", "--strict", "use.py")
	})
}
