package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/examples/gemm/kernel"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

func loadGemm(dev *gotile.Device, xPath, yPath string) (g kernel.Gemm, err error) {
	x, err := loadMatrix(dev, xPath)
	if err != nil {
		return g, err
	}
	y, err := loadMatrix(dev, yPath)
	if err != nil {
		return g, err
	} else if x.Dim(1) != y.Dim(1) {
		return g, fmt.Errorf("X·Yᵀ needs rows of one length, but those of %s have %d elements and those of %s have %d", xPath, x.Dim(1), yPath, y.Dim(1))
	}
	return gemmOf(dev, x, y), nil
}

// loadMatrix rounds a file of any floats to bf16.
func loadMatrix(dev *gotile.Device, path string) (a tile.Array[tile.BF16], err error) {
	f, err := tensorfile.Open(path)
	if err != nil {
		return a, err
	}
	defer f.Close()
	name := ""
	if shape := f.Shape(name); len(shape) != 2 {
		return a, fmt.Errorf("%s has shape %v: give a .npy file of a matrix", path, shape)
	}
	switch f.DType(name) {
	case "float64":
		return convert[tile.BF16](dev, must(tensorfile.Load[float64](dev, f, name)))
	case "float32":
		return convert[tile.BF16](dev, must(tensorfile.Load[float32](dev, f, name)))
	case "float16":
		return convert[tile.BF16](dev, must(tensorfile.Load[tile.F16](dev, f, name)))
	case "bfloat16":
		return tensorfile.Load[tile.BF16](dev, f, name)
	}
	return a, fmt.Errorf("%s holds %s: give a matrix of floats", path, f.DType(name))
}

func convert[To, From tile.Number](dev *gotile.Device, a tile.Array[From]) (tile.Array[To], error) {
	converted := must(gotile.New[To](dev, a.Dim(0), a.Dim(1)))
	return converted, ops.Copy(dev, converted, a)
}

// save widens a matrix, as NumPy has no bf16 of its own.
func save(dev *gotile.Device, path string, a tile.Array[tile.BF16]) error {
	wide, err := convert[float32](dev, a)
	if err != nil {
		return err
	}
	return tensorfile.SaveNPY(path, wide)
}
