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
