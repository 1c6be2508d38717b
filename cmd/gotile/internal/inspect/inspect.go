// Package inspect compiles a kernel that is described on a command line, and shows the result.
package inspect

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// Formats of an answer.
const PTX, Text, HTML = "ptx", "text", "html"

// AnswerVariable is the environment variable that names the file for the answer.
const AnswerVariable = "GOTILE_ANSWER"

// Request is what the command asks of the program that it builds.
type Request struct {
	Format, Target string
	Rank           int      // of the arrays that Fields leaves out
	Fields         []string // NAME=VALUE
}

// Answer fills in the kernel, which is a pointer, and compiles it.
func (r Request) Answer(kernel tile.Kernel, dynamic []any) ([]byte, error) {
	value := reflect.ValueOf(kernel).Elem()
	if err := fill(value, r.Fields, r.Rank, dynamic); err != nil {
		return nil, fmt.Errorf("gotile: %w", err)
	}
	for _, field := range reflect.VisibleFields(value.Type()) {
		named := slices.ContainsFunc(r.Fields, func(s string) bool { return strings.HasPrefix(s, field.Name+"=") })
		if field.Tag.Get("tile") == "const" && field.Type.Kind() == reflect.Int && !named {
			fmt.Fprintf(os.Stderr, "gotile: the constant %s is 0: set it with %[1]s=VALUE\n", field.Name)
		}
	}
	if value.NumMethod() == reflect.TypeOf(kernel).NumMethod() {
		kernel = value.Interface().(tile.Kernel) // as its users launch it
	}
	var p page
	var options compiler.Options
	if r.Format == HTML {
		options.Stage = p.addStage
	}
	program, err := engine.CompileWith(kernel, r.Target, &options)
	switch {
	case err != nil:
		return nil, err
	case r.Format == PTX:
		return []byte(program.PTX), nil
	case r.Format == Text:
		return []byte(program.Explain), nil
	}
	return p.render(program)
}
