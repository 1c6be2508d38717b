package tensorfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/tile"
)

// LoadNPY copies a .npy file to a new row-major array.
func LoadNPY[T any](d *gotile.Device, path string) (tile.Array[T], error) {
	f, err := Open(path)
	if err != nil {
		return tile.Array[T]{}, err
	}
	defer f.Close()
	return Load[T](d, f, "")
}

func (f *File) readNPY() error {
	prefix, err := f.read("its header", 0, 12)
	if err != nil {
		return err
	}
	start, length := int64(10), int64(binary.LittleEndian.Uint16(prefix[8:]))
	if version := prefix[6]; version == 2 || version == 3 {
		start, length = 12, int64(binary.LittleEndian.Uint32(prefix[8:]))
	}
	text, err := f.read("its header", 0, start+length)
	if err != nil {
		return err
	} else if text[6] == 3 {
		text[6] = 2 // it differs only in how the names of a record's fields are encoded
	}
	header, err := parseNPY(text)
	if err != nil {
		return fmt.Errorf("the header is damaged: %w", err)
	}
	code := strings.Trim(header.Descr.Type, `'"`)
	stored, ok := dtype.Find(func(d dtype.DType) bool { return d.NumPy != "" && d.NumPy == strings.TrimLeft(code, "<>|=") })
	if !ok {
		return fmt.Errorf("the array has dtype %.60q: only bools, integers and floats can be loaded", code)
	}
	return f.add("", entry{dtype: stored, shape: header.Descr.Shape, start: start + length, fortran: header.Descr.Fortran, bigEndian: code[0] == '>'})
}

// parseNPY uses npyio for the header alone: its data has no bfloat16, and no int.
func parseNPY(text []byte) (header npy.Header, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is not as NumPy writes one")
		}
	}()
	r, err := npy.NewReader(bytes.NewReader(text))
	if err != nil {
		return header, err
	}
	return r.Header, nil
}

// SaveNPY writes any view of bools, integers or floats but fp8 to a .npy file.
func SaveNPY[T any](path string, a tile.Array[T]) error {
	t, err := fetch(a)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	} else if t.dtype.NumPy == "" {
		return fmt.Errorf("%s: a .npy file cannot hold %v: save its bytes, with tile.Reinterpret", path, t.dtype.Go)
	}
	order, shape := "<", ""
	if t.dtype.Size() == 1 {
		order = "|"
	}
	for _, extent := range t.shape {
		shape += fmt.Sprint(extent, ", ")
	}
	// npyio writes no shape with a 0 inside, and none of package tile's floats.
	const prefix, alignment = 10, 64
	header := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, t.dtype.NumPy, strings.TrimSpace(shape))
	header += strings.Repeat(" ", alignment-1-(prefix+len(header))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16([]byte(string(npy.Magic[:])+"\x01\x00"), uint16(len(header)))
	return create(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(append(start, header...)), bytes.NewReader(t.data)))
		return err
	})
}
