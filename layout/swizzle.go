package layout

// Swizzle permutes offsets to spread them over the banks of shared memory. It takes the
// Bits bits that start at bit Base+Shift, and XORs them into those that start at bit Base.
// A negative Shift XORs those at Base into those at Base-Shift. It is its own
// inverse when |Shift| >= Bits. Bits and Base must not be negative.
type Swizzle struct{ Bits, Base, Shift int }

// At returns the swizzled offset.
func (s Swizzle) At(offset int) int {
	mask := (1<<s.Bits - 1) << s.Base
	if s.Shift < 0 {
		return offset ^ (offset&mask)<<-s.Shift
	}
	return offset ^ offset>>s.Shift&mask
}
