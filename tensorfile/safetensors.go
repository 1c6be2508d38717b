package tensorfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/nlpodyssey/safetensors"

	"github.com/gotile/gotile/internal/dtype"
)

const metadataKey = "__metadata__"

// readSafetensors reads the header, a length and then JSON, and checks that the tensors fill the rest of the file.
func (f *File) readSafetensors() error {
	prefix, err := f.read(0, 8)
	if err != nil {
		return err
	}
	text, err := f.read(8, int64(binary.LittleEndian.Uint64(prefix)))
	if err != nil {
		return err
	}
	header, dtypes, err := parseSafetensors(text)
	if err != nil {
		return err
	}
	f.metadata = header.Metadata()
	start, infos := int64(8+len(text)), header.Tensors()
	next := start
	byOffset := func(a, b string) int { return slices.Compare(infos[a].DataOffsets[:], infos[b].DataOffsets[:]) }
	for _, name := range slices.SortedFunc(maps.Keys(infos), byOffset) {
		e := entry{dtype: dtypes[name], start: next}
		for _, extent := range infos[name].Shape {
			e.shape = append(e.shape, int(extent))
		}
		if err := f.add(name, e); err != nil {
			return err
		}
		next += f.tensors[name].bytes
		if got, want := infos[name].DataOffsets, [2]uint64{uint64(e.start - start), uint64(next - start)}; got != want {
			return fmt.Errorf("the header is damaged: %s has the offsets %v, where its shape and place give %v", describe(name), got, want)
		}
	}
	if next != f.size {
		return fmt.Errorf("the file is damaged: it has %d bytes, but its tensors end at byte %d", f.size, next)
	}
	return nil
}

// parseSafetensors takes the element types out before the library sees the header, as it knows no fp8.
func parseSafetensors(text []byte) (header safetensors.Metadata, dtypes map[string]dtype.DType, err error) {
	var entries map[string]map[string]json.RawMessage
	if err := json.Unmarshal(text, &entries); err != nil {
		return header, nil, fmt.Errorf("the header is damaged: %w", err)
	}
	dtypes = map[string]dtype.DType{}
	for name, e := range entries {
		if name == metadataKey {
			continue
		}
		stored, ok := dtype.Find(func(d dtype.DType) bool { return string(e["dtype"]) == `"`+d.Safetensors+`"` })
		if !ok {
			return header, nil, fmt.Errorf("%s has dtype %.60s: only bools, integers and floats can be loaded", describe(name), e["dtype"])
		}
		dtypes[name], e["dtype"] = stored, []byte(`"U8"`)
	}
	text, _ = json.Marshal(entries)
	if err := json.Unmarshal(text, &header); err != nil {
		return header, nil, fmt.Errorf("the header is damaged: %w", err)
	}
	return header, dtypes, nil
}

// SaveSafetensors writes a .safetensors file. Each value is a tile.Array, which may be
// any view, of bools, integers or floats but fp8. The metadata may be nil.
func SaveSafetensors(path string, arrays map[string]any, metadata map[string]string) error {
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
