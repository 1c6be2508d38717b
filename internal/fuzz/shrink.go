package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gotile/gotile/internal/fuzz/generate"
	"github.com/gotile/gotile/internal/fuzz/trial"
)

// writeRegression shrinks a failing kernel, and adds it to package regress.
func (b *builder) writeRegression(k kernel, flags []string) error {
	k, verdict, err := shrink(k, func(kernels []kernel) ([]trial.Verdict, error) { return b.try(kernels, flags...) })
	if err != nil {
		return err
	}
	path := filepath.Join(b.root, "internal", "fuzz", "regress", fmt.Sprintf("seed%d_test.go", k.seed))
	fmt.Printf("%v\nwrote %s\n", verdict, path)
	return os.WriteFile(path, []byte(k.generate("regress").Source), 0o666)
}

// shrink prunes a failing kernel for as long as it keeps its problem. Builds are
// what costs, so each round tries many prunings in one, and then those that worked, together.
func shrink(k kernel, try func([]kernel) ([]trial.Verdict, error)) (kernel, trial.Verdict, error) {
	first, err := try([]kernel{k})
	if err != nil {
		return k, trial.Verdict{}, err
	}
	if !slices.ContainsFunc(first, failed) {
		return k, trial.Verdict{}, fmt.Errorf("%s does not fail", k.name)
	}
	verdict := first[0]
	// failing tries k without each set of nodes, and keeps the smallest that fails alike.
	failing := func(sets [][]generate.Node) (kept [][]generate.Node, err error) {
		candidates := make([]kernel, len(sets))
		for i, set := range sets {
			candidates[i] = kernel{fmt.Sprint(k.name, "_", i), k.seed, slices.Concat(k.pruned, set)}
		}
		verdicts, err := try(candidates)
		for i, c := range candidates {
			at := slices.IndexFunc(verdicts, func(v trial.Verdict) bool { return v.Name == c.name })
			if at < 0 || verdicts[at].Problem != verdict.Problem {
				continue
			}
			kept = append(kept, sets[i])
			if c.name = k.name; c.size() < k.size() {
				k, verdict = c, verdicts[at]
			}
		}
		return kept, err
	}
	needed := map[generate.Node]bool{}
	for {
		var singles [][]generate.Node
		for _, n := range k.largestNodes(needed) {
			singles, needed[n] = append(singles, []generate.Node{n}), true
		}
		if len(singles) == 0 {
			return k, verdict, nil
		}
		removable, err := failing(singles)
		var together [][]generate.Node
		for i, set := range removable {
			delete(needed, set[0])
			if i > 0 {
				together = append(together, slices.Concat(removable[:i+1]...))
			}
		}
		if len(together) > 0 && err == nil {
			_, err = failing(together)
		}
		if err != nil {
			return k, verdict, err
		}
	}
}

func (k kernel) size() int { return len(k.generate("p").Source) }

const candidatesPerRound = 24

// largestNodes lists the nodes whose pruning would save most.
func (k kernel) largestNodes(except map[generate.Node]bool) (nodes []generate.Node) {
	sizes, whole := map[generate.Node]int{}, k.size()
	for _, n := range k.generate("p").Nodes {
		if except[n] {
			continue
		}
		if sizes[n] = (kernel{k.name, k.seed, append(slices.Clip(k.pruned), n)}).size(); sizes[n] < whole {
			nodes = append(nodes, n)
		}
	}
	slices.SortStableFunc(nodes, func(a, b generate.Node) int { return sizes[a] - sizes[b] })
	return nodes[:min(len(nodes), candidatesPerRound)]
}
