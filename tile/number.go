package tile

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/diag"
)

// Float is any floating-point type, Go's or narrow.
type Float interface {
	~float32 | ~float64 | F16 | BF16 | TF32 | E4M3 | E5M2
}

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number is any Float or Integer.
type Number interface{ Float | Integer }

// Element is any type of which [Bitcast] and [Reinterpret] take the bits.
type Element interface{ Number | Pair | E8M0 }

// Convert returns v as a To, on the host or in a kernel. To a float it rounds
// once, to nearest even, and to E4M3 and E5M2 it saturates at the largest finite
// value. From a float to an integer it truncates and saturates, and NaN gives 0.
// Between integers it wraps, as Go does.
func Convert[To, From Number](v From) To {
	return fromBits[To](bulk.ConvertBits(kindOf[To](), kindOf[From](), bitsOf(v)))
}

// Bitcast returns the To that has v's bits. The two types have the same size.
func Bitcast[To, From Element](v From) To {
	if sizeOf[To]() != sizeOf[From]() {
		diag.Fail("Bitcast needs types of one size, and %T has %d bytes where %T has %d", v, sizeOf[From](), *new(To), sizeOf[To]())
	}
	return cast[To](v)
}

func kindOf[T any]() bulk.Kind {
	switch any((*T)(nil)).(type) {
	case *float32:
		return bulk.Float32
	case *F16:
		return bulk.F16
	case *BF16:
		return bulk.BF16
	case *TF32:
		return bulk.TF32
	case *E4M3:
		return bulk.E4M3
	case *E5M2:
		return bulk.E5M2
	}
	width := bulk.Kind(bits.TrailingZeros(uint(sizeOf[T]())))
	switch kind := reflect.TypeFor[T]().Kind(); {
	case kind == reflect.Float32:
		return bulk.Float32
	case kind == reflect.Float64:
		return bulk.Float64
	case reflect.Int <= kind && kind <= reflect.Int64:
		return bulk.Int8 + width
	case kind < reflect.Uint || kind > reflect.Uintptr:
		diag.Fail("%v is not a number, so it has no arithmetic: use Map2 or Reduce with a function", reflect.TypeFor[T]())
	}
	return bulk.Uint8 + width
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// cast returns v's bits as a To of the same size.
func cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

func bitsOf[T any](v T) uint64 {
	switch unsafe.Sizeof(v) {
	case 1:
		return uint64(cast[uint8](v))
	case 2:
		return uint64(cast[uint16](v))
	case 4:
		return uint64(cast[uint32](v))
	}
	return cast[uint64](v)
}

func fromBits[T any](bits uint64) T {
	switch sizeOf[T]() {
	case 1:
		return cast[T](uint8(bits))
	case 2:
		return cast[T](uint16(bits))
	case 4:
		return cast[T](uint32(bits))
	}
	return cast[T](bits)
}
