// Gemm multiplies two matrices, checks the result, and prints the speed. They are
// random, or come from .npy files. The kernel is in kernel/gemm.go.
//
//	gemm [-m M -n N -k K] [-o out.npy]
//	gemm [-o out.npy] x.npy y.npy
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/examples/gemm/kernel"
	"github.com/gotile/gotile/tile"
)

func main() {
	log.SetFlags(0)
	dev := must(gotile.Default())
	size, unit, perUnit := 4096, "TFLOP/s", 1e12
	switch name := dev.Info().Name; {
	case strings.HasPrefix(name, "cpu"):
		size, unit, perUnit = 2048, "GFLOP/s", 1e9
	case strings.HasPrefix(name, "sim"):
		size, unit, perUnit = 256, "MFLOP/s", 1e6
	}
	m := flag.Int("m", size, "rows of the result")
	n := flag.Int("n", size, "columns of the result")
	k := flag.Int("k", size, "terms of each sum")
	output := flag.String("o", "", "a .npy `file` for the result, as float32")
	flag.Parse()

	var gemm kernel.Gemm
	switch flag.NArg() {
	case 0:
		gemm = randomGemm(dev, *m, *n, *k)
	case 2:
		gemm = must(loadGemm(dev, flag.Arg(0), flag.Arg(1)))
	default:
		log.Print("give no file, or x.npy [M,K] and y.npy [N,K] after the flags, for X·Yᵀ")
		os.Exit(2)
	}
	*m, *n, *k = gemm.X.Dim(0), gemm.Y.Dim(0), gemm.X.Dim(1)
	if err := dev.Run(gemm); err != nil {
		log.Fatal(err)
	}
	if err := check(gemm, 4096); err != nil {
		log.Fatal(err)
	}
	if *output != "" {
		if err := save(dev, *output, gemm.Out); err != nil {
			log.Fatal(err)
		}
	}
	elapsed := must(gotile.Time(dev, gemm))
	flops := 2 * float64(*m) * float64(*n) * float64(*k)
	fmt.Printf("%s: %d×%d×%d in bf16 is correct, and takes %v: %.4g %s\n",
		dev.Info().Name, *m, *n, *k, elapsed, flops/max(elapsed.Seconds(), 1e-9)/perUnit, unit)
}

func randomGemm(dev *gotile.Device, m, n, k int) kernel.Gemm {
	random := rand.New(rand.NewPCG(1, 2))
	matrix := func(rows int) tile.Array[tile.BF16] {
		a := must(gotile.New[tile.BF16](dev, rows, k))
		data := make([]tile.BF16, a.Len())
		for i := range data {
			data[i] = tile.Convert[tile.BF16](random.NormFloat64())
		}
		if err := gotile.Write(a, data); err != nil {
			log.Fatal(err)
		}
		return a
	}
	return gemmOf(dev, matrix(m), matrix(n))
}

func gemmOf(dev *gotile.Device, x, y tile.Array[tile.BF16]) kernel.Gemm {
	return kernel.Gemm{X: x, Y: y, Out: must(gotile.New[tile.BF16](dev, x.Dim(0), y.Dim(0))), TM: 128, TN: 256, TK: 64}
}

// check compares about the given number of elements of the result, evenly spread, with float64 sums.
func check(g kernel.Gemm, samples int) error {
	x, y, out := must(gotile.ToSlice(g.X)), must(gotile.ToSlice(g.Y)), must(gotile.ToSlice(g.Out))
	n, k := g.Out.Dim(1), g.X.Dim(1)
	for at := len(out) - 1; at >= 0; at -= len(out)/samples | 1 {
		i, j := at/n, at%n
		var want, magnitude float64
		for s := range k {
			term := float64(x[i*k+s].Float32()) * float64(y[j*k+s].Float32())
			want, magnitude = want+term, magnitude+math.Abs(term)
		}
		if !(magnitude <= math.MaxFloat32/2) {
			continue // files may hold infinities and NaNs, which leave nothing to compare
		}
		// One rounding to bf16, many in float32, and terms too small for float32.
		tolerance := math.Abs(want)/256 + magnitude*2e-6 + float64(k)*0x1p-126
		if got := float64(out[at].Float32()); !(math.Abs(got-want) <= tolerance) {
			return fmt.Errorf("element (%d, %d) is %v, and should be %v", i, j, got, want)
		}
	}
	return nil
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
