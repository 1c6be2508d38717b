package python

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/dtype"
)

// A call is the export's number, inverted for an operator; a device's ordinal, a stream, a ticket or 0; and a value
// for each field. A value is one of these tags, as in the Python half, and what follows it.
const (
	tagNone   = iota
	tagTensor // DLPack's type, ordinal, address, DLPack's flags, rank, extents, strides
	tagBool   // 0 or 1
	tagInt    // the value
	tagUint   // the bits of a value from 2⁶³ to 2⁶⁴-1
	tagFloat  // the bits of a float64
	tagText   // a count, and a word for each byte
	tagList   // a count, and values
	tagDict   // a count, and for each entry an untagged text and a value
	tagOther  // an untagged text that describes what could not be encoded
)

// DLPack's flags.
const flagReadOnly, flagCopied = 1, 2

type reader struct {
	words []int64
	at    int
}

func (r *reader) word() int64 {
	r.at++
	return r.words[r.at-1]
}

func (r *reader) take(n int64) []int64 {
	r.at += int(n)
	return r.words[r.at-int(n) : r.at]
}

func (r *reader) text() string {
	var b strings.Builder
	for _, c := range r.take(r.word()) {
		b.WriteByte(byte(c))
	}
	return b.String()
}

// describe names the next value for a message. It reads a copy of the reader.
func (r reader) describe() string {
	switch r.word() {
	case tagTensor:
		return "a tensor of " + dtype.DLPack(r.word()).String()
	case tagBool:
		return "a bool"
	case tagInt:
		return fmt.Sprint(r.word())
	case tagUint:
		return fmt.Sprint(uint64(r.word()))
	case tagFloat:
		return fmt.Sprint("the float ", math.Float64frombits(uint64(r.word())))
	case tagText:
		return strconv.Quote(r.text())
	case tagList:
		return fmt.Sprint("a list of ", r.word())
	case tagDict:
		return "a dict"
	}
	return r.text()
}
