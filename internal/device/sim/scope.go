package sim

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"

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

const maxRegisters = 1 << 24

// registerRange is a declaration such as %r<100>.
type registerRange struct {
	ptx.Regs
	typ    alu.Type
	values []*value // those that have been used
}

func newScope(outer *scope) *scope {
	return &scope{outer, nil, map[ptx.Name]*value{}, map[ptx.Name]int32{}}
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
	for _, stmt := range b.Stmts {
		switch stmt := stmt.(type) {
		case ptx.Label:
			_, twice := s.labels[ptx.Name(stmt)]
			alu.Require(!twice, "the label %s is defined twice", stmt)
			s.labels[ptx.Name(stmt)] = int32(len(d.code))
		case *ptx.Block:
			d.block(s, stmt)
		case *ptx.Instr:
			d.code = append(d.code, instr{source: stmt})
			d.scopes = append(d.scopes, s)
		}
	}
}

func namedType(name string) alu.Type {
	t, ok := alu.Types[name]
	if !ok {
		alu.Require(false, "the type .%s is unknown", name)
	}
	return t
}

func (d *decoder) variable(s *scope, v ptx.Var) {
	size := namedType(v.Type).Bits / 8
	bytes := size * max(v.Len, 1)
	if v.Extern {
		bytes = 0
	}
	alu.Require(size > 0 && len(v.Init) <= v.Len && (!v.Extern || v.Space == "shared"), "cannot declare %v", v)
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
		address = d.constant(uint64(reserve(&d.localBytes, 512<<10)))
	case "shared":
		offset := reserve(&d.sharedBytes, 48<<10)
		address = d.newSpecial(v.Name, func(w *warp, _ int) int { return w.cta.rank<<rankShift + sharedStart + offset })
	default:
		used := len(d.constants)
		offset := reserve(&used, 64<<10)
		d.constants = append(d.constants, make([]byte, used-len(d.constants))...)
		for i, element := range v.Init {
			copy(d.constants[offset+i*size:][:size], binary.LittleEndian.AppendUint64(nil, literal(element, namedType(v.Type))))
		}
		address = d.constant(constSpace.window() + uint64(offset))
	}
	s.values[ptx.Name(v.Name)] = address
}

func (d *decoder) paramLimit() int {
	if d.version < "8.1" {
		return 4352
	}
	return 32764
}

func (r *registerRange) index(name string) (int, bool) {
	digits, ok := strings.CutPrefix(name, r.Name)
	if !ok || digits == "" || digits[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	return n, err == nil && n < min(r.Count, maxRegisters)
}

func (d *decoder) lookUp(name ptx.Name) *value {
	for s := d.scopes[d.pc]; s != nil; s = s.outer {
		for i := range s.ranges {
			r := &s.ranges[i]
			if n, ok := r.index(string(name)); ok {
				r.values = append(r.values, make([]*value, max(n+1-len(r.values), 0))...)
				if r.values[n] == nil {
					r.values[n] = d.newRegister(string(name), r.typ)
				}
				return r.values[n]
			}
		}
		if v := s.values[name]; v != nil {
			return v
		}
	}
	d.top.values[name] = d.special(string(name))
	return d.top.values[name]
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
