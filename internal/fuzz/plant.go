package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/fuzz/trial"
)

// A mistake is an edit of the compiler that the fuzzer must notice.
type mistake struct{ what, file, right, wrong string }

var mistakes = []mistake{
	{"a loop variable is a multiple of its step", "facts/walk.go", "w.define(p, g.taken)", `w.define(p, g.taken)
		if again := op.Regions[0].Last(); again.Code == ir.Continue && again.Target == op {
			if next := again.Args[p.Index]; next.Is(ir.Add) && next.Def.Args[0] == p && next.Def.Args[1].IsConst() {
				w.define(p, g.taken.and(multipleOf(Exactly(next.Def.Args[1].Int()).Multiple())))
			}
		}`},
	{"an interface's method value copies its receiver at once", "front/method.go", "return &wrapper{t, m, []value{x}}", "return c.method(x, t, m)"},
	{"a type parameter's method value copies its receiver at once", "front/method.go", "generic && !is", "false && generic && !is"},
	{"a remainder is never negative", "facts/arithmetic.go", "max(min(x.Lo, 0), 1-y.Hi)", "0"},
	{"a sum never overflows", "facts/arithmetic.go", "if !addable(x, y) {", "if false {"},
	{"division by a constant ignores the sign", "opt/divide.go", "if ofX.Natural() {", "if true {"},
	{"two loads of one address are merged", "opt/cse.go", "case ir.Check, ", "case ir.Load, ir.Check, "},
	{"any int fits in 32 bits", "opt/narrow.go", "return !f.Fits(k) ||", "return k == ir.U32 && !f.Fits(k) ||"},
	{"a product fuses through a conversion", "opt/fuse.go", "func Fuse(f *ir.Func) bool {", "func Fuse(f *ir.Func) bool {\nDropMarks(f)"},
	{"a load may pass a store to the same place", "opt/alias.go", "return -b.size < distance && distance < a.size", "return distance == 1<<40"},
	{"an unrolled loop tests only its first trip", "opt/unroll.go", "m := l.counters(b, params, trip)", "m := l.counters(b, params, 0*trip)"},
	{"a write after a read needs no barrier", "memory/memory.go", "u.writes&(t.reads|t.adds)", "u.writes&t.adds"},
	{"a loop's trips need no barrier between them", "plan/sync/barriers.go", "order(k, mem, known, op.Regions[0], pending.Union(mem.OrderedWithin(op)))", "order(k, mem, known, op.Regions[0], pending)"},
	{"any store in a counted loop is lone", "plan/sync/lone.go", ">= int64(extent)", ">= 0*int64(extent)"},
	{"loads run ahead of the stores they depend on", "plan/partition/partition.go", "case earlier.Conflicts(", "case false && earlier.Conflicts("},
	{"a stage is released while a product reads it", "plan/sync/waits.go", "op.Attr = running", "op.Attr = running + 1"},
	{"TMA clips at the edge of a view", "lower/tma.go", "l.And(clips, l.Eq(l.Add(origin, dim), whole))", "clips"},
	{"every row of an aligned array is aligned", "lower/window.go", "if other != axis && ", "if false && other != axis && "},
	{"Reduce's function commutes", "plan/span.go", "if along.Unordered {", "if true {"},
	{"scratch memory is free at once", "lower/scratch.go", "if l.taken.from < l.busy.to && l.busy.from < l.taken.to {", "if false {"},
	{"any barrier frees a factor's scratch", "lower/scratch.go", "if l.busy == (extent{}) &&", "if false &&"},
	{"padding: any function may see it", "lower/padding.go", "op.Effect() == ir.Pure", "true"},
	{"padding: a reduction may take it in", "lower/along.go", "bit&odd != 0 {", "false {"},
	{"padding: it is zeros along K", "lower/padding.go", "l.Select(l.isElement(op.Args[0].Type, r), ", "l.Select(l.Bool(true), "},
	{"pipeline: a stage is free before it is read", "plan/pipeline/graph.go", "g.connect(reader, n, 0)", "_ = reader"},
	{"pipeline: a factor's registers are free once its product starts", "plan/pipeline/graph.go", "!plan.IsShared(a) {", "false {"},
	{"pipeline: stores may change places", "plan/pipeline/graph.go", "return append(needed, effects)", "return needed"},
	{"pipeline: a way out need not finish its trip's stores", "plan/pipeline/expand.go", "faults && slices", "(faults || true) && slices"},
	{"pipeline: what the next trip starts with may lag", "plan/pipeline/search.go", "of.pinned() == nil", "true"},
	{"pipeline: only its own trip holds a node back", "plan/pipeline/order.go", "l[to.index]+from.trips", "l[to.index] && from.trips == 0"},
	{"pipeline: every trip may go the short way", "plan/pipeline/split.go", "leaves = b.Or(leaves, b.Ne(", "_ = b.Or(leaves, b.Ne("},
	{"pipeline: the last check speaks for all", "plan/pipeline/guards.go", "b.And(ok, check.Args[0])", "check.Args[0]"},
	{"pipeline: a turn may hold a way out", "plan/pipeline/pingpong.go", "case isFence(op):", "case false:"},
	{"pipeline: a primed loop starts from zeros", "lower/wgmma.go", "withoutPadding(op.Args[0].Type, l.get(op.Args[0])))", "l.zeros(op.Result().Kind(), op.Result().Type.PerThread()))"},
	{"a way out may keep its stage", "plan/sync/tokens.go", "k.Before(way.Ops[0], release)", "_ = way"},
	{"a long loop ends with its first stretch", "plan/sync/polls.go", "b.Le(c.Bound, counter)", "b.Le(end, counter)"},
	{"a producer need not know the ways out after its load", "plan/partition/slice.go", "loop == nil ||", "true ||"},
	{"a producer may work from memory that changes", "plan/partition/slice.go", "!s.memory.Constant(", "false && !s.memory.Constant("},
	{"the loads of one trip may share a channel", "plan/partition/channels.go", "&& !slices.ContainsFunc(c.sites,", "&& !slices.ContainsFunc(c.sites[:0],"},
	{"a stashed tile is its own transpose", "plan/alloc/stash.go", "fmt.Sprint(root.ID, ", `fmt.Sprintf("%[1]d%.0[2]T", root.ID, `},
	{"TMA adds floats as integers", "plan/tma.go", "op.Code == ir.TileAdd &&", "false &&"},
	{"TMA may add to what the block reads later", "plan/partition/stores.go", "own.Conflicts(after)", "op.Code == ir.TileStore && own.Conflicts(after)"},
	{"skips: the loop goes on from before the trips that were skipped", "plan/pipeline/skips.go", "slices.Concat(carried, passed)", "slices.Concat(carried[:0], passed)"},
	{"pair-trips: the odd trip starts from the first", "opt/unroll.go", "loop.Args = l.unroll(b, trips) })", "l.unroll(b, trips) })"},
	{"strips: any reduction takes them in any order", "plan/strips/reduce.go", "switch overhangs :=", "along.Unordered = true\nswitch overhangs :="},
	{"strips: a row may be loaded after it has changed", "plan/strips/hold.go", "!h.memory.Constant(", "false && !h.memory.Constant("},
}

