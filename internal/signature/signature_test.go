package signature_test

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

type array = tile.Array[int16]

// at makes an array from its address and, for each axis, an extent and a stride.
func at(address uint64, axes ...int) array {
	v := view.View{Buffer: &view.Buffer{Address: address}, Layout: view.Layout{Axes: len(axes) / 2}}
	for i := range v.Axes {
		v.Dims[i], v.Strides[i] = axes[2*i], axes[2*i+1]
	}
	return *(*array)(unsafe.Pointer(new(v.Pack())))
}

type fataler interface{ Fatal(...any) }

func pack(t fataler, kernel any) (*signature.Arguments, *signature.Signature) {
	args, err := signature.Pack(kernel, tile.Hints{})
	if err != nil {
		t.Fatal(err)
	}
	sig, err := args.Signature()
	if err != nil {
		t.Fatal(err)
	}
	return args, sig
}

func TestFacts(t *testing.T) {
	for _, c := range []struct {
		arrays         []array
		unit, align    int
		small, forward bool
	}{
		{[]array{at(256)}, -1, 16, true, true},
		{[]array{at(256, 0, 1), at(512, 1, 1), at(1024, 77, 1)}, 0, 16, true, true},
		{[]array{at(256, 9, 1), at(516, 9, 1)}, 0, 4, true, true},
		{[]array{at(256, 4, 12, 8, 1)}, 1, 8, true, true},
		{[]array{at(256, 4, 1, 8, 8)}, 0, 16, true, true},
		{[]array{at(256, 4, 1, 8, 8), at(256, 4, 8, 8, 1)}, -1, 2, true, true},
		{[]array{at(256, 4, 1, 1, 1), at(256, 4, 1, 8, 8)}, 0, 2, true, true},
		{[]array{at(256, 4, 0, 8, 1)}, 1, 16, true, false},
		{[]array{at(256, 4, -2)}, -1, 4, true, false},
		{[]array{at(256, 1<<31, 1)}, 0, 16, false, true},
		{[]array{at(1<<40, 2, -1<<31)}, -1, 16, false, false},
		{[]array{at(256, 2, 1<<39)}, -1, 16, false, false},
	} {
		_, sig := pack(t, struct{ L []array }{c.arrays})
		if l := sig.Arrays[0]; l.Unit != c.unit || l.Align != c.align || l.Small != c.small || l.Forward != c.forward || l.ElemSize != 2 || !l.Listed {
			t.Errorf("got %+v, want %d %d %t %t", *l, c.unit, c.align, c.small, c.forward)
		}
	}
}

func TestAnArrayThatMayRepeatIsKnown(t *testing.T) {
	for want, arrays := range map[bool][]array{
		false: {at(256), at(256, 4, 8, 8, 1), at(256, 4, 1, 8, 4), at(256, 1, 0, 8, 1), at(256, 4, -8, 1, 8, 8, 1), at(256, 2, 9, 3, 3, 3, 1)},
		true:  {at(256, 2, 0), at(256, 4, 7, 8, 1), at(256, 4, -7, 8, 1), at(256, 2, 5, 2, 5), at(256, 2, 8, 3, 3, 3, 1)},
	} {
		for i, a := range arrays {
			if _, sig := pack(t, struct{ A array }{a}); sig.Arrays[0].Repeats != want {
				t.Errorf("array %d of those that should give %v", i, want)
			}
		}
	}
}

type (
	outer struct {
		Byte  int8
		A     array
		Parts []part
		Any   any
		Pair  [2]array
	}
	part struct {
		Mode struct {
			On   bool
			Text string
			N    int64
		} `tile:"const"`
		Numbers []uint16
		Arrays  []array
		Flag    bool
	}
)

