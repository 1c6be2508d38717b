package peer

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// The kernels see the user's elements as unsigned words, so that they serve any
// type, also one whose package is not registered.

// operand is an array of any type.
type operand struct {
	view.View
	elem reflect.Type
}

func operandOf[T any](a tile.Array[T]) operand {
	return operand{engine.ViewOf(a), reflect.TypeFor[T]()}
}

func (o operand) shape() []int { return slices.Clone(o.Dims[:o.Axes]) }
func (o operand) bytes() int   { return o.Len() * int(o.elem.Size()) }
func (o operand) word() int    { return o.elem.Align() }

// part is the i-th of n equal parts along axis 0.
func (o operand) part(i, n int) operand {
	o.Dims[0] /= n
	o.Offset += i * o.Dims[0] * o.Strides[0] * int(o.elem.Size())
	return o
}

// words views o as words in the same order, on as few axes as it can.
func (o operand) words() (v view.View, err error) {
	per := int(o.elem.Size()) / o.word()
	dims, strides := []int{per}, []int{1} // innermost first
	for axis := o.Axes - 1; axis >= 0; axis-- {
		switch extent, stride, last := o.Dims[axis], o.Strides[axis]*per, len(dims)-1; {
		case extent == 1:
		case dims[last] == 1:
			dims[last], strides[last] = extent, stride
		case stride == dims[last]*strides[last]:
			dims[last] *= extent
		default:
			dims, strides = append(dims, extent), append(strides, stride)
		}
	}
	if len(dims) > view.MaxRank {
		return v, fmt.Errorf("an array of %v with %d strided axes is too scattered: copy it first", o.elem, o.Axes)
	}
	slices.Reverse(dims)
	slices.Reverse(strides)
	v = view.View{Buffer: o.Buffer, Offset: o.Offset, Layout: view.Layout{Axes: len(dims)}}
	copy(v.Dims[:], dims)
	copy(v.Strides[:], strides)
	return v, nil
}

// flat views a run of bytes as words of the given size.
func flat(b *view.Buffer, offset, bytes, word int) view.View {
	return view.View{Buffer: b, Offset: offset}.RowMajor([]int{bytes / word})
}

func arraysOf[T any](views []view.View) []tile.Array[T] {
	arrays := make([]tile.Array[T], len(views))
	for i, v := range views {
		arrays[i] = engine.ArrayOf[T](v)
	}
	return arrays
}

// movers has the move kernel for each size of word.
var movers = map[int]func(to, from []view.View) tile.Kernel{1: moveOf[uint8], 2: moveOf[uint16], 4: moveOf[uint32], 8: moveOf[uint64]}

func moveOf[T any](to, from []view.View) tile.Kernel {
	return move[T]{arraysOf[T](to), arraysOf[T](from)}
}

// adder is how numbers of one type are summed.
type adder struct {
	kernel func(terms []view.View) tile.Kernel
	nccl   cuda.SumType // 0 if NCCL has no such type
}

func sumOf[T, Acc tile.Number](terms []view.View) tile.Kernel { return sum[T, Acc]{arraysOf[T](terms)} }

var narrowAdders = map[reflect.Type]adder{
	reflect.TypeFor[tile.F16]():  {sumOf[tile.F16, float32], cuda.Float16},
	reflect.TypeFor[tile.BF16](): {sumOf[tile.BF16, float32], cuda.BFloat16},
	reflect.TypeFor[tile.TF32](): {kernel: sumOf[tile.TF32, float32]},
	reflect.TypeFor[tile.E4M3](): {kernel: sumOf[tile.E4M3, float32]},
	reflect.TypeFor[tile.E5M2](): {kernel: sumOf[tile.E5M2, float32]},
}

// integerAdders is by size: sums wrap around alike, whatever the sign.
var integerAdders = map[uintptr]adder{
	1: {sumOf[uint8, uint8], cuda.Uint8},
	2: {kernel: sumOf[uint16, uint16]},
	4: {sumOf[uint32, uint32], cuda.Uint32},
	8: {sumOf[uint64, uint64], cuda.Uint64},
}

func adderOf(t reflect.Type) adder {
	switch t.Kind() {
	case reflect.Struct:
		return narrowAdders[t]
	case reflect.Float32:
		return adder{sumOf[float32, float32], cuda.Float32}
	case reflect.Float64:
		return adder{sumOf[float64, float64], cuda.Float64}
	}
	return integerAdders[t.Size()]
}
