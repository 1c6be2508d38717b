package front

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/internal/target"
)

// Limits on kernel code, beside those of package ir.
const (
	maxDepth    = 256       // calls within calls
	maxSteps    = 1_000_000 // expressions and statements evaluated, all told
	maxValues   = 100_000   // IR values made
	maxUnrolled = 1 << 14   // trips of a loop that must be unrolled
	maxScalars  = 1 << 14   // numbers in one Go value
	maxErrors   = 10        // mistakes reported at once
)

// Compile returns the IR of a kernel that some target has room for. Any error is a *diag.CompileError.
func Compile(sig *signature.Signature) (*ir.Func, error) { return CompileFor(sig, target.Roomiest()) }

// CompileFor is Compile for one target.
func CompileFor(sig *signature.Signature, t *target.Target) (*ir.Func, error) {
	return try(sig, t, map[token.Pos]bool{})
}

// Try is Compile for tools. It adds to passed the start of each statement that it evaluates with no mistake.
func Try(sig *signature.Signature, passed map[token.Pos]bool) (*ir.Func, error) {
	return try(sig, target.Roomiest(), passed)
}

func try(sig *signature.Signature, t *target.Target, passed map[token.Pos]bool) (*ir.Func, error) {
	known := &knowledge{card: t, world: source.WorldOf(sig.DynamicTypes()...), typeTable: newTypeTable(), plans: map[site]*plan{}, inMemory: map[site][][]int{}}
	kernelType, err := known.typeOfNode(sig.Root)
	if err != nil {
		return nil, err
	}
	// Each further evaluation follows a decision that is taken at most once for a loop or variable.
	for ; ; known.tries++ {
		c := newCompiler(sig, known)
		c.kernel(kernelType)
		if c.steps > maxSteps && len(c.errors) > 0 || !c.stale && !c.replanned(0) {
			maps.Copy(passed, c.passed)
			return c.result()
		}
	}
}

// knowledge is what one evaluation of the kernel hands to the next.
type knowledge struct {
	*typeTable
	card     *target.Target // limits the Shared arrays, and nothing else
	world    *source.World
	plans    map[site]*plan
	inMemory map[site][][]int // the fields that lead to each array of a variable that needs an address
	eager    bool             // large array arguments must be read whole
	steps    int              // of all evaluations together
	tries    int              // evaluations so far
}

// compiler is one evaluation of a kernel.
type compiler struct {
	*ir.Builder
	*knowledge
	context
	tally
	stale bool // knowledge has changed, so that the kernel must be evaluated again

	variables []*variable // by id
	jumpedTo  []*label    // for each jump
	loops     []*rolledLoop
	errors    []*diag.CompileError
	order     order

	evaluated   map[ast.Expr]bool
	passed      map[token.Pos]bool // statements
	latest      map[site]*variable // of each trace that some loop has carried
	loopOf      map[*ir.Op]*rolledLoop
	histories   map[site]*history
	chains      map[site]int   // numbers the calls at which threads meet
	targetIDs   map[string]int // numbers the options of choices
	zeros       map[types.Type]value
	tables      map[*aggregate]*ir.Value  // the address of each constant array that is in memory
	spillWrites map[*ir.Value][]*ir.Value // the addresses written in each array that is in memory
	origins     map[*ir.Op]string         // advice on making what an Op reads a constant
}

// tally holds the counts that a checkpoint restores.
type tally struct {
	failures    int // statements given up, whether or not an error was reported
	sharedBytes int
	lastShared  int // the ID of the latest Shared array
	discarded   int // IR values that were taken back
}

// context says where the evaluator is. It is restored when a statement is given up.
type context struct {
	frame  *frame
	label  *label
	scope  *scope
	yields []*yield // of the iterators being evaluated
	depth  int      // of calls
	site   site     // the chain of calls
	trace  site     // the same, told apart by the trips of unrolled loops
}

// A site is a hash that names a place in the inlined program, alike in every evaluation.
type site uint64

func (s site) at(n token.Pos) site {
	s = (s ^ site(n)) * 0x9e3779b97f4a7c15
	return s ^ s>>29
}

func newCompiler(sig *signature.Signature, known *knowledge) *compiler {
	t := sig.Root.Type
	if sig.Root.Kind == signature.Pointer {
		t = t.Elem()
	}
	return &compiler{
		Builder: ir.NewBuilder(ir.NewFunc(fmt.Sprint(t), sig)), knowledge: known,
		latest: map[site]*variable{}, targetIDs: map[string]int{}, zeros: map[types.Type]value{},
		tables: map[*aggregate]*ir.Value{}, spillWrites: map[*ir.Value][]*ir.Value{}, origins: map[*ir.Op]string{},
		evaluated: map[ast.Expr]bool{}, passed: map[token.Pos]bool{},
		loopOf: map[*ir.Op]*rolledLoop{}, histories: map[site]*history{}, chains: map[site]int{},
	}
}

// kernel evaluates the Run method of a kernel of type t.
func (c *compiler) kernel(t types.Type) {
	defer c.recoverAbandoned()
	run, _, err := source.Select(t, nil, "Run")
	if run == nil {
		refusal, ok := errors.AsType[*diag.CompileError](err)
		if !ok {
			refusal = source.Errorf(token.NoPos, "the registered source of %s has no method Run; add the file that does to the //go:embed line", typeName(t))
		}
		c.report(refusal)
		return
	}
	c.frame = &frame{at: &ast.Ident{NamePos: run.Pos(), Name: "Run"}}
	c.Pos = source.Position(run.Pos())
	c.inScope(c.Body, blockCode, "", func() []*ir.Value {
		receiver := c.argument(c.Signature.Root, t, record{})
		c.call(c.method(receiver, t, run), &call{args: []value{&aggregate{}}})
		return nil
	})
}

// work accounts for n steps of evaluation.
func (c *compiler) work(n int) {
	switch c.steps += n; {
	case c.steps > maxSteps:
		c.abandon("the kernel takes more than the limit of %d steps to inline and unroll; use run-time loops for the repetition", maxSteps)
	case c.NumValues()-c.discarded > maxValues:
		c.abandon("the kernel has more than the limit of %d operations once inlined and unrolled; use run-time loops for the repetition", maxValues)
	}
}

// note adds a line to Explain.
func (c *compiler) note(format string, args ...any) {
	if c.frame.instance != nil && !c.frame.Library {
		c.Notes = append(c.Notes, ir.Note{Pos: c.Pos, Text: fmt.Sprintf(format, args...)})
	}
}

func (c *compiler) int(n int) *ir.Value { return c.Int(ir.I64, n) }
