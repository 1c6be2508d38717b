package lower

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/ir"
)

// table puts constants in global memory, since .const would serve a warp one index at a time.
func (l *lowerer) table(op *ir.Op) {
	var words []string
	for word := range slices.Chunk([]byte(op.Attr.(string)), 8) {
		words = append(words, fmt.Sprintf("%#x", binary.LittleEndian.Uint64(append(word, make([]byte, 8-len(word))...))))
	}
	text := fmt.Sprintf("{ .global .align 8 .b64 table[%d] = {%s}; mov.u64 $0, table; }", len(words), strings.Join(words, ", "))
	l.define(op, values{l.eval(ir.Pure, ir.U64, text)})
}
