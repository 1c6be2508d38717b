package peer_test

import (
	"fmt"
	"log"
	"sync"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
)

func ExampleAllReduce() {
	first, second := must(gotile.Open("cpu")), must(gotile.Open("cpu"))
	defer first.Close()
	defer second.Close()
	var ranks sync.WaitGroup
	for _, g := range must(peer.Local(first, second)) {
		ranks.Go(func() {
			defer g.Close()
			x := must(gotile.FromSlice(g.Device(), []float32{1, float32(10 * (g.Rank() + 1))}))
			if err := peer.AllReduce(g, x); err != nil {
				log.Fatal(err)
			}
			fmt.Println(must(gotile.ToSlice(x)))
		})
	}
	ranks.Wait()
	// Output:
	// [2 30]
	// [2 30]
}
