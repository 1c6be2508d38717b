package python

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/engine"
)

// An outcome is how a call has ended, or that its job has not.
type outcome struct {
	pending bool
	err     error
	// These have the tensors that the kernel may have written, by their places in the call.
	writtenBits int64
	writtenList []int // those too far for a bit
}

func outcomeOf(err error, loans []*engine.Loan) outcome {
	const bits = 63
	o := outcome{err: err}
	for i, loan := range loans {
		if written := loan.Written.Load(); written && i < bits {
			o.writtenBits |= 1 << i
		} else if written {
			o.writtenList = append(o.writtenList, i)
		}
	}
	return o
}

// A report is an outcome for Python, where a number will not do.
type report struct {
	Exception   exception
	WrittenBits int64
	WrittenList []int
	Unfinished  bool // the kernel may still use its tensors
}

// An exception is what Python raises for an error. Its Class is empty for none.
type exception struct {
	Class, Message, File string
	Line                 int
}

func exceptionOf(err error) exception {
	if err == nil {
		return exception{}
	} else if e, ok := errors.AsType[*diag.CompileError](err); ok {
		return exception{"CompileError", e.Error(), e.Pos.Filename, e.Pos.Line}
	} else if e, ok := errors.AsType[*diag.Fault](err); ok {
		return exception{"Fault", e.Error(), e.Pos.Filename, e.Pos.Line}
	} else if e, ok := errors.AsType[*mismatch](err); ok {
		return exception{Class: e.class, Message: e.Error()}
	} else if errors.Is(err, errInterrupted) {
		return exception{Class: "KeyboardInterrupt", Message: err.Error()}
	}
	// The position of a refused launch is in this package, where Python's traceback has a better one.
	if _, cause, refused := strings.Cut(err.Error(), ": cannot launch *"); refused {
		return exception{Class: "ValueError", Message: cause}
	}
	return exception{Class: "RuntimeError", Message: err.Error()}
}

func (o outcome) unfinished() bool { return errors.Is(o.err, engine.ErrUnfinished) }

// surviving turns a panic, which would end the interpreter, into an error.
func surviving(f func() outcome) (o outcome) {
	defer func() {
		if r := recover(); r != nil {
			o = outcome{err: fmt.Errorf("gotile: internal error, please report it: %v\n%s", r, debug.Stack())}
		}
	}()
	return f()
}
