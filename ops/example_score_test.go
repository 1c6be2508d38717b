package ops_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
)

// alibi lowers a score by its key's age, and more so in the later heads.
type alibi struct{ Slope float32 }

func (a alibi) Apply(score float32, at ops.Place) (changed, slope float32) {
	return score + a.Slope*float32(at.Head+1)*float32(at.Key-at.Query), 1
}

// prefix is causal, but all queries see the first keys.
type prefix struct{ Keys int }

func (p prefix) Sees(at ops.Place) bool { return at.Key < p.Keys || at.Key <= at.Query }

func (p prefix) Covers(first, last ops.Place) (some, all bool) {
	return first.Key < p.Keys || first.Key <= last.Query, last.Key < p.Keys || last.Key <= first.Query
}

// Each key weighs twice as much as the one before it. The package of alibi and prefix has called [gotile.Register].
func ExampleScore() {
	dev := must(gotile.Default())
	zeros, out := must(gotile.New[float32](dev, 1, 1, 3, 1)), must(gotile.New[float32](dev, 1, 1, 3, 1))
	values := must(gotile.FromSlice(dev, []float32{2, 4, 9}, 1, 1, 3, 1))
	options := ops.AttentionOptions{Score: alibi{math.Ln2}, Mask: prefix{2}}
	if err := errors.Join(ops.Attention(dev, out, zeros, zeros, values, options), dev.Sync()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", must(gotile.ToSlice(out)))
	// Output:
	// [3.3 3.3 6.6]
}
