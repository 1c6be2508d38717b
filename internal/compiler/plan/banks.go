package plan

import "github.com/gotile/gotile/internal/ir"

// Banks says which sums in flight share the registers that wgmma works on in place: those
// that a product takes over, or that control flow passes on, with what they become.
type Banks map[*ir.Value]*ir.Value

// BanksOf returns those of some code.
func BanksOf(code *ir.Region) Banks {
	b := Banks{}
	join := func(from, to *ir.Value) {
		if from.Type.Storage == ir.InFlight {
			b.Join(from, to)
		}
	}
	for op := range code.Code() {
		for from, to := range op.Flows {
			join(from, to)
		}
		if IsAsync(op) {
			join(op.Args[2], op.Result())
		}
	}
	return b
}

// Join makes one bank of those of two values.
func (b Banks) Join(from, to *ir.Value) {
	if b.Of(from) != b.Of(to) {
		b[b.Of(to)] = b.Of(from)
	}
}

// Products returns a product of each bank of some code, by the value that stands for the bank.
func (b Banks) Products(code *ir.Region) map[*ir.Value]*ir.Op {
	products := map[*ir.Value]*ir.Op{}
	for _, op := range code.Collect(ir.MMA) {
		products[b.Of(op.Result())] = op
	}
	return products
}

// Of returns the value that stands for all that share v's registers.
func (b Banks) Of(v *ir.Value) *ir.Value {
	if b[v] == nil {
		return v
	}
	b[v] = b.Of(b[v])
	return b[v]
}
