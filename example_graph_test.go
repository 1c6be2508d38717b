package gotile_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gotile/gotile"
)

func ExampleDevice_Capture() {
	dev := must(gotile.Default())
	x, y := must(gotile.New[int32](dev, 2)), must(gotile.New[int32](dev, 2))
	in, out := must(gotile.NewPinned[int32](dev, 2)), must(gotile.NewPinned[int32](dev, 2))
	kernel := axpy{X: x, Y: y, A: 10, Size: 64} // Y = 10*Y + X

	step, err := dev.Capture(func(q gotile.Queue) error {
		return errors.Join(gotile.WriteAsync(q, x, in), q.Launch(kernel), gotile.ReadAsync(q, out, y))
	})
	if err != nil {
		log.Fatal(err)
	}
	defer step.Close()
	for i := range int32(3) {
		in.Data()[0] = i + 1
		if err := errors.Join(step.Launch(dev), dev.Sync()); err != nil {
			log.Fatal(err)
		}
		fmt.Println(out.Data())
	}

	// Output:
	// [1 0]
	// [12 0]
	// [123 0]
}
