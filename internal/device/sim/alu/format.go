package alu

import "math"

// Format is a binary floating-point format.
type Format struct {
	bits, fraction, bias int
	padding              int    // unused low bits
	largest              uint64 // the largest finite pattern, without padding
}

var (
	f64  = &Format{bits: 64, fraction: 52, bias: 1023, largest: 0x7fefffffffffffff}
	f32  = &Format{bits: 32, fraction: 23, bias: 127, largest: 0x7f7fffff}
	tf32 = &Format{bits: 32, fraction: 10, bias: 127, largest: 0x3fbff, padding: 13}
	f16  = &Format{bits: 16, fraction: 10, bias: 15, largest: 0x7bff}
	bf16 = &Format{bits: 16, fraction: 7, bias: 127, largest: 0x7f7f}
	e4m3 = &Format{bits: 8, fraction: 3, bias: 7, largest: 0x7e}
	e5m2 = &Format{bits: 8, fraction: 2, bias: 15, largest: 0x7b}
)

type rounding uint8

const (
	nearestEven rounding = iota
	nearestAway
	towardZero
	down
	up
)

var roundings = map[string]rounding{"rna": nearestAway, "rz": towardZero, "rm": down, "rp": up}

// outward reports whether a directed rounding makes magnitudes grow.
func (r rounding) outward(negative bool) bool { return r == down && negative || r == up && !negative }

func (f *Format) signBit() uint64 { return 1 << (f.bits - 1) }

// Value returns the number in the low bits of b.
func (f *Format) Value(b uint64) float64 {
	switch f {
	case f64:
		return math.Float64frombits(b)
	case f32, tf32, bf16:
		return float64(math.Float32frombits(uint32(b) >> f.padding << (23 - f.fraction)))
	}
	magnitude := b & (f.signBit() - 1)
	var x float64
	switch {
	case magnitude>>f.fraction == 0:
		x = float64(magnitude) * math.Float64frombits(uint64(1024-f.bias-f.fraction)<<52)
	case magnitude <= f.largest:
		x = math.Float64frombits(magnitude<<(52-f.fraction) + uint64(1023-f.bias)<<52)
	case magnitude == f.largest+1 && f != e4m3:
		x = math.Inf(1)
	default:
		x = math.NaN()
	}
	return math.Float64frombits(math.Float64bits(x) | b>>(f.bits-1)<<63)
}

// Nearest returns the bits nearest to x.
func (f *Format) Nearest(x float64) uint64 { return f.round(x, nearestEven) }

func (f *Format) round(x float64, mode rounding) uint64 {
	b := math.Float64bits(x)
	switch {
	case f == f64:
		return b
	case x != x:
		return (f.signBit() - 1) >> f.padding << f.padding
	case f == f32 && mode == nearestEven:
		return uint64(math.Float32bits(float32(x)))
	}
	negative, exponent, significand := b>>63 != 0, int(b>>52&0x7ff), b&(1<<52-1)
	if exponent > 0 {
		significand |= 1 << 52
	}
	field, dropped := exponent-1023+f.bias, 52-f.fraction
	if field < 1 {
		field, dropped = 1, min(dropped+1-field, 63)
	}
	magnitude := uint64(field-1)<<f.fraction + significand>>dropped
	rest, half := significand&(1<<dropped-1), uint64(1)<<(dropped-1)
	switch mode {
	case nearestEven:
		magnitude += bit(rest+magnitude&1 > half)
	case nearestAway:
		magnitude += bit(rest >= half)
	default:
		magnitude += bit(rest != 0 && mode.outward(negative))
	}
	if magnitude > f.largest {
		magnitude = f.largest + bit(mode <= nearestAway || mode.outward(negative) || math.IsInf(x, 0))
	}
	return magnitude<<f.padding | b>>63*f.signBit()
}

// flush turns a subnormal into a zero of its sign.
func (f *Format) flush(b uint64) uint64 {
	if b&(f.signBit()-1)>>(f.fraction+f.padding) == 0 {
		return b & f.signBit()
	}
	return b
}

// stickySum is x+y with its last bit set if any was lost, so that rounding it
// to a narrower format is rounding the exact sum.
func stickySum(x, y float64, mode rounding) float64 {
	sum := x + y
	if sum == 0 && mode == down {
		return -(-x - y) // opposites cancel to -0
	}
	part := sum - x
	lost := (x - (sum - part)) + (y - part)
	b := math.Float64bits(sum)
	if lost == 0 || lost != lost || b&1 == 1 {
		return sum
	}
	if (lost > 0) == (sum > 0) {
		return math.Float64frombits(b + 1)
	}
	return math.Float64frombits(b - 1)
}

// redirect turns the nearest float64 into that of a directed rounding. excess
// has the sign of the exact value less nearest.
func redirect(nearest float64, excess int, mode rounding) float64 {
	switch {
	case excess > 0 && (mode == up || mode == towardZero && nearest < 0):
		return math.Nextafter(nearest, math.Inf(1))
	case excess < 0 && (mode == down || mode == towardZero && nearest > 0):
		return math.Nextafter(nearest, math.Inf(-1))
	}
	return nearest
}
