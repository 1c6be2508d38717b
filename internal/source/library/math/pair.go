package math

// A pair is a number of about 106 bits, hi + lo, with lo far smaller than hi.
// The conversions to float64 below keep a product from fusing with a later sum.
type pair struct{ hi, lo float64 }

// sum returns x + y exactly.
func sum(x, y float64) pair {
	x, y = float64(x), float64(y)
	hi := x + y
	part := hi - x
	return pair{hi, (x - (hi - part)) + (y - part)}
}

// product returns x·y exactly.
func product(x, y float64) pair {
	hi := float64(x * y)
	return pair{hi, FMA(x, y, -hi)}
}

func (p pair) plus(q pair) pair {
	s := sum(p.hi, q.hi)
	return pair{s.hi, s.lo + (p.lo + q.lo)}
}

func (p pair) times(q pair) pair {
	r := product(p.hi, q.hi)
	return pair{r.hi, FMA(p.lo, q.hi, FMA(p.hi, q.lo, r.lo))}
}

func (p pair) over(q pair) pair {
	inverse := 1 / q.hi
	hi := float64(p.hi * inverse)
	return pair{hi, (FMA(-hi, q.hi, p.hi) + FMA(-hi, q.lo, p.lo)) * inverse}
}

func (p pair) rounded() float64 { return p.hi + p.lo }
