// Package compiler turns a kernel's signature into a Program. The table in
// passes.go has every step.
package compiler

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/explain"
	"github.com/gotile/gotile/internal/compiler/front"
	"github.com/gotile/gotile/internal/compiler/nvptx/emit"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/target"
)

// Options are for testing the compiler. None changes what a kernel computes.
type Options struct {
	Verify      bool               // check the IR after each pass
	Disable     []string           // of OptionalPasses
	AssertFacts bool               // check at run time what is proved of each integer
	Changed     func(pass string)  // is told of each optional pass that did something
	Emitted     func(*abi.Program) // is shown the result, and may spoil it
	// Stage is shown what the front end leaves, and each pass that changes something.
	Stage func(name string, f *ir.Func)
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

// Compile compiles a kernel for the target of the given name.
func Compile(sig *signature.Signature, name string, o Options) (_ *abi.Program, err error) {
	defer survive(&err)
	t := target.Named(name)
	if t == nil {
		return nil, fmt.Errorf("gotile: unknown target %q: use one of %s", name, strings.Join(target.Names(), ", "))
	}
	o = o.WithEnvironment()
	for _, name := range o.Disable {
		if known := OptionalPasses(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("gotile: no pass %q to switch off: there are %s", name, strings.Join(known, ", "))
		}
	}
	f, err := front.CompileFor(sig, t)
	if err != nil {
		return nil, err
	}
	f.Recipe = abi.Recipe{Target: t.Name, ArgBytes: max(sig.Size, 8)}
	return finish(plan.Kernel{Func: f, Target: t}, o), nil
}

// finish takes a kernel from tile level to a Program.
func finish(k plan.Kernel, o Options) *abi.Program {
	dump := newDump(k.Name, k.Target.Name)
	after := func(name string, done int) {
		dump(name+".ir", k.String)
		if o.Stage != nil {
			o.Stage(name, k.Func)
		}
		if o.Verify {
			if err := obeysRules(k, done); err != nil {
				panic(fmt.Errorf("after %s: %w", name, err))
			}
		}
	}
	after("front", 0)
	for i, p := range passes {
		if slices.Contains(o.Disable, p.name) || p.name == assert.name && !o.AssertFacts || !p.run(&k) {
			continue
		}
		if p.optional && o.Changed != nil {
			o.Changed(p.name)
		}
		after(p.name, i+1)
	}
	k.Recipe.Entry = emit.EntryName(k.Name)
	text := emit.Run(k.Func, k.Target).String()
	dump("emit.ptx", func() string { return text })
	p := &abi.Program{PTX: text, Explain: explain.Text(k.Func), Recipe: k.Recipe}
	if o.Emitted != nil {
		o.Emitted(p)
	}
	return p
}

// ErrInternal marks a failure that is the compiler's fault, not the kernel's.
var ErrInternal = errors.New("gotile: internal compiler error, please report it")

func survive(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%w: %v\n%s", ErrInternal, r, debug.Stack())
	}
}
