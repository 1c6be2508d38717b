package signature

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/tile"
)

// The walk goes by column: it visits each node once, with that part of every
// list element at hand. So one place checks that the elements agree, and finds
// what holds for them all. Unless describing, it allocates nothing and
// returns nil Nodes.

func (a *Arguments) walkKernel(describing bool) (*Signature, error) {
	clear(a.places)
	clear(a.Views)
	clear(a.unpacked)
	a.Key, a.Views, a.unpacked, a.leaves, a.arrays = a.Key[:0], a.Views[:0], a.unpacked[:0], a.leaves[:0], a.arrays[:0]
	a.places, a.records = append(a.places[:0], unsafe.Pointer(&a.kernel)), append(a.records[:0], record{count: 1})
	a.elements, a.parts, a.depth, a.describing = 0, 0, 0, describing

	t := reflect.TypeOf(a.kernel)
	if t == nil || t.Kind() == reflect.Pointer && reflect.ValueOf(a.kernel).IsNil() {
		return nil, &FieldError{Message: "the kernel is nil"}
	}
	root, err := a.walkDynamic(planOf(t), column{count: 1}, "")
	if err != nil {
		return nil, err
	}
	size := max(8, abi.AlignUp(a.records[0].size, 8))
	if a.records[0].size = size; size > MaxRecord {
		return nil, &FieldError{Message: fmt.Sprintf("the kernel's fields take %d bytes, and the limit is %d: move large data into a slice or a tile.Array", size, MaxRecord)}
	}
	for i, end := 1, 0; i < len(a.records); i++ {
		a.records[i].start = end
		end += a.records[i].count * a.records[i].size
	}
	a.group()
	a.Key = appendHints(a.Key, a.hints)
	if !describing {
		return nil, nil
	}
	s := &Signature{Root: root, Size: size, Hints: a.hints}
	for n := range root.all {
		if n.Kind == Array {
			n.Array.Group = a.arrays[n.Array.Index].Group
			s.Arrays = append(s.Arrays, n.Array)
		}
	}
	return s, nil
}

