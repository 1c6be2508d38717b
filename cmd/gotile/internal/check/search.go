package check

import (
	"errors"
	"go/token"
	"go/types"
	"iter"
	"maps"
	"regexp"
	"slices"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/source"
)

const (
	maxCompiles  = 2000 // of one kernel, after which nothing more is reported
	maxInstances = 12
)

// unconditional matches the refusals of what the language lacks, whatever the launch.
var unconditional = regexp.MustCompile(`^(kernel code (cannot use|has no|may not)|field )`)

// A search looks for launch values under which a kernel compiles. It takes the first
// mistake, and moves to any nearby guess that gets further. If there is none, the mistake
// is settled; and it is the kernel's own, unless some guess changes how it is worded.
type search struct {
	instances []types.Type
	dynamic   []types.Type
	written   constants
	settled   map[token.Position]bool
	compiles  int
}

// An attempt is what came of compiling with one guess.
type attempt struct {
	guess    guess
	unknowns []unknown
	errors   []*diag.CompileError
}

// mistakes returns those of a kernel type that no launch can mend.
func mistakes(importPath, name string, written constants) (found []*diag.CompileError) {
	obj, err := source.Lookup(importPath, name)
	if err != nil {
		return listOf(err)
	}
	s := &search{written: written, settled: map[token.Position]bool{}}
	s.dynamic = slices.DeleteFunc(kernels.Types(obj.Pkg()), unfit)
	numbers := kernels.Numbers(kernels.Tile(obj.Type()), "float32", "BF16", "int32", "int8", "float64", "int", "uint32")
	if s.instances = kernels.Instances(obj.Type(), append(numbers, s.dynamic...), maxInstances); s.instances == nil {
		return nil
	}
	current := s.try(guess{})
	for e := s.first(current); e != nil && s.compiles < maxCompiles; e = s.first(current) {
		further, own := (*attempt)(nil), true
		if !unconditional.MatchString(e.Message) {
			further, own = s.vary(current, e)
		}
		if further != nil {
			current = further
			continue
		}
		s.settled[e.Pos] = true
		if own {
			found = append(found, e)
		}
	}
	return append(found, s.otherBranches(current)...)
}

// otherBranches looks for what the language lacks in the code that other flags, modes and types choose.
func (s *search) otherBranches(current *attempt) (found []*diag.CompileError) {
	for _, u := range current.unknowns {
		for option := 0; option < u.branches() && s.compiles < maxCompiles; option++ {
			if option == current.guess[u.path] {
				continue
			}
			g := maps.Clone(current.guess)
			g[u.path] = option
			for _, e := range s.try(g).errors {
				if !s.settled[e.Pos] && unconditional.MatchString(e.Message) {
					s.settled[e.Pos], found = true, append(found, e)
				}
			}
		}
	}
	return found
}

// unfit reports whether no kernel can hold a t, which is then no guess for a type argument or an interface.
func unfit(t types.Type) bool {
	var d describer
	d.node(t, "", types.NewField(token.NoPos, nil, "", t, false))
	return len(d.refusals) > 0
}

// vary returns an attempt that gets past e. Failing that, it reports whether e is the same whatever the guess.
func (s *search) vary(current *attempt, e *diag.CompileError) (further *attempt, same bool) {
	same = true
	for g := range current.neighbours() {
		if s.compiles >= maxCompiles {
			return nil, false
		}
		other := s.try(g)
		switch first := s.first(other); {
		case first != nil && first.Pos == e.Pos && diag.DetailOf(first).Width == diag.DetailOf(e).Width:
			same = same && first.Message == e.Message
		case first == nil || slices.Compare(when(first), when(e)) > 0:
			return other, false
		}
	}
	return nil, same
}

// when orders mistakes about as the front end meets them: an expression ends after its operands.
func when(e *diag.CompileError) (offsets []int) {
	for _, call := range slices.Backward(diag.DetailOf(e).Calls) {
		offsets = append(offsets, call.Pos.Offset)
	}
	return append(offsets, e.Pos.Offset+diag.DetailOf(e).Width)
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
	d.sig.Root = d.node(choose(d, "[type]", alone, s.instances), "", nil)
	if d.refusals != nil {
		return &attempt{g, d.unknowns, d.refusals}
	}
	return &attempt{g, d.unknowns, listOf(compiler.Check(&d.sig))}
}

func listOf(err error) []*diag.CompileError {
	if e, ok := errors.AsType[*diag.CompileError](err); ok {
		return diag.Split(e)
	} else if err != nil {
		return []*diag.CompileError{{Message: err.Error()}}
	}
	return nil
}
