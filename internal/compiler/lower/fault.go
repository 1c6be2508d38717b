package lower

import (
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/ir"
)

func (l *lowerer) check(op *ir.Op) {
	l.faultUnless(l.scalar(op.Args[0]), l.siteOf(op), l.scalars(op.Args[1:])...)
}

func (l *lowerer) siteOf(check *ir.Op) int {
	if _, known := l.sites[check]; !known {
		l.sites[check] = l.addSite(check.Attr.(abi.FaultSite), len(check.Args)-1)
	}
	return l.sites[check]
}

func (l *lowerer) addSite(site abi.FaultSite, numbers int) int {
	site.Values = numbers
	l.Recipe.Faults = append(l.Recipe.Faults, site)
	return len(l.Recipe.Faults) - 1
}

// status returns the address of a field of the abi.Status.
func (l *lowerer) status(offset uintptr) *ir.Value {
	return l.plus(l.Header(ir.U64, unsafe.Offsetof(abi.Header{}.Status)), int(offset))
}

// faultUnless reports a fault and leaves the scope. It does
// not trap, since that would cost the process its CUDA context.
func (l *lowerer) faultUnless(ok *ir.Value, site int, numbers ...*ir.Value) {
	l.when(l.Not(ok), func() {
		l.reportAfterLastLaunch(site, numbers)
		l.abort()
	})
}

func (l *lowerer) reportAfterLastLaunch(site int, numbers values) {
	if l.awaitsAfter != nil {
		l.AwaitLastLaunch()
	}
	l.report(site, l.scope.threadID, numbers...)
}

// report records a fault, if it is the first. thread is nil in block code.
func (l *lowerer) report(site int, thread *ir.Value, numbers ...*ir.Value) {
	var s abi.Status
	always := l.Bool(true)
	if thread == nil {
		thread = l.Int(ir.I64, -1)
	}
	claim := l.Claim(l.status(unsafe.Offsetof(s.Claim)), l.launch())
	l.When(l.is(claim, 0), func() {
		l.st(nvptx.Global, l.status(unsafe.Offsetof(s.Site)), always, l.u32(site), l.block.index)
		l.st(nvptx.Global, l.status(unsafe.Offsetof(s.Thread)), always, thread)
		for i, v := range numbers {
			l.st(nvptx.Global, l.status(unsafe.Offsetof(s.Values)+8*uintptr(i)), always, v)
		}
		signals := l.Header(ir.U64, unsafe.Offsetof(abi.Header{}.Signals))
		l.When(l.Not(l.is(signals, 0)), func() {
			alarm := l.plus(signals, int(unsafe.Offsetof(abi.Signals{}.Alarm)))
			l.Atomic(ir.Atomicity{Op: ir.AtomicStore, System: true}, nvptx.Global, ir.U32, alarm, false, l.u32(1))
		})
	})
	l.st(nvptx.RacyGlobal, l.status(unsafe.Offsetof(s.Aborted)), always, l.launch())
}

// isStopped reports whether the launch is known to have faulted, or to be cancelled.
func (l *lowerer) isStopped() *ir.Value {
	words := l.Load(nvptx.RacyGlobal, ir.U32, 2, l.status(unsafe.Offsetof(abi.Status{}.Aborted)))
	return l.Or(l.Eq(words[0], l.launch()), l.Not(l.is(words[1], 0)))
}
