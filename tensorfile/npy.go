package tensorfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/tile"
)

// magic starts every .npy file.
var magic = string(npy.Magic[:])

// LoadNPY copies a .npy file to a new row-major array.
func LoadNPY[T any](d *gotile.Device, path string) (tile.Array[T], error) {
	f, err := Open(path)
	if err != nil {
		return tile.Array[T]{}, err
	}
	defer f.Close()
	return Load[T](d, f, "")
}

// readNPY reads the header: the magic string, two bytes of version, a length, and a Python dictionary of that length.
func (f *File) readNPY() error {
	prefix, err := f.read(0, 12)
	if err != nil {
		return err
	}
	var start, length int64
	switch version := prefix[6]; version {
	case 1:
		start, length = 10, int64(binary.LittleEndian.Uint16(prefix[8:]))
	case 2, 3: // which differ only in how the names of a record's fields are encoded
		start, length = 12, int64(binary.LittleEndian.Uint32(prefix[8:]))
	default:
		return fmt.Errorf("the file is in version %d of the .npy format, and only 1 to 3 are known", version)
	}
	dictionary, err := f.read(start, length)
	if err != nil {
		return err
	}
	header, err := parseNPY(dictionary)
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

var (
	shapeAtEnd  = regexp.MustCompile(`(?s)^(.*'shape': \([^)]*\))[\s,]*}\s*$`)
	python2Long = regexp.MustCompile(`(\d)L\b`)
	errNotNumPy = errors.New("it is not as NumPy writes one")
)

// parseNPY uses npyio for the header alone: its data has no bfloat16, and no int.
// npyio takes the shape to end in "), }", and drops its last extent otherwise, so it is given just that.
func parseNPY(dictionary []byte) (header npy.Header, err error) {
	parts := shapeAtEnd.FindSubmatch(dictionary)
	if parts == nil {
		return header, errNotNumPy
	}
	dictionary = append(python2Long.ReplaceAll(parts[1], []byte("$1")), ", }\n"...)
	prefix := binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(dictionary)))
	defer func() {
		if recover() != nil { // keys in another order
			err = errNotNumPy
		}
	}()
	r, err := npy.NewReader(bytes.NewReader(append(prefix, dictionary...)))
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
	start := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))
	return create(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(append(start, header...)), bytes.NewReader(t.data)))
		return err
	})
}