func drawOuter(t *rapid.T) outer {
	number := func(n int) int { return rapid.IntRange(0, n).Draw(t, "") }
	arrays := func(rank int) func() array {
		return func() array {
			var axes []int
			for range rank {
				axes = append(axes, number(3), number(3)-1)
			}
			return at(uint64(1024+8*number(12)), axes...)
		}
	}
	k := outer{Byte: int8(number(9)), A: arrays(number(2))(), Pair: [2]array{{}, arrays(1)()}}
	k.Any = []any{nil, 7, &k.Pair, k.A, (*int)(nil)}[number(4)]
	listed, text := arrays(number(1)), strings.Repeat("x", number(1))
	for range number(3) {
		p := part{Flag: number(1) == 1}
		p.Mode.Text = strings.Clone(text)
		for i := range number(2) {
			p.Numbers, p.Arrays = append(p.Numbers, uint16(i+number(999))), append(p.Arrays, listed())
		}
		k.Parts = append(k.Parts, p)
	}
	return k
}

// reader goes through a record as compiled code does, and compares it with the value.
type reader struct {
	*rapid.T
	table []byte
	bytes map[*signature.ArrayFacts][]uint64 // of each element that a node reaches
	seen  map[*signature.ArrayFacts]int
}

const tableAddress = 1 << 40

func (r *reader) compare(n *signature.Node, v reflect.Value, record []byte) {
	word := func(offset int) int { return int(binary.LittleEndian.Uint64(record[n.Offset+offset:])) }
	switch n.Kind {
	case signature.Data:
		got := reflect.New(n.Type)
		copy(unsafe.Slice((*byte)(got.UnsafePointer()), n.Type.Size()), record[n.Offset:])
		if !got.Elem().Equal(v) || n.Offset%n.Type.Align() != 0 {
			r.Fatalf("%s is %v at %d, want %v", n.Name, got.Elem(), n.Offset, v)
		}
	case signature.Const:
		if !n.Value.Equal(v) {
			r.Fatalf("%s is %v, want %v", n.Name, n.Value, v)
		}
	case signature.Array:
		a, l := v.Interface().(array), n.Array
		if l.Zero {
			return
		}
		addresses := []uint64{uint64(word(0))}
		for axis := range a.Rank() {
			if word(l.DimOffset(axis)) != a.Dim(axis) || word(l.StrideOffset(axis)) != a.Stride(axis) {
				r.Fatalf("%s has a wrong axis %d", n.Name, axis)
			}
			var next []uint64
			for i := range a.Dim(axis) * len(addresses) {
				next = append(next, addresses[i%len(addresses)]+uint64(2*a.Stride(axis)*(i/len(addresses))))
			}
			addresses = next
		}
		if uint64(word(0)) != (*view.Packed)(unsafe.Pointer(&a)).Buffer.Address || l.Listed && word(l.OrdinalOffset()) != r.seen[l] {
			r.Fatalf("%s has a wrong address or ordinal", n.Name)
		}
		r.bytes[l], r.seen[l] = append(r.bytes[l], addresses...), r.seen[l]+1
	case signature.Struct:
		for i, f := range n.Fields {
			if v.Kind() == reflect.Array {
				r.compare(f, v.Index(i), record)
			} else {
				r.compare(f, v.Field(i), record)
			}
		}
	case signature.List:
		if word(8) != v.Len() {
			r.Fatalf("%s has %d elements, want %d", n.Name, word(8), v.Len())
		}
		for i := range v.Len() {
			r.compare(n.Elem, v.Index(i), r.table[word(0)-tableAddress+i*n.Size:][:n.Size])
		}
	default:
		if !v.IsNil() {
			r.compare(n.Elem, v.Elem(), record)
		}
	}
}

func TestRecordsHoldTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := drawOuter(t)
		args, sig := pack(t, &k)
		defer args.Release()
		record, table := args.AppendRecords(nil, nil, tableAddress)
		r := &reader{t, table, map[*signature.ArrayFacts][]uint64{}, map[*signature.ArrayFacts]int{}}
		r.compare(sig.Root, reflect.ValueOf(&k), record[:sig.Size:sig.Size])
		for a, ours := range r.bytes {
			for b, theirs := range r.bytes {
				if a.Group != b.Group && slices.ContainsFunc(ours, func(x uint64) bool { return slices.Contains(theirs, x) }) {
					t.Fatalf("%s and %s overlap, in different groups", a.Name, b.Name)
				}
			}
		}
	})
}

func TestKeysTellSignaturesApart(t *testing.T) {
	byKey, bySignature := map[string]string{}, map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			args, sig := pack(t, drawOuter(t))
			key, text := string(args.Key), sig.String()
			if other, ok := byKey[key]; ok && other != text {
				t.Fatalf("one key for\n%s\nand\n%s", text, other)
			} else if other, ok := bySignature[text]; ok && other != key {
				t.Fatalf("two keys for\n%s", text)
			}
			byKey[key], bySignature[text] = text, key
			args.Release()
		}
	})
}

func TestNeighboursDoNotOverlap(t *testing.T) {
	_, sig := pack(t, struct{ A, B, C, Empty array }{at(256, 8, 1), at(272, 8, 1), at(300, 8, -1), at(260, 0, 1)})
	var got []int
	for _, l := range sig.Arrays {
		got = append(got, l.Group)
	}
	if want := []int{0, 1, 1, 3}; !slices.Equal(got, want) {
		t.Errorf("got groups %v, want %v", got, want)
	}
}

type tree struct{ Children []tree }

func TestRefusals(t *testing.T) {
	type rows tile.Array[float32]
	cycle := make([]tree, 1)
	cycle[0].Children = cycle
	loop := &struct{ Next any }{}
	loop.Next = loop
	type sized struct {
		N int `tile:"const"`
	}
	for want, kernel := range map[string]any{
		"refer to itself":  tree{cycle},
		"nested more than": loop,
		"field L[].N: the elements of a list must sh": struct{ L []sized }{[]sized{{1}, {2}}},
		"int and <nil>": struct{ L []any }{[]any{1, nil}},
		"left zero":     struct{ L []array }{[]array{at(8), {}}},
		"field L[]: a kernel cannot take a func()": struct{ L []func() }{},
		"field R: signature_test.rows is defined":  struct{ R rows }{},
		"field P: a kernel cannot follow":          struct{ P *int }{},
		"elements: move large data":                struct{ L []struct{} }{make([]struct{}, 1<<40)},
		"parts":                                    &struct{ A [1 << 15]any }{},
		"unknown tag": struct {
			N int `tile:"constant"`
		}{},
		"[]int cannot be const": struct {
			N []int `tile:"const"`
		}{},
	} {
		if _, err := signature.Of(kernel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	pair := [2]array{at(8), {}}
	k := &outer{Parts: []part{{Numbers: []uint16{1}, Arrays: []array{at(16)}}}, Any: &pair}
	edits := 0
	c := signature.Clone(k, func(*view.View, int) { edits++ }).(*outer)
	if !reflect.DeepEqual(c, k) || edits != 2 {
		t.Fatalf("got %v after %d edits", c, edits)
	}
	if c == k || c.Any == k.Any || &c.Parts[0] == &k.Parts[0] || &c.Parts[0].Numbers[0] == &k.Parts[0].Numbers[0] {
		t.Error("the copy shares memory with the original")
	}
}

type gemm struct {
	X, Y, Out  array
	TM, TN, TK int `tile:"const"`
}

func BenchmarkPack(b *testing.B) {
	var k any = gemm{at(1<<20, 64, 64, 64, 1), at(2<<20, 64, 64, 64, 1), at(3<<20, 64, 64, 64, 1), 128, 256, 64}
	var record []byte
	b.ReportAllocs()
	for b.Loop() {
		args, _ := signature.Pack(k, tile.Hints{})
		record, _ = args.AppendRecords(record[:0], nil, 0)
		args.Release()
	}
}
