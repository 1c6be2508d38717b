package trial

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/compiler"
)

// opcodesOf lists the instructions in PTX text, with all their modifiers.
func opcodesOf(ptx string) (opcodes []string) {
	for line := range strings.Lines(ptx) {
		words := strings.Fields(line)
		if len(words) > 1 && words[0][0] == '@' {
			words = words[1:]
		}
		if len(words) > 0 && 'a' <= words[0][0] && words[0][0] <= 'z' && !strings.HasSuffix(words[0], ":") {
			opcodes = append(opcodes, strings.TrimSuffix(words[0], ";"))
		}
	}
	return distinct(opcodes)
}

// A Summary counts kernels.
type Summary struct {
	Kernels, Faulting, OnTensorCores int
	Passes, Opcodes                  map[string]int
	Failures                         []Verdict
}

// Add counts one more.
func (s *Summary) Add(v Verdict) {
	s.Kernels++
	if s.Passes == nil {
		s.Passes, s.Opcodes = map[string]int{}, map[string]int{}
	}
	if v.Faults {
		s.Faulting++
	}
	if slices.ContainsFunc(v.Opcodes, func(op string) bool { return strings.Contains(op, "mma.") }) {
		s.OnTensorCores++
	}
	for _, pass := range v.Passes {
		s.Passes[pass]++
	}
	for _, op := range v.Opcodes {
		s.Opcodes[op]++
	}
	if v.Problem != "" {
		s.Failures = append(s.Failures, v)
	}
}

// Print writes the totals, and with opcodes, how many kernels held each instruction.
func (s *Summary) Print(w io.Writer, opcodes bool) {
	if opcodes {
		for _, op := range slices.Sorted(maps.Keys(s.Opcodes)) {
			fmt.Fprintf(w, "opcode %s %d\n", op, s.Opcodes[op])
		}
	}
	fmt.Fprint(w, "kernels changed by each pass:")
	for _, pass := range compiler.OptionalPasses() {
		fmt.Fprintf(w, " %s %d", pass, s.Passes[pass])
	}
	fmt.Fprintf(w, "\n%d kernels, %d failed; %d on tensor cores, %d fault on purpose, %d distinct opcodes\n",
		s.Kernels, len(s.Failures), s.OnTensorCores, s.Faulting, len(s.Opcodes))
}
