// Package layout is the part of gotile's layout that is kernel code.
package layout

type Swizzle struct{ Bits, Base, Shift int }

func (s Swizzle) At(offset int) int {
	mask := (1<<s.Bits - 1) << s.Base
	if s.Shift < 0 {
		return offset ^ (offset&mask)<<-s.Shift
	}
	return offset ^ offset>>s.Shift&mask
}
