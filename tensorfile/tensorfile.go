// Package tensorfile loads and saves arrays as NumPy's .npy files and as .safetensors files.
//
// Nothing is converted: a tensor loads into the one Go type that matches it. An int
// is an int64, and a .npy file holds bfloat16 as Python's ml_dtypes saves it.
package tensorfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/dtype"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// File is an open file of tensors. That of a .npy file is named "". Many goroutines may load from one File.
type File struct {
	file     *os.File
	size     int64
	tensors  map[string]entry
	metadata map[string]string
}

// entry says where a tensor is, and how it is stored.
type entry struct {
	dtype              dtype.DType
	shape              []int
	start, bytes       int64
	fortran, bigEndian bool
}

// Open reads and checks the header of a .npy or .safetensors file, whatever its name.
func Open(path string) (*File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, tensors: map[string]entry{}}
	if err := f.readHeader(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) readHeader() (err error) {
	if f.size, err = f.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	start, err := f.read("its start", 0, min(f.size, 32))
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(start, npy.Magic[:]):
		return f.readNPY()
	case len(start) > 8 && start[8] == '{':
		return f.readSafetensors()
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return errors.New("this is a zip file, as numpy.savez and torch.save write: use numpy.save or safetensors")
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return errors.New("this is a Git LFS pointer: fetch the file with git lfs pull")
	case f.size <= 8:
		return fmt.Errorf("the file is truncated: it has only %d bytes", f.size)
	}
	return errors.New("this is neither a .npy nor a .safetensors file")
}

// mustHold refuses a range of bytes that goes past the end.
func (f *File) mustHold(what string, start, n int64) error {
	if n < 0 || n > f.size-start {
		return fmt.Errorf("the file is truncated: it has %d bytes, but %s takes %d from byte %d on", f.size, what, uint64(n), start)
	}
	return nil
}

// maxHeader is the limit of the safetensors format.
const maxHeader = 100_000_000

// read returns a part of the header.
func (f *File) read(what string, start, n int64) ([]byte, error) {
	if err := f.mustHold(what, start, n); err != nil {
		return nil, err
	} else if n > maxHeader {
		return nil, fmt.Errorf("%s takes %d bytes, and the limit is %d", what, n, maxHeader)
	}
	data := make([]byte, n)
	_, err := f.file.ReadAt(data, start)
	return data, err
}

// add notes a tensor, if the file holds it.
func (f *File) add(name string, e entry) error {
	e.bytes = int64(e.dtype.Size())
	for _, extent := range e.shape {
		if extent < 0 || extent > 0 && e.bytes > math.MaxInt64/int64(extent) {
			return fmt.Errorf("%s has the impossible shape %v", describe(name), e.shape)
		}
		e.bytes *= int64(extent)
	}
	f.tensors[name] = e
	return f.mustHold(fmt.Sprintf("%s, %s of shape %v,", describe(name), e.dtype.Name, e.shape), e.start, e.bytes)
}

func describe(name string) string {
	if name == "" {
		return "the array"
	}
	return fmt.Sprintf("tensor %q", name)
}

// Close closes the file. The arrays loaded from it stay valid.
func (f *File) Close() error { return f.file.Close() }

// Names returns those of the tensors, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.tensors)) }

// Shape returns a tensor's extents.
func (f *File) Shape(name string) []int { return slices.Clone(f.tensors[name].shape) }

// DType returns PyTorch's name for a tensor's element type, such as "bfloat16"; or "" if there is no such tensor.
func (f *File) DType(name string) string { return f.tensors[name].dtype.Name }

// Metadata returns the texts in the header of a .safetensors file.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }

// Load copies a tensor to a new row-major array.
func Load[T any](d *gotile.Device, f *File, name string) (a tile.Array[T], err error) {
	defer func() {
		if err != nil {
			gotile.Free(a)
			a, err = tile.Array[T]{}, fmt.Errorf("%s: %w", f.file.Name(), err)
		}
	}()
	e, ok := f.tensors[name]
	if !ok {
		return a, fmt.Errorf("there is no tensor %q among its %d, which start with %q", name, len(f.tensors), f.Names()[:min(len(f.tensors), 5)])
	} else if want, _ := dtype.Of(reflect.TypeFor[T]()); want != e.dtype {
		return a, fmt.Errorf("%s holds %s, not %v: load it as %v", describe(name), e.dtype.Name, reflect.TypeFor[T](), e.dtype.Go)
	}
	if a, err = gotile.Empty[T](d, e.shape...); err != nil || e.bytes == 0 {
		return a, err
	}
	stored := a // in the file's order
	if e.fortran {
		axes := make([]int, a.Rank())
		for i := range axes {
			axes[i] = len(axes) - 1 - i
		}
		stored = a.Permute(axes...)
	}
	// Row-major data goes in pieces, so that the host never holds all of a large tensor.
	piece := a.Len()
	if !e.fortran {
		stored, piece = a.Reshape(a.Len()), min(piece, pieceBytes/e.dtype.Size())
	}
	buffer := make([]T, piece)
	for i := range tile.CeilDiv(a.Len(), piece) {
		part := stored
		if !e.fortran {
			part = stored.Chunk(0, i, piece)
		}
		data := buffer[:part.Len()]
		if _, err := f.file.ReadAt(engine.Bytes(data), e.start+int64(i*piece*e.dtype.Size())); err != nil {
			return a, fmt.Errorf("cannot read %s: %w", describe(name), err)
		}
		e.normalize(engine.Bytes(data))
		if err := gotile.Write(part, data); err != nil {
			return a, err
		}
	}
	return a, nil
}

const pieceBytes = 16 << 20

// normalize turns stored elements into Go's.
func (e entry) normalize(data []byte) {
	if e.dtype.Go.Kind() == reflect.Bool {
		for i := range data {
			data[i] = min(data[i], 1)
		}
	} else if e.bigEndian {
		for element := range slices.Chunk(data, e.dtype.Size()) {
			slices.Reverse(element)
		}
	}
}
