package compiler

import (
	"go/token"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/front"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
)

// Effects is what a kernel may do, on any device. It comes from the front end alone, and errs towards more.
type Effects struct {
	Arrays []Use // by ArrayFacts.Index
	// Waits is set if a loop looks at an atomic, so that the kernel may last until another launch lets it go on.
	Waits bool
	// Orders is set if an atomic is not Relaxed, so that other launches may write what the kernel reads, with no race.
	Orders bool
	Meets  bool // threads call Sync or a warp function
	// TileStores are the lines at which one store may give an element several values.
	TileStores []token.Position
	// Join is nil if there is none. Its PartBytes are the same on every device, and a Recipe may have more.
	Join *abi.Join
}

// Use is a set of things that a kernel may do to an array, besides reading it.
type Use uint8

const (
	Written      Use = 1 << iota
	SystemAtomic     // of any kind
	SystemUpdate     // a system-scope atomic that is neither a load nor a store
)

// Analyze is Check, which also finds the kernel's Effects.
func Analyze(sig *signature.Signature) (_ Effects, err error) {
	defer survive(&err)
	f, err := front.Compile(sig)
	if err != nil {
		return Effects{}, err
	}
	return effectsOf(f), nil
}

// CompileAndAnalyze is Compile and Analyze, with one run of the front end.
func CompileAndAnalyze(sig *signature.Signature, target string, o Options) (p *abi.Program, e Effects, err error) {
	watcher := o.Stage
	o.Stage = func(name string, f *ir.Func) {
		if name == "front" {
			e = effectsOf(f)
		}
		if watcher != nil {
			watcher(name, f)
		}
	}
	p, err = Compile(sig, target, o)
	return p, e, err
}

// effectsOf follows each use of a pointer back to the arguments that it may have come from.
// It goes by array and not by group, since an array that only overlaps a written one is not written through.
func effectsOf(f *ir.Func) Effects {
	e, t := Effects{Arrays: make([]Use, len(f.Signature.Arrays))}, newPointerTrace(f)
	for op := range f.Body.All() {
		for i, v := range op.Args {
			if v.Kind() == ir.Ptr {
				t.spread(v, useBy(op, i), e.Arrays)
			}
			e.Waits = e.Waits || v.Is(ir.Atomic) && inLoop(v.Def)
		}
		e.Orders = e.Orders || op.Code == ir.Atomic && !op.Attr.(ir.Atomicity).Relaxed
		e.Meets = e.Meets || op.Code.Meets()
		if op.Code == ir.Arrive {
			e.Join = &abi.Join{Axis: op.Attr.(ir.JoinAttr).Axis}
			for _, v := range op.Args {
				e.Join.PartBytes += abi.AlignUp(v.Type.Len()*v.Kind().Size(), 16)
			}
		}
		line := token.Position{Filename: op.Pos.Filename, Line: op.Pos.Line}
		if (op.Code == ir.TileStore || op.Code == ir.Scatter) && !slices.Contains(e.TileStores, line) {
			e.TileStores = append(e.TileStores, line)
		}
	}
	return e
}

func inLoop(op *ir.Op) bool {
	for op != nil && op.Code != ir.Loop {
		op = op.Owner()
	}
	return op != nil
}

// useBy is what op does through the pointer that is its i-th operand. What is not known to be harmless counts as a write.
func useBy(op *ir.Op, i int) Use {
	switch op.Code {
	case ir.Load, ir.TileLoad, ir.Gather, ir.Element, ir.Eq, ir.Ne,
		ir.Offset, ir.Assume, ir.Select, ir.Loop, ir.Continue:
		return 0
	case ir.Exit:
		if op.Target != nil && !op.Target.IsScope() {
			return 0
		}
	case ir.Bitcast: // as a number it is only tested for its alignment
		return 0
	case ir.Store:
		if i > 0 {
			return 0
		}
	case ir.Atomic:
		return atomicUse(op.Attr.(ir.Atomicity))
	}
	return Written
}

func atomicUse(a ir.Atomicity) (use Use) {
	if a.Op != ir.AtomicLoad {
		use = Written
	}
	if a.System && (a.Op == ir.AtomicLoad || a.Op == ir.AtomicStore) {
		use |= SystemAtomic
	} else if a.System {
		use |= SystemAtomic | SystemUpdate
	}
	return use
}

// pointerTrace knows where each pointer may come from.
type pointerTrace struct {
	// sources has the pointers that each is made from. Those under nil have gone where they cannot
	// be followed, such as into a local array, and may be any pointer that comes from such a place.
	sources map[*ir.Value][]*ir.Value
	uses    map[*ir.Value]Use
}

func newPointerTrace(f *ir.Func) pointerTrace {
	t := pointerTrace{map[*ir.Value][]*ir.Value{}, map[*ir.Value]Use{}}
	for op := range f.Body.All() {
		for from, to := range op.Flows {
			if from.Kind() == ir.Ptr {
				t.flow(from, to)
			}
		}
		for i, from := range op.Args {
			if from.Kind() != ir.Ptr {
				continue
			}
			switch op.Code {
			case ir.Offset, ir.Assume, ir.Select:
				t.flow(from, op.Result())
			case ir.Bitcast:
				t.flow(from, nil)
			case ir.Store:
				if i > 0 {
					t.flow(from, nil)
				}
			}
		}
	}
	return t
}

func (t pointerTrace) flow(from, to *ir.Value) { t.sources[to] = append(t.sources[to], from) }

// spread adds a use of v to the arrays that it may point into.
func (t pointerTrace) spread(v *ir.Value, use Use, arrays []Use) {
	if use&^t.uses[v] == 0 {
		return
	}
	t.uses[v] |= use
	sources, followed := t.sources[v]
	switch {
	case v == nil || followed:
		for _, from := range sources {
			t.spread(from, use, arrays)
		}
	case v.Is(ir.Arg), v.Is(ir.Element):
		if array, _ := v.Def.Attr.(*signature.ArrayFacts); array != nil {
			arrays[array.Index] |= use
		}
	case !v.IsConst() && !v.Is(ir.Shared) && !v.Is(ir.Local) && !v.Is(ir.Table):
		t.spread(nil, use, arrays)
	}
}