// edits returns the file of the repository at root as it is with the mistake, by its name.
func (m mistake) edits(root string) (map[string]string, error) {
	file := "internal/compiler/" + m.file
	text, err := os.ReadFile(filepath.Join(root, file))
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(text), m.right); n != 1 {
		return nil, fmt.Errorf("cannot plant that %s: %s holds %q %d times, not once; update internal/fuzz/plant.go", m.what, file, m.right, n)
	}
	return map[string]string{file: strings.Replace(string(text), m.right, m.wrong, 1)}, nil
}

// plant builds the kernels against a compiler with each mistake in turn, and wants one of them to fail.
func (b *builder) plant(kernels []kernel, only *regexp.Regexp, flags []string) error {
	var missed, finders []string
	for _, m := range mistakes {
		if !only.MatchString(m.what) {
			continue
		}
		var err error
		if b.edits, err = m.edits(b.root); err != nil {
			return err
		}
		verdicts, err := b.try(kernels, append(flags, "-stop", "1")...)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(verdicts, failed); i >= 0 {
			fmt.Printf("%s: found after %d kernels, by %.150s\n", m.what, i, strings.ReplaceAll(verdicts[i].String(), "\n", " "))
			finders = append(finders, verdicts[i].Name)
		} else {
			fmt.Printf("%s: missed by %d kernels\n", m.what, len(verdicts))
			missed = append(missed, m.what)
		}
	}
	b.edits = nil
	verdicts, err := b.try(kernels, append(flags, "-run", "^("+strings.Join(finders, "|")+")$")...)
	if i := slices.IndexFunc(verdicts, failed); i >= 0 {
		return fmt.Errorf("this fails with no mistake planted, too: %v", verdicts[i])
	}
	if len(missed) > 0 {
		return fmt.Errorf("not found: %s", strings.Join(missed, "; "))
	}
	return err
}

func failed(v trial.Verdict) bool { return v.Problem != "" }
