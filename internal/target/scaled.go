package target

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// ScaledProduct returns the instruction that multiplies an a by a b under block scales of the given kind, or nil.
func (t *Target) ScaledProduct(a, b, scales ir.Kind) *Product {
	for i, p := range t.Products {
		if p.Scales == scales && slices.Contains(p.Factors, a) && slices.Contains(p.Factors, b) {
			return &t.Products[i]
		}
	}
	return nil
}
