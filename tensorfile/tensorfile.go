// Package tensorfile loads and saves arrays as NumPy's .npy files and as .safetensors files.
//
// [LoadNPY] and [SaveNPY] move one array. [Open] reads the header of either format, after
// which [Load] reads a tensor by name. [SaveSafetensors] writes several.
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
	"slices"

	"github.com/gotile/gotile/internal/dtype"
)

// File is an open file of named tensors. The one tensor of a .npy file is named "".
// Many goroutines may load from one File.
type File struct {
	file     *os.File
	size     int64
	tensors  map[string]entry
	metadata map[string]string
}

// entry says where a tensor is, and how it is stored.
type entry struct {
	dtype              dtype.DType // with only a Name, if it cannot be loaded
	rank               int
	shape              []int
	start, bytes       int64
	fortran, bigEndian bool
}

// Open reads and checks the header of a .npy or .safetensors file, whatever its name.
// A tensor that cannot be loaded, for its type or its rank, is an error only for [Load].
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
	start, err := f.read(0, min(f.size, 32))
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(start, []byte(magic)):
		return f.readNPY()
	case isSafetensors(start):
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
func (f *File) read(start, n int64) ([]byte, error) {
	if err := f.mustHold("its header", start, n); err != nil {
		return nil, err
	} else if n > maxHeader {
		return nil, fmt.Errorf("its header takes %d bytes, and the limit is %d", n, maxHeader)
	}
	data := make([]byte, n)
	_, err := f.file.ReadAt(data, start)
	return data, err
}

// maxShape is the most extents that a File keeps, as many as NumPy allows. Far fewer can be loaded.
const maxShape = 64

// add notes a tensor, if the file holds it.
func (f *File) add(name string, e entry) error {
	if e.rank > maxShape {
		e.shape = nil
	}
	if f.tensors[name] = e; e.bytes <= f.size-e.start {
		return nil
	}
	return f.mustHold(fmt.Sprintf("%s, %.60s of shape %v,", describe(name), e.dtype.Name, e.shape), e.start, e.bytes)
}

// times returns a number of bytes times an extent, or -1 if either is negative or that overflows.
func times(bytes int64, extent int) int64 {
	if bytes < 0 || extent < 0 || extent > 0 && bytes > math.MaxInt64/int64(extent) {
		return -1
	}
	return bytes * int64(extent)
}

const loadable = "only bools, integers, and the floats of Go and of package tile can be loaded, those of 4 bits in rows of whole bytes"

func damaged(format string, args ...any) error {
	return fmt.Errorf("the header is damaged: "+format, args...)
}

func describe(name string) string {
	if name == "" {
		return "the array"
	}
	return fmt.Sprintf("tensor %.200q", name)
}

// Close closes the file. The arrays loaded from it stay valid.
func (f *File) Close() error { return f.file.Close() }

// Names returns the tensors' names, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.tensors)) }

// Shape returns a tensor's extents: none if it has rank 0 or more than 64, or if there is no such tensor.
func (f *File) Shape(name string) []int { return slices.Clone(f.tensors[name].shape) }

// DType returns PyTorch's name for a tensor's element type, such as "bfloat16"; or "" if there is no such tensor.
// For a type that cannot be loaded it returns the file's name for it, such as "F6_E2M3".
func (f *File) DType(name string) string { return f.tensors[name].dtype.Name }

// Metadata returns the texts in the header of a .safetensors file.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }
