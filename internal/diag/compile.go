package diag

import (
	"fmt"
	"go/token"
	"strings"
)

// CompileError is a refusal of kernel code.
type CompileError struct {
	Pos     token.Position // in the user's file
	Message string
	Source  string // the line at Pos, if known
	Width   int    // bytes of Source that are at fault, from Pos.Column
	Calls   []Call // that led to Pos, innermost first
	// Others are further mistakes in the same kernel.
	Others []*CompileError
}

// Call is a step on the way from a kernel's Run to a mistake.
type Call struct {
	Function string         // that was called
	Pos      token.Position // of the call
}

// maxCalls is the number of calls shown at each end of a long chain.
const maxCalls = 4

// Error shows each mistake with its line, underlined, and the calls that led there.
func (e *CompileError) Error() string {
	var b strings.Builder
	if e.Pos.IsValid() {
		fmt.Fprintf(&b, "%v: ", e.Pos)
	}
	b.WriteString(e.Message)
	if start := e.Pos.Column - 1; start >= 0 && start < len(e.Source) {
		before := strings.TrimLeft(e.Source[:start], " \t")
		marked := e.Source[start:min(start+max(e.Width, 1), len(e.Source))]
		fmt.Fprintf(&b, "\n\t%s%s\n\t%s%s", before, e.Source[start:], overwrite(before, ' '), overwrite(marked, '^'))
	}
	for i, call := range e.Calls {
		switch {
		case i < maxCalls || i >= len(e.Calls)-maxCalls:
			fmt.Fprintf(&b, "\n\tin %s, called at %v", call.Function, call.Pos)
		case i == maxCalls:
			fmt.Fprintf(&b, "\n\t... %d more calls", len(e.Calls)-2*maxCalls)
		}
	}
	for _, other := range e.Others {
		b.WriteString("\n" + other.Error())
	}
	return b.String()
}

// overwrite returns text as wide as s, made of r and of s's tabs.
func overwrite(s string, r rune) string {
	return strings.Map(func(old rune) rune {
		if old == '\t' {
			return old
		}
		return r
	}, s)
}
