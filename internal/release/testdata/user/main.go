package main

import (
	"fmt"
	"log"

	"example.com/user/kernels"
	"github.com/gotile/gotile"
)

func main() {
	dev, err := gotile.Default()
	if err != nil {
		log.Fatal(err)
	}
	x, err := gotile.FromSlice(dev, []float32{1, 4, 9, 25}, 2, 2)
	if err != nil {
		log.Fatal(err)
	}
	if err := dev.Run(kernels.Root{X: x}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x)
	fmt.Println(dev.Run(kernels.Root{X: x, Row: 7}))
	fmt.Println(dev.Run(kernels.Root{X: x.Index(0, 0)}))
}
