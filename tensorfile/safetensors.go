package tensorfile

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/nlpodyssey/safetensors"
)

// SaveSafetensors writes a .safetensors file. Each value is a tile.Array, which may be
// any view, of bools, integers or floats of 16 bits or more. The metadata may be nil.
// It replaces a file as [SaveNPY] does.
func SaveSafetensors(path string, arrays map[string]any, metadata map[string]string) error {
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("%s: the metadata %.100q is not UTF-8", path, key)
		}
	}
	views := map[string]tensorView{}
	for name, a := range arrays {
		var err error
		if name == metadataKey || !utf8.ValidString(name) {
			return fmt.Errorf("%s: a tensor cannot be named %q", path, name)
		} else if views[name], err = viewOf(a); err != nil {
			return fmt.Errorf("%s: tensor %q: %w", path, name, err)
		}
	}
	return create(path, func(w io.Writer) error { return safetensors.SerializeToWriter(views, metadata, w) })
}

func viewOf(array any) (v tensorView, err error) {
	t, err := fetch(array)
	if err != nil {
		return v, err
	}
	stored, err := safetensors.ParseDType(t.dtype.Safetensors)
	if err != nil {
		return v, fmt.Errorf("cannot save %v: save its bytes, with tile.Reinterpret", t.dtype.Go)
	}
	shape := []uint64{}
	for _, extent := range t.shape {
		shape = append(shape, uint64(extent))
	}
	return tensorView{stored, shape, t.data}, nil
}

// tensorView is a safetensors.View that may have rank 0.
type tensorView struct {
	dtype safetensors.DType
	shape []uint64
	data  []byte
}

func (v tensorView) DType() safetensors.DType { return v.dtype }
func (v tensorView) Shape() []uint64          { return v.shape }
func (v tensorView) Data() []byte             { return v.data }
func (v tensorView) DataLen() uint64          { return uint64(len(v.data)) }
