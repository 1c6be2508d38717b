package cache

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
)

// buildID tells this build of the program from every other, or is empty.
var buildID = sync.OnceValue(func() string {
	f, err := os.Open(OwnFile())
	if err != nil {
		return ""
	}
	defer f.Close()
	// The go command's ID is four hashes of all inputs and outputs. Other build systems set a constant.
	if object, err := elf.NewFile(f); err == nil {
		if note := object.Section(".note.go.buildid"); note != nil {
			if id, err := note.Data(); err == nil && strings.Count(string(id), "/") == 3 {
				return string(id)
			}
		}
	}
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return ""
	}
	return string(h.Sum(nil))
})

// OwnFile is the file that holds this code: the executable, or a shared library inside another program.
func OwnFile() string {
	executable, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/maps")
	here := reflect.ValueOf(trim).Pointer()
	for line := range strings.Lines(string(maps)) {
		var lo, hi uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &lo, &hi); err != nil || here < lo || here >= hi {
			continue
		}
		_, path, _ := strings.Cut(strings.TrimSpace(line), "/")
		if path = "/" + path; strings.TrimSuffix(path, " (deleted)") == executable {
			return "/proc/self/exe" // which is this build even after an upgrade
		}
		return path
	}
	return executable
}
