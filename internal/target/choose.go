package target

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/ir"
)

// For lists the targets whose code runs on a card of a compute capability, such as 89, the best first.
// That of a target whose name ends in "a" runs on its own chip alone, and the others on all later ones too.
func For(capability int) (targets []*Target) {
	for _, t := range all {
		digits, exact := strings.CutSuffix(strings.TrimPrefix(t.Name, "sm_"), "a")
		if own, _ := strconv.Atoi(digits); own == capability || own < capability && !exact {
			targets = append(targets, t)
		}
	}
	return targets
}

// Driver is the first version of CUDA, as the driver numbers them, that takes t's PTX.
func (t *Target) Driver() int {
	return map[string]int{"8.3": 12030, "8.4": 12040, "8.5": 12050, "8.6": 12070, "8.7": 12080, "8.8": 12090, "9.0": 13000}[t.PTX]
}

// StandIn is the name, for Named, of t's code under the header of a card that can execute it, less the products with scales.
// It is empty if the card cannot.
func (t *Target) StandIn(card *Target) string {
	if !card.Has(t.Features) || card.SharedBytes < t.SharedBytes || slices.ContainsFunc(t.Products, func(p Product) bool { return p.Unit != ir.Warpwise }) {
		return ""
	}
	return t.Name + "@" + card.Name
}

func (t Target) under(card *Target) *Target {
	t.Name, t.PTX = card.Name, max(t.PTX, card.PTX)
	t.Products = slices.DeleteFunc(slices.Clone(t.Products), func(p Product) bool { return p.Scales != ir.Invalid })
	return &t
}