// appendHints ends a key. Most kernels have no hints, which take no room.
func appendHints(key []byte, h tile.Hints) []byte {
	if h == (tile.Hints{}) {
		return key
	}
	for _, n := range [...]int{h.Warps, h.Stages, h.Occupancy, h.Cluster[0], h.Cluster[1], h.Cluster[2], flag(h.Unchecked), flag(h.Prefetch),
		h.Registers, int(h.Producer), int(h.Defer), int(h.PingPong), flag(h.Overlap)} {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return key
}

func (a *Arguments) walk(p *plan, c column, name string) (n *Node, err *FieldError) {
	a.parts++
	a.depth++
	switch {
	case p.refusal != "":
		return nil, refuse(name, "%s", p.refusal)
	case a.depth > maxDepth:
		return nil, &FieldError{Message: fmt.Sprintf("the kernel value is nested more than %d deep: does it refer to itself?", maxDepth)}
	case a.parts > MaxParts:
		return nil, refuse(name, "the kernel value has more than %d parts: use a slice in place of a long fixed array", MaxParts)
	}
	n = a.node(p, name)
	switch p.kind {
	case Data:
		a.reserve(n, c, Data, 0, int(p.size), p.align)
	case Const:
		err = a.walkConst(n, p, c, name)
	case Array:
		err = a.walkArray(n, p, c, name)
	case Struct:
		err = a.walkStruct(n, p, c, name)
	case List:
		err = a.walkList(n, p, c, name)
	case Interface:
		err = a.walkInterface(n, p, c, name)
	case Pointer:
		err = refuse(name, "a kernel cannot follow the pointer type %v: hold the value itself, or a tile.Array", p.typ)
	}
	a.depth--
	return n, err
}

func (a *Arguments) node(p *plan, name string) *Node {
	if !a.describing {
		return nil
	}
	return &Node{Kind: p.kind, Type: p.typ, Name: name}
}

func (a *Arguments) join(name, separator, part string) string {
	if !a.describing {
		return ""
	} else if name == "" {
		return part
	}
	return name + separator + part
}

// reserve makes a leaf, with room in its record.
func (a *Arguments) reserve(n *Node, c column, kind Kind, target, size, align int) {
	r := &a.records[c.record]
	at := abi.AlignUp(r.size, align)
	r.size = at + size
	a.leaves = append(a.leaves, leaf{})
	l := &a.leaves[len(a.leaves)-1]
	l.column, l.kind, l.at, l.size, l.target = c, kind, at, size, target
	if n != nil {
		n.Offset = at
	}
}

func (a *Arguments) walkConst(n *Node, p *plan, c column, name string) *FieldError {
	start := len(a.Key)
	a.Key = appendConst(a.Key, p.pieces, a.place(c, 0))
	for i, end := 1, len(a.Key); i < c.count; i++ {
		if both := appendConst(a.Key, p.pieces, a.place(c, i)); !bytes.Equal(both[start:end], both[end:]) {
			return refuse(name, "the elements of a list must share their constants, but have %v and %v: drop the const tag, or launch twice",
				reflect.NewAt(p.typ, a.place(c, 0)).Elem(), reflect.NewAt(p.typ, a.place(c, i)).Elem())
		}
	}
	if n != nil {
		n.Value = reflect.New(p.typ).Elem()
		n.Value.Set(reflect.NewAt(p.typ, a.place(c, 0)).Elem())
	}
	return nil
}

func appendConst(key []byte, pieces []piece, value unsafe.Pointer) []byte {
	for _, p := range pieces {
		if at := unsafe.Add(value, p.offset); p.isString {
			text := *(*string)(at)
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		} else {
			key = append(key, unsafe.Slice((*byte)(at), p.size)...)
		}
	}
	return key
}

func (a *Arguments) walkStruct(n *Node, p *plan, c column, name string) *FieldError {
	for i := range p.parts() {
		f, inner := p.part(i), c
		inner.offset += f.offset
		path := a.join(name, ".", f.name)
		if p.elem != nil && a.describing {
			path = name + "[" + strconv.Itoa(i) + "]"
		}
		child, err := a.walk(f.plan, inner, path)
		if err != nil {
			if err.Owner == nil && p.elem == nil {
				err.Owner, err.Field = p.typ, i
			}
			return err
		}
		if n != nil {
			n.Fields = append(n.Fields, child)
		}
	}
	return nil
}

// parts counts the fields or elements of a Struct.
func (p *plan) parts() int {
	if p.elem != nil {
		return p.typ.Len()
	}
	return len(p.fields)
}

func (p *plan) part(i int) field {
	if p.elem != nil {
		return field{plan: p.elem, offset: uintptr(i) * p.elem.size}
	}
	return p.fields[i]
}

func (a *Arguments) walkList(n *Node, p *plan, c column, name string) *FieldError {
	elements := column{first: len(a.places), record: len(a.records)}
	for i := range c.count {
		list := (*sliceHeader)(a.place(c, i))
		if list.len > maxElements-a.elements {
			return refuse(name, "the kernel's lists have more than %d elements: move large data into a tile.Array", maxElements)
		}
		a.elements += list.len
		elements.count += list.len
		for j := range list.len {
			a.places = append(a.places, unsafe.Add(list.data, uintptr(j)*p.elem.size))
		}
	}
	a.records = append(a.records, record{count: elements.count})
	a.reserve(n, c, List, elements.record, 16, 8)
	known := elements.count > 0 || p.elem.definite || p.elem.refusal != "" || p.elem.kind == Pointer
	if a.Key = append(a.Key, byte(flag(known))); !known {
		return nil
	}
	elem, err := a.walk(p.elem, elements, a.join(name, "", "[]"))
	r := &a.records[elements.record]
	r.size = abi.AlignUp(r.size, 8)
	if n != nil {
		n.Elem, n.Size = elem, r.size
	}
	return err
}

func (a *Arguments) walkInterface(n *Node, p *plan, c column, name string) *FieldError {
	typeOf := func(i int) reflect.Type {
		if v := reflect.NewAt(p.typ, a.place(c, i)).Elem(); !v.IsNil() {
			return v.Elem().Type()
		}
		return nil
	}
	t := typeOf(0)
	for i := 1; i < c.count; i++ {
		if other := typeOf(i); other != t {
			return refuse(name, "the elements of a list must share their dynamic type, but have %v and %v: use a list for each", t, other)
		}
	}
	if t == nil {
		a.Key = append(a.Key, 0)
		return nil
	}
	elem, err := a.walkDynamic(planOf(t), c, name)
	if n != nil {
		n.Elem = elem
	}
	return err
}

// walkDynamic walks the values, all of plan p, that a column of interfaces holds.
func (a *Arguments) walkDynamic(p *plan, c column, name string) (*Node, *FieldError) {
	a.Key = binary.AppendUvarint(a.Key, uint64(p.id))
	values, nils := column{first: len(a.places), count: c.count, record: c.record}, 0
	for i := range c.count {
		word := dataWord(a.place(c, i))
		if p.inWord && p.kind != Pointer {
			a.places = append(a.places, unsafe.Pointer(word))
		} else {
			a.places = append(a.places, *word)
			nils += flag(*word == nil)
		}
	}
	if p.kind != Pointer {
		return a.walk(p, values, name)
	}
	n := a.node(p, name)
	if a.Key = append(a.Key, byte(min(nils, 1))); nils == c.count {
		return n, nil
	} else if nils > 0 {
		return nil, refuse(name, "some elements of the list are nil pointers and some are not")
	}
	elem, err := a.walk(p.elem, values, name)
	if n != nil {
		n.Elem = elem
	}
	return n, err
}

func refuse(name, format string, args ...any) *FieldError {
	if name == "" {
		return &FieldError{Message: fmt.Sprintf(format, args...)}
	}
	return &FieldError{Message: "field " + name + ": " + fmt.Sprintf(format, args...)}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
