package sim

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// scope holds the names that one block declares.
type scope struct {
	outer  *scope
	ranges []registerRange
	values map[ptx.Name]*value
	labels map[ptx.Name]int32
}

const maxRangeLength = 1 << 24

// registerRange is a declaration such as %r<100>.
type registerRange struct {
	ptx.Regs
	typ    alu.Type
	values []*value // those that have been used
}

func newScope(outer *scope) *scope {
	return &scope{outer: outer, values: map[ptx.Name]*value{}, labels: map[ptx.Name]int32{}}
}

// declare lays out all variables, and lists the instructions with their scopes.
func (d *decoder) declare(module *ptx.Module, entry *ptx.Entry) {
	top := newScope(nil)
	d.top = top
	for _, v := range entry.Params {
		d.variable(top, v)
	}
	for _, v := range module.Vars {
		if !v.Extern {
			d.variable(top, v)
		}
	}
	count := 0
	for range entry.Body.Instrs {
		count++
	}
	d.code, d.scopes = make([]instr, 0, count), make([]*scope, 0, count)
	d.block(top, &entry.Body)
	for _, v := range module.Vars {
		if v.Extern { // dynamic shared memory follows the static
			d.variable(top, v)
		}
	}
}

func (d *decoder) block(outer *scope, b *ptx.Block) {
	s := newScope(outer)
	for _, r := range b.Regs {
		if r.Count == 0 {
			s.values[ptx.Name(r.Name)] = d.newRegister(r.Name, namedType(r.Type))
		} else {
			s.ranges = append(s.ranges, registerRange{Regs: r, typ: namedType(r.Type)})
		}
	}
	for _, v := range b.Vars {
		d.variable(s, v)
	}
	var label ptx.Label // the latest
	for _, stmt := range b.Stmts {
		switch stmt := stmt.(type) {
		case ptx.Label:
			_, twice := s.labels[ptx.Name(stmt)]
			alu.Require(!twice, "the label %s is defined twice", stmt)
			s.labels[ptx.Name(stmt)], label = int32(len(d.code)), stmt
		case ptx.BranchTargets:
			d.branchTargets[ptx.Name(label)] = stmt
		case *ptx.Block:
			d.block(s, stmt)
		case *ptx.Instr:
			if strings.HasPrefix(stmt.Op, "brx") {
				d.block(s, d.indexedBranch(stmt))
				continue
			}
			d.code = append(d.code, instr{source: stmt})
			d.scopes = append(d.scopes, s)
		}
	}
}

func namedType(name string) alu.Type {
	t, ok := alu.Types[name]
	if !ok {
		alu.Refuse("the type .%s is unknown", name)
	}
	return t
}

func (d *decoder) variable(s *scope, v ptx.Var) {
	size := namedType(v.Type).Bits / 8
	bytes := size * max(v.Len, 1)
	if v.Extern {
		bytes = 0
	}
	alu.Require(size > 0 && len(v.Init) <= v.Len && (v.Init == nil || v.Space == "global") && (!v.Extern || v.Space == "shared"), "cannot declare %v", v)
	reserve := func(used *int, limit int) int {
		align := cmp.Or(v.Align, size)
		offset := (*used + align - 1) / align * align
		*used = offset + bytes
		alu.Require(*used <= limit, "the .%s variables need more than %d bytes", v.Space, limit)
		return offset
	}
	var address *value
	switch v.Space {
	case "param":
		offset := reserve(&d.paramBytes, d.paramLimit())
		d.params = append(d.params, extent{offset, bytes})
		address = d.constant(uint64(offset))
	case "local":
		address = d.constant(uint64(reserve(&d.localBytes, threadLocalBytes)))
	case "global":
		address = d.constant(d.table(v, bytes))
	case "shared":
		offset := reserve(&d.sharedBytes, staticSharedBytes)
		address = d.newRegister(v.Name, alu.Type{}) // which suits any type
		address.initial = func(w *warp, _ int) int { return w.cta.rank<<rankShift + sharedStart + offset }
	}
	s.values[ptx.Name(v.Name)] = address
}

// table makes the memory of a .global variable, and returns its address.
func (d *decoder) table(v ptx.Var, bytes int) uint64 {
	t, data := namedType(v.Type), device.Aligned(bytes)
	size := t.Bits / 8
	for i, element := range v.Init {
		write(data[i*size:][:size], literal(element, t))
	}
	d.tables = append(d.tables, &region{base: device.AddressOf(data), bytes: data})
	return device.AddressOf(data)
}

func (d *decoder) paramLimit() int {
	if !d.versionAtLeast(8, 1) {
		return 4352
	}
	return 32764
}

// index returns the number of a register that the range declares.
func (r *registerRange) index(name string) (int, bool) {
	digits, ok := strings.CutPrefix(name, r.Name)
	if !ok || digits == "" || digits[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	return n, err == nil && n < min(r.Count, maxRangeLength)
}

// lookUp finds a name from the scope of the instruction at hand. Registers of
// ranges, and special ones, come into being as they are first named.
func (d *decoder) lookUp(name ptx.Name) *value {
	for s := d.scopes[d.pc]; s != nil; s = s.outer {
		if v := d.lookUpIn(s, name); v != nil {
			return v
		}
	}
	d.top.values[name] = d.special(string(name))
	return d.top.values[name]
}

func (d *decoder) lookUpIn(s *scope, name ptx.Name) *value {
	for i := range s.ranges {
		r := &s.ranges[i]
		n, ok := r.index(string(name))
		if !ok {
			continue
		}
		r.values = append(r.values, make([]*value, max(n+1-len(r.values), 0))...)
		if r.values[n] == nil {
			r.values[n] = d.newRegister(string(name), r.typ)
		}
		return r.values[n]
	}
	return s.values[name]
}

func (d *decoder) label(o ptx.Operand) int32 {
	name, _ := o.(ptx.Name)
	for s := d.scopes[d.pc]; s != nil; s = s.outer {
		if pc, ok := s.labels[name]; ok {
			return pc
		}
	}
	panic(alu.Refusal("there is no label " + o.String()))
}
