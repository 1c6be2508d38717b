// Schedule is a tile scheduler: Go's loops, helpers and fmt.Printf inside a kernel.
package main

import (
	"embed"
	"fmt"
	"log"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func main() {
	dev := must(gotile.Default())
	visits := must(gotile.New[Place](dev, 1, 3, 7))
	if err := dev.Run(Schedule{Plan{End: 512, Step: 78, Size: 128}, visits}); err != nil {
		log.Fatal(err)
	}
	for form, name := range []string{"three clauses", "condition only", "iterator"} {
		fmt.Println(must(gotile.ToSlice(visits.Index(1, form))), name)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
