package check

import (
	"cmp"
	"errors"
	"go/token"
	"go/types"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
	"github.com/gotile/gotile/internal/compiler/front"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/source"
)

const (
	maxCompiles  = 2000 // of one kernel, after which nothing more is reported
	maxInstances = 12
)

// A search looks for launch values under which a kernel compiles. It takes the first
// mistake, and moves to any nearby guess that gets further. If there is none, the mistake
// is settled; and it is the kernel's own, unless some guess changes how it is worded.
// What is wrong whenever it is reached is settled and reported, whichever guess meets it.
type search struct {
	instances []types.Type
	dynamic   []types.Type
	written   constants
	settled   map[token.Position]bool
	passed    map[token.Pos]bool // statements that compile under some guess
	found     []*diag.CompileError
	compiles  int
}

// An attempt is what came of compiling with one guess.
type attempt struct {
	guess    guess
	unknowns []unknown
	errors   []*diag.CompileError
}

// mistakes returns those of a kernel type that no launch can mend.
func mistakes(kernel *types.TypeName, written constants) []*diag.CompileError {
	world, importPath := worldOf(kernel), kernel.Pkg().Path()
	obj, err := world.Lookup(importPath, kernel.Name())
	if err != nil {
		return listOf(err)
	}
	s := &search{written: written, settled: map[token.Position]bool{}, passed: map[token.Pos]bool{}}
	s.dynamic = slices.DeleteFunc(kernels.Types(obj.Pkg()), func(t types.Type) bool {
		_, err := world.Lookup(importPath, t.(*types.Named).Obj().Name())
		return err != nil || unfit(t)
	})
	block, _ := world.Lookup(source.TilePath, "Block")
	numbers := kernels.Numbers(block.Pkg(), "float32", "BF16", "int32", "int8", "float64", "int", "uint32")
	rarer := kernels.Numbers(block.Pkg(), "F16", "int64", "uint8", "uint64", "int16", "uint16", "uint", "E4M3", "E5M2", "TF32", "bool")
	for _, instance := range kernels.Instances(obj.Type(), slices.Concat(numbers, s.dynamic, rarer)) {
		if s.instances = append(s.instances, instance); len(s.instances) == maxInstances {
			break
		}
	}
	if s.instances == nil {
		return nil
	}
	current, own := s.settle(s.try(guess{}), "")
	inBranches := s.otherBranches(current)
	found := slices.Concat(s.found, own, inBranches)
	slices.SortStableFunc(found, func(a, b *diag.CompileError) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
	})
	return found
}

// otherBranches returns the mistakes in the code that other flags, modes, ranks and types choose.
// One in a statement that some guess compiles is left out: it says only that the launch is wrong.
func (s *search) otherBranches(current *attempt) (found []*diag.CompileError) {
	for _, u := range current.unknowns {
		for option := 0; option < u.options && s.compiles < maxCompiles; option++ {
			if option == current.guess[u.path] {
				continue
			}
			g := maps.Clone(current.guess)
			g[u.path] = option
			if other := s.try(g); option < u.branches() {
				_, own := s.settle(other, u.path)
				found = append(found, own...)
			}
		}
	}
	return slices.DeleteFunc(found, func(e *diag.CompileError) bool {
		statement := diag.DetailOf(e).Statement
		return s.compiles >= maxCompiles || !statement.IsValid() || s.passed[statement]
	})
}

// settle gets as far as it can from an attempt, leaving the fixed unknown as it is. It returns the mistakes that no guess changes.
func (s *search) settle(current *attempt, fixed string) (_ *attempt, own []*diag.CompileError) {
	for e := s.first(current); e != nil && s.compiles < maxCompiles; e = s.first(current) {
		further, same := s.vary(current, e, fixed)
		if further != nil {
			current = further
			continue
		}
		if same && !s.settled[e.Pos] {
			own = append(own, e)
		}
		s.settled[e.Pos] = true
	}
	return current, own
}

// unfit reports whether no kernel can hold a t, which is then no guess for a type argument or an interface.
func unfit(t types.Type) bool {
	var d describer
	d.node(t, "", types.NewField(token.NoPos, nil, "", t, false))
	return len(d.refusals) > 0
}

// vary returns an attempt that gets past e. Failing that, it reports whether e is the same whatever the guess.
func (s *search) vary(current *attempt, e *diag.CompileError, fixed string) (further *attempt, same bool) {
	same = true
	for g := range current.neighbours() {
		if s.compiles >= maxCompiles {
			return nil, false
		} else if g[fixed] != current.guess[fixed] {
			continue
		}
		other := s.try(g)
		switch first := s.first(other); {
		case first != nil && first.Pos == e.Pos && diag.DetailOf(first).Width == diag.DetailOf(e).Width:
			same = same && first.Message == e.Message
		case first == nil || diag.DetailOf(first).Progress > diag.DetailOf(e).Progress:
			return other, false
		}
	}
	return nil, same
}

// first returns the earliest mistake that is not settled.
func (s *search) first(a *attempt) *diag.CompileError {
	if i := slices.IndexFunc(a.errors, func(e *diag.CompileError) bool { return !s.settled[e.Pos] }); i >= 0 {
		return a.errors[i]
	}
	return nil
}

// neighbours changes a family of unknowns, or one unknown.
func (a *attempt) neighbours() iter.Seq[guess] {
	return func(yield func(guess) bool) {
		var groups [][]unknown
		for _, f := range []family{rankFamily, integerFamily} {
			if members := slices.DeleteFunc(slices.Clone(a.unknowns), func(u unknown) bool { return u.family != f }); len(members) > 1 {
				groups = append(groups, members)
			}
		}
		for _, group := range append(slices.Collect(slices.Chunk(a.unknowns, 1)), groups...) {
			// Counted from the end, the options of a family are the same.
			for back := group[0].options; back > 0; back-- {
				g := maps.Clone(a.guess)
				changed := false
				for _, u := range group {
					g[u.path] = max(u.options-back, 0)
					changed = changed || g[u.path] != a.guess[u.path]
				}
				if changed && !yield(g) {
					return
				}
			}
		}
	}
}

func (s *search) try(g guess) *attempt {
	s.compiles++
	d := &describer{guess: g, written: s.written, dynamic: s.dynamic}
	d.kernel(choose(d, "[type]", alone, s.instances))
	a := &attempt{g, d.unknowns, d.refusals}
	if a.errors == nil {
		_, err := front.Try(&d.sig, s.passed)
		a.errors = listOf(err)
	}
	for _, e := range a.errors {
		if strings.HasSuffix(e.Message, front.UnknownType) {
			s.settled[e.Pos] = true
		} else if diag.DetailOf(e).Always && !slices.ContainsFunc(s.found, func(old *diag.CompileError) bool { return old.Pos == e.Pos }) {
			s.settled[e.Pos], s.found = true, append(s.found, e)
		}
	}
	return a
}

func listOf(err error) []*diag.CompileError {
	if e, ok := errors.AsType[*diag.CompileError](err); ok {
		return diag.Split(e)
	} else if err != nil {
		return []*diag.CompileError{{Message: err.Error()}}
	}
	return nil
}
