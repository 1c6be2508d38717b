// Package compiler turns a kernel's signature into a Program. The tables in
// passes.go are the whole pipeline.
package compiler

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/emit"
	"github.com/gotile/gotile/internal/compiler/front"
	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
)

// Targets lists what Compile can compile for.
var Targets = []string{"sm_90a", "sm_80"}

// Options are for testing the compiler. None changes what a kernel computes.
type Options struct {
	Verify      bool               // check the IR after each pass
	Disable     []string           // of OptionalPasses
	AssertFacts bool               // check at run time what is proved of each integer
	Changed     func(pass string)  // is told of each optional pass that did something
	Emitted     func(*abi.Program) // is shown the result, and may spoil it
	// Stage is shown what each stage leaves. Only the schedule leaves a plan.
	Stage func(name string, f *ir.Func, plan *schedule.Plan)
}

// WithEnvironment adds what GOTILE_VERIFY, GOTILE_ASSERT and GOTILE_DISABLE ask for.
func (o Options) WithEnvironment() Options {
	o.Verify = o.Verify || os.Getenv("GOTILE_VERIFY") != ""
	o.AssertFacts = o.AssertFacts || os.Getenv("GOTILE_ASSERT") != ""
	o.Disable = slices.Concat(o.Disable, strings.FieldsFunc(os.Getenv("GOTILE_DISABLE"), func(c rune) bool { return c == ',' }))
	return o
}

// Check returns the error with which Compile would refuse the kernel.
func Check(sig *signature.Signature) (err error) {
	defer survive(&err)
	_, err = front.Compile(sig)
	return err
}

// Compile compiles a kernel for one of Targets.
func Compile(sig *signature.Signature, target string, o Options) (_ *abi.Program, err error) {
	defer survive(&err)
	if !slices.Contains(Targets, target) {
		return nil, fmt.Errorf("gotile: unknown target %q: use %s", target, strings.Join(Targets, " or "))
	}
	c := &compilation{Options: o.WithEnvironment()}
	for _, name := range c.Disable {
		if known := OptionalPasses(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("gotile: no pass %q to switch off: there are %s", name, strings.Join(known, ", "))
		}
	}
	if c.f, err = front.Compile(sig); err != nil {
		return nil, err
	}
	c.f.Recipe.Target = target
	c.dump = newDump(c.f.Name, target)
	c.after("front")
	c.pipeline()
	recipe := &c.f.Recipe
	recipe.Entry, recipe.ArgBytes = emit.EntryName(c.f.Name), max(sig.Size, 8)
	text := emit.Run(c.f).String()
	c.dump("emit.ptx", func() string { return text })
	p := &abi.Program{PTX: text, Explain: explain(c.f), Recipe: *recipe}
	if c.Emitted != nil {
		c.Emitted(p)
	}
	return p, nil
}

type compilation struct {
	Options
	f    *ir.Func
	dump func(stage string, text func() string)
}

func (c *compilation) enabled(name string) bool { return !slices.Contains(c.Disable, name) }

func (c *compilation) applied(name string) {
	if c.Changed != nil {
		c.Changed(name)
	}
}

func (c *compilation) run(passes []pass) {
	for _, p := range passes {
		if c.enabled(p.name) && p.run(c.f) {
			c.applied(p.name)
			c.after(p.name)
		}
	}
}

func (c *compilation) show(stage string, plan *schedule.Plan) {
	c.dump(stage+".ir", c.f.String)
	if c.Stage != nil {
		c.Stage(stage, c.f, plan)
	}
}

// after shows and checks what a stage left.
func (c *compilation) after(stage string) {
	c.show(stage, nil)
	if c.Verify {
		if err := ir.Verify(c.f); err != nil {
			panic(fmt.Errorf("after %s: %w", stage, err))
		}
	}
}

// ErrInternal marks a failure that is the compiler's fault, not the kernel's.
var ErrInternal = errors.New("gotile: internal compiler error, please report it")

func survive(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%w: %v\n%s", ErrInternal, r, debug.Stack())
	}
}
