// Package inspect compiles a kernel that is described on a command line, and shows the result.
// It runs inside the program that the command builds around the kernel: fill.go makes
// the kernel's value, and page.go the HTML.
package inspect

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"

	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// Formats of an answer.
const PTX, Text, HTML = "ptx", "text", "html"

// Request is what the command asks of the program that it builds. The two may be of different versions.
type Request struct {
	Format, Target string
	Rank           int      // of the arrays that Fields leaves out
	Fields         []string // NAME=VALUE
	Answer         string   // the file to write, as the package's init functions may print
}

// Serve reads a Request as JSON, fills in the kernel, which is a pointer, and writes the answer.
func Serve(request io.Reader, kernel tile.Kernel, dynamic []any) error {
	var r Request
	if err := json.NewDecoder(request).Decode(&r); err != nil {
		return fmt.Errorf("gotile: cannot read the request: %w", err)
	}
	value := reflect.ValueOf(kernel).Elem()
	assumed, err := fill(value, r.Fields, r.Rank, dynamic)
	if err != nil {
		return fmt.Errorf("gotile: %w", err)
	}
	if value.NumMethod() == reflect.TypeOf(kernel).NumMethod() {
		kernel = value.Interface().(tile.Kernel) // as its users launch it
	}
	answer, err := r.compile(kernel)
	if err != nil {
		return fmt.Errorf("%w%s", err, assumed)
	}
	return os.WriteFile(r.Answer, answer, 0o666)
}

func (r Request) compile(kernel tile.Kernel) ([]byte, error) {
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
