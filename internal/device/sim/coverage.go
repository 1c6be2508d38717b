package sim

import (
	"maps"
	"sync"
)

var coverage = struct {
	sync.Mutex
	executed map[string]bool
}{executed: map[string]bool{}}

// Coverage maps each opcode that this process has launched, with all its
// qualifiers, to whether a thread has executed it.
func Coverage() map[string]bool {
	coverage.Lock()
	defer coverage.Unlock()
	return maps.Clone(coverage.executed)
}

func noteCoverage(opcodes []string, executed []bool) {
	coverage.Lock()
	defer coverage.Unlock()
	for i, opcode := range opcodes {
		coverage.executed[opcode] = coverage.executed[opcode] || executed[i]
	}
}
