package generate

import (
	"strings"
	"testing"
)

func TestSeedDecidesTheKernel(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(50) {
		source := New("p", "K", seed).Source
		if source != New("p", "K", seed).Source || seen[source] {
			t.Errorf("seed %d gives two kernels, or another seed's", seed)
		}
		seen[source] = true
	}
}

func TestPruningAllLeavesNoStatement(t *testing.T) {
	for seed := range uint64(50) {
		source := New("p", "K", seed, New("p", "K", seed).Nodes...).Source
		if _, body, _ := strings.Cut(source, "Run(b tile.Block)"); strings.Count(body, "\n\t") != 2 {
			t.Errorf("seed %d leaves more than the checksum:\n%s", seed, body)
		}
	}
}
