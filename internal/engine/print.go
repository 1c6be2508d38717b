package engine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/printing"
	"github.com/gotile/gotile/internal/view"
)

// flushPrints empties the print buffer of an idle stream onto standard output.
func (s *Stream) flushPrints() error {
	if s.prints.Address == 0 {
		return nil // there was no memory for it, and so no launch
	}
	var reserved uint64
	if err := s.device.backend.Copy(&device.Copy{Host: bytesOf(&reserved), Device: s.prints, ToHost: true}); err != nil || reserved == 0 {
		return prefixed(err)
	}
	words := make([]uint64, 1+min(reserved, abi.PrintWords))
	used := s.prints.Slice(0, 8*len(words))
	// Zeroing shows where the next records end, if the last does not fit.
	if err := errors.Join(s.device.backend.Copy(&device.Copy{Host: Bytes(words), Device: used, ToHost: true}), s.zero(used)); err != nil {
		return prefixed(err)
	}
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	defer out.Flush()
	if err := s.print(out, words[1:]); err != nil || reserved <= abi.PrintWords {
		return err
	}
	return fmt.Errorf("gotile: kernels printed %d values and calls since the last Sync, and all past %d are lost: print less, or Sync more often", reserved, abi.PrintWords)
}

func (s *Stream) print(out io.Writer, words []uint64) error {
	for len(words) > 0 && words[0] != 0 {
		o, _ := s.find(uint32(words[0] >> 32))
		index := int(uint32(words[0]))
		if o == nil || index >= len(o.recipe.Prints) {
			return errDamagedReport
		}
		site := &o.recipe.Prints[index]
		words = words[1:]
		operands := make([]any, len(site.Args))
		for i := range site.Args {
			arg := &site.Args[i]
			switch count := view.Count(arg.Shape); {
			case arg.Kind == reflect.String:
				operands[i] = arg.Text
			case count > len(words):
				return errDamagedReport
			case arg.Tile:
				t := printing.Tile[any]{Shape: arg.Shape, Elements: make([]any, count)}
				for j := range t.Elements {
					t.Elements[j] = operand(arg, words[j])
				}
				operands[i], words = t, words[count:]
			default:
				operands[i], words = operand(arg, words[0]), words[1:]
			}
		}
		fmt.Fprintf(out, site.Format, operands...)
	}
	return nil
}

// operand gives a number its Go type again.
func operand(arg *abi.PrintArg, bits uint64) any {
	switch arg.Kind {
	case reflect.Bool:
		return uint8(bits) != 0
	case reflect.Int:
		return int(bits)
	case reflect.Int8:
		return int8(bits)
	case reflect.Int16:
		return int16(bits)
	case reflect.Int32:
		return int32(bits)
	case reflect.Int64:
		return int64(bits)
	case reflect.Uint:
		return uint(bits)
	case reflect.Uint8:
		return uint8(bits)
	case reflect.Uint16:
		return uint16(bits)
	case reflect.Uint32:
		return uint32(bits)
	case reflect.Uintptr:
		return uintptr(bits)
	case reflect.Float32:
		return math.Float32frombits(uint32(bits))
	case reflect.Float64:
		return math.Float64frombits(bits)
	case reflect.Struct:
		if pair := narrow.Pairs[arg.Narrow]; pair != nil {
			return printing.Pair(pair.Values(uint8(bits)))
		} else if arg.Narrow == "E8M0" {
			return printing.Narrow(narrow.E8M0(uint8(bits)))
		}
		format := narrow.Named(arg.Narrow)
		return printing.Narrow(format.Float32(uint32(bits & (1<<(8*format.Size) - 1))))
	}
	return bits
}
