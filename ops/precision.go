package ops

import (
	"math"
	"reflect"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// precision is the type that a kernel computes in: single or double.
type precision[W any] interface {
	~float32 | ~float64
	abs() W
	exp2() W
	log2() W
	rsqrt() W
	// lowest is the most negative finite value. As a running maximum it keeps -Inf - -Inf from arising.
	lowest() W
	// unit is the power of two that takes a positive x near 1. It is never subnormal or infinite.
	unit() W
}

type single float32

func (x single) abs() single   { return single(mathf.Abs(float32(x))) }
func (x single) exp2() single  { return single(mathf.FastExp2(float32(x))) }
func (x single) log2() single  { return single(mathf.Log2(float32(x))) }
func (x single) rsqrt() single { return single(mathf.Rsqrt(float32(x))) }
func (single) lowest() single  { return -math.MaxFloat32 }

func (x single) unit() single {
	return single(math.Float32frombits((254 - min(math.Float32bits(float32(x))>>23, 253)) << 23))
}

type double float64

func (x double) abs() double   { return double(math.Abs(float64(x))) }
func (x double) exp2() double  { return double(math.Exp2(float64(x))) }
func (x double) log2() double  { return double(math.Log2(float64(x))) }
func (x double) rsqrt() double { return double(1 / math.Sqrt(float64(x))) }
func (double) lowest() double  { return -math.MaxFloat64 }

func (x double) unit() double {
	return double(math.Float64frombits((2046 - min(math.Float64bits(float64(x))>>52, 2045)) << 52))
}

// intoHalfRange multiplies each line of x along an axis by the power of two that takes its greatest element, or else least, near the top of F16's range.
// The unit of such a factor is its inverse. To divide by a huge one would take microseconds.
func intoHalfRange[P tile.Float, W precision[W]](x tile.Tile[W], axis int, least W) (rounded tile.Tile[P], factor tile.Tile[W]) {
	factor = tile.Map(tile.Map(x, W.abs).Max(axis), func(greatest W) W { return max(greatest, least).unit() * 0x1p14 })
	return tile.As[P](x.Mul(factor)), factor
}

func isFinite(x float32) bool { return mathf.Abs(x) <= math.MaxFloat32 }

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

func isInteger[T tile.Number]() bool { return tile.Convert[float64](tile.Convert[T](0.5)) == 0 }

// hasTensorCores reports whether they multiply operands of type T.
func hasTensorCores[T tile.Number]() bool {
	_, isTF32 := any((*T)(nil)).(*tile.TF32)
	return isTF32 || sizeOf[T]() == 1 || sizeOf[T]() == 2 && !isInteger[T]()
}
