//go:build !android

package cuda

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

// library is a shared library, loaded at run time.
type library uintptr

// openLibrary's error is os.ErrNotExist if the library itself is missing, and not merely broken.
func openLibrary(name string) (library, error) {
	runtime.LockOSThread() // the reason for a failure is left with the thread
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil && strings.Contains(err.Error(), name+": cannot open shared object file") && !strings.Contains(err.Error(), "denied") {
		return 0, fmt.Errorf("%s: %w", name, os.ErrNotExist)
	}
	return library(handle), err
}

func (l library) symbol(name string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(uintptr(l), name)
}
