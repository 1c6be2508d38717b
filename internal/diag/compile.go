package diag

import (
	"fmt"
	"go/token"
)

// CompileError is a refusal of kernel code.
type CompileError struct {
	Pos     token.Position // in the user's file
	Message string
}

func (e *CompileError) Error() string { return fmt.Sprintf("%v: %s", e.Pos, e.Message) }
