//go:build unix

package native

import (
	"strings"
	"syscall"
	"testing"
)

func TestWritingReadOnlyMemoryIsAFault(t *testing.T) {
	memory, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Munmap(memory)
	for name, body := range map[string]func(Block){
		"block":  func(Block) { memory[0] = 1 },
		"thread": func(Block) { Threads(2, func(Thread) { memory[0] = 1 }) },
	} {
		if err := Run(t.Context(), Grid{Counts: [3]int{1, 1, 1}}, body); err == nil || !strings.Contains(err.Error(), "read-only or not mapped") {
			t.Errorf("in a %s: got %v", name, err)
		}
	}
}
