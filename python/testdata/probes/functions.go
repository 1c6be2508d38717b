package probes

import (
	"errors"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Transpose goes by way of an array of its own.
//
//torch:returns out = x[-1], x[:1]
func Transpose[T float32 | int32](q gotile.Queue, out, x tile.Array[T]) error {
	if x.Rank() != 2 {
		return errors.New("x is no matrix")
	}
	between, err := gotile.Empty[T](q.Device(), x.Dim(1), x.Dim(0))
	if err != nil {
		return err
	}
	return errors.Join(q.Launch(Copy[T]{Dst: between, Src: x.T()}), q.Launch(Copy[T]{Dst: out, Src: between}))
}

// TransposeBackward has no more to do.
//
//torch:returns gradX = gradOut[1], gradOut[0]
var TransposeBackward = []any{transposeBackward[float32]}

func transposeBackward[T float32 | int32](q gotile.Queue, gradX, gradOut tile.Array[T]) error {
	return Transpose(q, gradX, gradOut)
}

// Clobber writes what it says that it only reads.
//
//torch:returns out = (n + 1) / 2
func Clobber(q gotile.Queue, out tile.Array[int8], x tile.Array[float32], n int) error {
	return q.Launch(Peek{X: x})
}

// Waste asks for so many bytes.
func Waste(q gotile.Queue, on tile.Array[float32], bytes int) error {
	_, err := gotile.New[byte](q.Device(), bytes)
	return err
}

// Assign lists instances whose number is an int in one and a float in the other.
var Assign = []any{assign[float32], assign[int64]}

func assign[T float32 | int64](q gotile.Queue, out tile.Array[T], v T) error {
	from, err := gotile.FromSlice(q.Device(), []T{v}, 1)
	if err != nil {
		return err
	}
	return q.Launch(Copy[T]{Dst: out, Src: from})
}

// Shift has an optional tensor before the one that gives its result a shape and a dtype.
//
//torch:returns out = x
func Shift[T float32 | int32](q gotile.Queue, out, bias, x tile.Array[T]) error {
	return q.Launch(Copy[T]{Dst: out, Src: x})
}

// ShiftBackward has a gradient for that tensor too.
//
//torch:returns gradBias = gradOut
//torch:returns gradX = gradOut
func ShiftBackward(q gotile.Queue, gradBias, gradX, gradOut tile.Array[float32]) error {
	return errors.Join(q.Launch(Copy[float32]{Dst: gradBias, Src: gradOut}), q.Launch(Copy[float32]{Dst: gradX, Src: gradOut}))
}

// Lift is Shift with a gradient that needs the optional tensor.
//
//torch:returns out = x
func Lift(q gotile.Queue, out, bias, x tile.Array[float32]) error { return Shift(q, out, bias, x) }

// LiftBackward takes a shape from it.
//
//torch:returns gradBias = bias
//torch:returns gradX = gradOut
func LiftBackward(q gotile.Queue, gradBias, gradX, bias, gradOut tile.Array[float32]) error {
	return ShiftBackward(q, gradBias, gradX, gradOut)
}

// Größe has a name that PyTorch cannot read, which must not cost the others their operators.
func Größe(q gotile.Queue, x tile.Array[float32]) error { return nil }
