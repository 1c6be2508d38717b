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

func (o operand) bytes() int      { return o.Len() * int(o.elem.Size()) }
func (o operand) word() int       { return o.elem.Align() }
func (o operand) address() uint64 { return o.Buffer.Address + uint64(o.Offset) }

func (o operand) contiguous() bool {
	v, _ := o.words()
	return v.Axes == 1 && v.Strides[0] == 1
}

// flat views a contiguous o as words of the given size.
func (o operand) flat(word int) view.View { return flat(o.Buffer, o.Offset, o.bytes(), word) }

// packedIn is an array like o, in row-major order at the start of b.
func (o operand) packedIn(b *view.Buffer) operand {
	o.View = view.View{Buffer: b}.RowMajor(o.Shape())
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

func bufferOf[T any](a tile.Array[T]) *view.Buffer { return engine.ViewOf(a).Buffer }

// A number has the kernels for one type.
type number struct {
	size     int
	move     func(to, from view.View) tile.Kernel
	sum      func(terms view.View) tile.Kernel
	exchange func(m mailbox, p plan, dst, src view.View, onCPU bool) tile.Kernel
	nccl     cuda.SumType // 0 if NCCL has no such type
}

// summedAs returns the kernels of T, which is added as Acc.
func summedAs[T tile.Number, Acc summable](nccl cuda.SumType) number {
	array := engine.ArrayOf[T]
	return number{
		engine.SizeOf[T](),
		func(to, from view.View) tile.Kernel { return move[T]{array(to), array(from)} },
		func(terms view.View) tile.Kernel { return sum[T, Acc]{array(terms)} },
		func(m mailbox, p plan, dst, src view.View, onCPU bool) tile.Kernel {
			var c crew[T] = byTiles[T, Acc]{}
			if !onCPU {
				c = byWarps[T, Acc]{p.vector}
			}
			return exchange[T]{m, p, array(dst), array(src), c}
		},
		nccl,
	}
}

var narrowFloats = map[reflect.Type]number{
	reflect.TypeFor[tile.F16]():  summedAs[tile.F16, float32](cuda.Float16),
	reflect.TypeFor[tile.BF16](): summedAs[tile.BF16, float32](cuda.BFloat16),
	reflect.TypeFor[tile.TF32](): summedAs[tile.TF32, float32](0),
	reflect.TypeFor[tile.E4M3](): summedAs[tile.E4M3, float32](0),
	reflect.TypeFor[tile.E5M2](): summedAs[tile.E5M2, float32](0),
}

var floats = map[int]number{4: summedAs[float32, float32](cuda.Float32), 8: summedAs[float64, float64](cuda.Float64)}

// words serve all integers too: sums wrap around alike, whatever the sign.
var words = map[int]number{
	1: summedAs[uint8, uint8](cuda.Uint8),
	2: summedAs[uint16, uint16](0),
	4: summedAs[uint32, uint32](cuda.Uint32),
	8: summedAs[uint64, uint64](cuda.Uint64),
}

func numberOf(t reflect.Type) number {
	switch t.Kind() {
	case reflect.Struct:
		return narrowFloats[t]
	case reflect.Float32, reflect.Float64:
		return floats[int(t.Size())]
	}
	return words[int(t.Size())]
}

// mover returns the kernel that copies between arrays of one shape.
func mover(dst, src operand) tile.Kernel {
	to, _ := dst.words()
	from, _ := src.words()
	return words[dst.word()].move(to, from)
}
