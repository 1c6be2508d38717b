package cuda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

func TestMain(m *testing.M) {
	if os.Getenv("GOTILE_TEST_OPEN") != "" {
		_, err := Identify(0)
		fmt.Printf("absent=%t %v", errors.Is(err, device.ErrAbsent), err)
		return
	}
	m.Run()
}

// stubDriver is C source in which every function succeeds and does nothing, but for cuInit and the version.
func stubDriver(version, initResult int) string {
	text := fmt.Sprintf("int cuDriverGetVersion(int *v) { *v = %d; return 0; }\nint cuInit(void) { return %d; }\n", version, initResult)
	for _, f := range functions {
		if f != cuInit {
			text += fmt.Sprintf("int %s(void) { return 0; }\n", f.name)
		}
	}
	return text
}

// Only an absent driver or GPU may send the default device to the CPU.
func TestBrokenIsNotAbsent(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs Linux and a C compiler")
	}
	for want, source := range map[string]string{
		"absent=true no NVIDIA GPU":      stubDriver(13000, errNoDevice),
		"absent=false .*cuInit.*803":     stubDriver(13000, 803),
		"absent=false .*toolkit's stub":  "int cuDriverGetVersion(int *v) { return 34; }",
		"absent=false .*LD_LIBRARY_PATH": stubDriver(13000, errStubLibrary),
		"absent=false .*its version":     stubDriver(0, 0),
		"absent=false .*CUDA 11.8":       stubDriver(11080, 0),
		"absent=false .*cuLaunchKern":    strings.Replace(stubDriver(13000, 0), "cuLaunchKernel", "other", 1),
		"absent=false .*libcuda.so.1":    "",
	} {
		dir := t.TempDir()
		library := filepath.Join(dir, "libcuda.so.1")
		if source == "" {
			os.WriteFile(library, []byte("no library"), 0o666)
		} else {
			cc := exec.Command("cc", "-shared", "-fPIC", "-o", library, "-x", "c", "-")
			cc.Stdin = strings.NewReader(source)
			if out, err := cc.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
		self, _ := os.Executable()
		open := exec.Command(self)
		open.Env = append(os.Environ(), "GOTILE_TEST_OPEN=1", "LD_LIBRARY_PATH="+dir)
		if out, err := open.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(out) {
			t.Errorf("got %s (%v), want %s", out, err, want)
		}
	}
}

func TestMissingLibrary(t *testing.T) {
	var all sync.WaitGroup
	for range 200 { // so that goroutines change threads
		all.Go(func() {
			if _, err := openLibrary("libgotile-none.so.1"); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("got %v", err)
			}
		})
	}
	all.Wait()
}

// The sizes are those of cuda.h.
func TestStructSizes(t *testing.T) {
	got := [...]uintptr{unsafe.Sizeof(poolProps{}), unsafe.Sizeof(launchConfig{}), unsafe.Sizeof(launchAttribute{}), unsafe.Sizeof(rows{})}
	if want := [...]uintptr{88, 56, 72, 128}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
