// Package trial runs generated kernels natively and on a device, and compares the outcomes.
//
// Try judges one kernel. Main is a program that judges many, in worker processes.
package trial

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/internal/source"
)

func init() { source.RegisterPackage(reflect.TypeFor[kit.Launch]().PkgPath(), "kit", kit.Source) }

// A Verdict is what became of one kernel.
type Verdict struct {
	Name    string
	Problem Problem // empty if all runs agree
	Detail  string
	Faults  bool     // natively
	Passes  []string // the optional ones that changed it
	Opcodes []string // in its PTX
	Took    time.Duration
}

func (v Verdict) String() string { return fmt.Sprintf("%s: %s: %s", v.Name, v.Problem, v.Detail) }

// A Problem is a way in which a kernel fails.
type Problem string

const (
	Invalid     Problem = "fails on cpu"
	Error       Problem = "error" // from the compiler, the driver or sim's checks
	WrongFault  Problem = "wrong fault"
	WrongResult Problem = "wrong result"
	Crash       Problem = "crash"
	Hang        Problem = "hang"
)

// Name is the name of a case's type. Shrunk copies of K7 are called K7_0, K7_1 and so on.
func Name(c kit.Case) string { return reflect.TypeOf(c).Elem().Name() }

// A Variant is one way to compile a kernel.
type Variant struct {
	Device  *gotile.Device
	Options compiler.Options
}

// variantsOf returns the runs of a kernel: for the first target as users get it, for any target with one pass switched off,
// for the next with facts asserted, and for the rest as users get it. The name decides which.
func variantsOf(name string, targets []*gotile.Device, asserts bool) []Variant {
	hash := func(s string) []byte { return new(sha256.Sum256([]byte(strings.Split(name, "_")[0] + s)))[:] }
	// The pass with the least hash stays the same when others are added.
	pass := slices.MinFunc(compiler.OptionalPasses(), func(a, b string) int { return bytes.Compare(hash(a), hash(b)) })
	n := int(hash("")[0]) % len(targets)
	next := (n + 1) % len(targets)
	variants := []Variant{{targets[0], compiler.Options{}}, {targets[n], compiler.Options{Disable: []string{pass}, Verify: true}}}
	for i, dev := range targets {
		if asserted := asserts && i == next; asserted || i != 0 && i != n {
			variants = append(variants, Variant{dev, compiler.Options{AssertFacts: asserted}})
		}
	}
	return variants
}

// Try runs c on the oracle and in each variant. It redirects os.Stdout meanwhile.
func Try(c kit.Case, oracle *gotile.Device, variants []Variant) Verdict {
	v := Verdict{Name: Name(c)}
	want := run(c, oracle)
	if v.Faults = want.fault != ""; want.err != nil {
		v.Problem, v.Detail = Invalid, want.err.Error()
		return v
	}
	for _, variant := range variants {
		o := variant.Options
		o.Changed = func(pass string) { v.Passes = append(v.Passes, pass) }
		o.Emitted = func(p *abi.Program) { v.Opcodes = append(v.Opcodes, opcodesOf(p.PTX)...) }
		(*engine.Device)(variant.Device).SetOptions(o)
		got := run(c, variant.Device)
		if v.Problem, v.Detail = got.against(want); v.Problem != "" {
			v.Detail = fmt.Sprintf("%s, without %v, asserting %v: %s", variant.Device.Info().Target, o.Disable, o.AssertFacts, v.Detail)
			break
		}
	}
	v.Passes, v.Opcodes = distinct(v.Passes), distinct(v.Opcodes)
	return v
}

func distinct(s []string) []string {
	slices.Sort(s)
	return slices.Compact(s)
}

type outcome struct {
	err     error
	fault   string
	printed []string // sorted, since blocks print in any order
	memory  *memory
}

func run(c kit.Case, dev *gotile.Device) (o outcome) {
	o.memory = newMemory(dev)
	c.Make(o.memory)
	o.memory.send()
	text := captureStdout(func() { o.err = dev.Run(c) })
	o.printed = slices.Sorted(strings.Lines(text))
	var fault *gotile.Fault
	if errors.As(o.err, &fault) {
		fault.Pos.Filename = filepath.Base(fault.Pos.Filename)
		o.fault, o.err = fault.Error(), nil
	}
	if o.err == nil {
		o.memory.receive()
	}
	return o
}

func (got outcome) against(want outcome) (Problem, string) {
	switch {
	case got.err != nil:
		return Error, got.err.Error()
	case got.fault != want.fault:
		return WrongFault, fmt.Sprintf("got fault %q, want %q", got.fault, want.fault)
	case got.fault != "":
		return "", ""
	case !slices.Equal(got.printed, want.printed):
		return WrongResult, fmt.Sprintf("printed %.300q, want %.300q", strings.Join(got.printed, ""), strings.Join(want.printed, ""))
	}
	if difference := got.memory.against(want.memory); difference != "" {
		return WrongResult, difference
	}
	return "", ""
}

func captureStdout(run func()) string {
	r, w, err := os.Pipe()
	must(err)
	defer r.Close()
	text := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(r)
		text <- all
	}()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = w
	run()
	w.Close()
	return string(<-text)
}

// must stops a worker, which makes a Crash of its kernel.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
