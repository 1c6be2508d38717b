// Package harness is linked into the programs that "gotile ptx" and "gotile explain"
// build around a kernel. The command writes the call to it: a program has no need to.
package harness

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/gotile/gotile/cmd/gotile/internal/inspect"
	"github.com/gotile/gotile/tile"
)

// Inspect answers the command's request about a kernel, and exits. It takes pointers
// to zero values: of the kernel, and of the types that its interfaces may be given.
func Inspect(request string, kernel tile.Kernel, dynamic ...any) {
	var r inspect.Request
	var answer []byte
	err := json.Unmarshal([]byte(request), &r)
	if err == nil {
		answer, err = r.Answer(kernel, dynamic)
	}
	if err == nil {
		err = os.WriteFile(os.Getenv(inspect.AnswerVariable), answer, 0o666)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
