package printing

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/narrow"
)

// maxDigits is the most that NumPy shows after the point.
const maxDigits = 8

// words returns the texts of an array's elements, all of one width.
func words(values []any) []string {
	if kind, ok := floatKindOf(values[0]); ok {
		return kind.words(values)
	} else if reflect.TypeOf(values[0]).Kind() == reflect.Bool {
		return aligned(values, func(x any) string { return fmt.Sprintf("%5s", scalar(x)) })
	}
	return aligned(values, scalar)
}

// scalar returns the text of an element that stands alone.
func scalar(x any) string {
	kind, isFloat := floatKindOf(x)
	switch v := reflect.ValueOf(x); {
	case v.Kind() == reflect.Bool && v.Bool():
		return "True"
	case v.Kind() == reflect.Bool:
		return "False"
	case !isFloat:
		return fmt.Sprint(x)
	}
	value := kind.value(x)
	if size := math.Abs(value); !isFinite(value) {
		return special(value)
	} else if size != 0 && (size < 1e-4 || size >= kind.largeAlone) {
		return strconv.FormatFloat(kind.shortest(value), 'e', -1, 64)
	}
	text := strconv.FormatFloat(kind.shortest(value), 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// floatKind is a format of floats.
type floatKind struct {
	value             func(any) float64
	round             func(float64) float64
	large, largeAlone float64 // the least size that gets an exponent: in an array, and at rank 0
}

func floatKindOf(x any) (floatKind, bool) {
	value := func(x any) float64 { return reflect.ValueOf(x).Float() }
	switch t := reflect.TypeOf(x); {
	case t.Kind() == reflect.Float64:
		return floatKind{value, func(x float64) float64 { return x }, 1e8, 1e16}, true
	case t.Kind() == reflect.Float32:
		return floatKind{value, func(x float64) float64 { return float64(float32(x)) }, 1e6, 1e6}, true
	case t.PkgPath() == "github.com/gotile/gotile/tile" && narrow.Named(t.Name()) != nil:
		format := narrow.Named(t.Name())
		value = func(x any) float64 { return float64(x.(interface{ Float32() float32 }).Float32()) }
		return floatKind{value, func(x float64) float64 { return float64(format.Float32(format.FromFloat(x))) }, 1e3, 1e3}, true
	}
	return floatKind{}, false
}

// shortest returns the number of fewest digits that rounds to x.
func (k floatKind) shortest(x float64) float64 {
	for digits := 0; ; digits++ {
		if short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits, 64), 64); k.round(short) == x {
			return short
		}
	}
}

func isFinite(x float64) bool { return !math.IsNaN(x - x) }

func special(x float64) string { return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+")) }

// words lines up the points of floats. All have an exponent if their sizes are extreme or far apart.
func (k floatKind) words(values []any) []string {
	least, most := math.Inf(1), 0.0
	for _, each := range values {
		if size := math.Abs(k.value(each)); size != 0 && isFinite(size) {
			least, most = min(least, size), max(most, size)
		}
	}
	notation := byte('f')
	if most >= k.large || least < k.round(1e-4) || k.round(most/least) > 1000 {
		notation = 'e'
	}
	var fractionWidth, exponentWidth int
	for _, each := range values {
		if x := k.value(each); isFinite(x) {
			_, fraction, exponent := k.digits(x, notation)
			fractionWidth, exponentWidth = max(fractionWidth, len(fraction)), max(exponentWidth, len(exponent)-1)
		}
	}
	return aligned(values, func(each any) string {
		x := k.value(each)
		if !isFinite(x) {
			return special(x)
		}
		whole, fraction, exponent := k.digits(x, notation)
		if notation == 'f' {
			return fmt.Sprintf("%s.%-*s", whole, fractionWidth, fraction)
		} else if len(fraction) < fractionWidth {
			whole, fraction, exponent = split(strconv.FormatFloat(x, 'e', fractionWidth, 64))
		}
		return fmt.Sprintf("%s.%se%c%0*s", whole, fraction, exponent[0], exponentWidth, exponent[1:])
	})
}

// digits returns the parts of x in the notation 'e' or 'f', with as few as tell it apart.
func (k floatKind) digits(x float64, notation byte) (whole, fraction, exponent string) {
	whole, fraction, exponent = split(strconv.FormatFloat(k.shortest(x), notation, -1, 64))
	if len(fraction) > maxDigits {
		whole, fraction, exponent = split(strconv.FormatFloat(x, notation, maxDigits, 64))
	}
	return whole, strings.TrimRight(fraction, "0"), exponent
}

func split(number string) (whole, fraction, exponent string) {
	number, exponent, _ = strings.Cut(number, "e")
	whole, fraction, _ = strings.Cut(number, ".")
	return whole, fraction, exponent
}
