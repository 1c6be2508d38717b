// Package mock stands in for the NVIDIA driver in tests, with the simulator as its GPU. It does the
// least that CUDA promises: a queued copy reads its source late, a load holds up all other calls until
// its context is idle, and a call that could spoil a capture ends the process.
//
// Build makes a libcuda.so.1 that hands each call to this package, in the process that has its environment.
package mock

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

const variable = "GOTILE_TEST_MOCK"

// args are those of a call, and then garbage.
type args [12]uintptr

// A test is a *testing.T. Importing that package would put this one's init after that of the self-test's child.
type test interface {
	TempDir() string
	Skip(...any)
	Fatalf(string, ...any)
}

// Build returns the environment for a process that is to use the mock. It reads the names of the functions from package cuda's folder.
func Build(t test, cuda string) []string {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs cc")
	}
	needed := map[string]bool{}
	for name := range functions {
		needed[name] = true
	}
	files, _ := filepath.Glob(filepath.Join(cuda, "*.go"))
	if len(files) == 0 {
		t.Skip("needs the source")
	}
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, m := range regexp.MustCompile(`need\("(\w+)"\)`).FindAllSubmatch(source, -1) {
			needed[string(m[1])] = true
		}
	}
	const names = "a, b, c, d, e, f, g, h, i, j, k, l"
	text := "long (*handler)(const char *, long, long *);\n"
	for name := range needed {
		text += fmt.Sprintf("int %s(long %s) { long all[] = {%s}; return handler(%[1]q, %[4]d, all); }\n", name, strings.ReplaceAll(names, ", ", ", long "), names, len(name))
	}
	dir := t.TempDir()
	cc := exec.Command("cc", "-shared", "-fPIC", "-o", filepath.Join(dir, "libcuda.so.1"), "-x", "c", "-")
	cc.Stdin = strings.NewReader(text)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return []string{variable + "=1", "LD_LIBRARY_PATH=" + dir}
}

// Active reports whether this process has the mock for its driver.
func Active() bool { return os.Getenv(variable) != "" }

func init() {
	if !Active() {
		return
	}
	handler := must(purego.Dlsym(must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)), "handler"))
	*at[uintptr](handler) = purego.NewCallback(func(name *byte, length uintptr, a *args) uintptr {
		return call(unsafe.String(name, length), *a)
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func bytesAt(address, n uintptr) []byte { return unsafe.Slice(at[byte](address), n) }

func require(ok bool, format string, args ...any) {
	if !ok {
		panic("mock driver: " + fmt.Sprintf(format, args...))
	}
}
