//go:build !linux || android

package cuda

import (
	"fmt"
	"os"
)

type library uintptr

func openLibrary(name string) (library, error) {
	return 0, fmt.Errorf("gotile loads %s only on Linux: %w", name, os.ErrNotExist)
}

func (library) symbol(string) (uintptr, error) { return 0, os.ErrNotExist }
