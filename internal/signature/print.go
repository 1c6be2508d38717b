package signature

import (
	"fmt"
	"reflect"
	"strings"
)

// String spells out all that the compiler knows. Unlike Arguments.Key, it is the same in every process.
func (s *Signature) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d bytes, hints %+v\n", s.Size, s.Hints)
	s.Root.print(&b)
	return b.String()
}

func (k Kind) String() string {
	return [...]string{"data", "const", "array", "struct", "list", "interface", "pointer"}[k]
}

func (n *Node) print(b *strings.Builder) {
	fmt.Fprintf(b, "%q %v %s at %d", n.Name, n.Kind, qualified(n.Type), n.Offset)
	switch n.Kind {
	case Const:
		fmt.Fprintf(b, " = %x", appendConst(nil, appendPieces(nil, n.Type, 0), n.Value.Addr().UnsafePointer()))
	case Array:
		fmt.Fprintf(b, " %+v", *n.Array)
	case List:
		fmt.Fprintf(b, " of %d bytes each", n.Size)
	}
	b.WriteByte('\n')
	for _, f := range n.Fields {
		f.print(b)
	}
	if n.Elem != nil {
		n.Elem.print(b)
	}
}

// qualified is t.String with import paths, since two packages may have one name.
func qualified(t reflect.Type) string {
	paths := t.PkgPath()
	if t.Name() == "" {
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array:
			paths = qualified(t.Elem())
		case reflect.Struct:
			for i := range t.NumField() {
				paths += t.Field(i).PkgPath + " " + qualified(t.Field(i).Type) + ";"
			}
		}
	}
	return t.String() + "(" + paths + ")"
}
