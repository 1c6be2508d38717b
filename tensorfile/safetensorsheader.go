package tensorfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/dtype"
)

const metadataKey = "__metadata__"

// isSafetensors looks for a length, and the start of a JSON object.
func isSafetensors(start []byte) bool {
	return len(start) > 8 && (start[8] == '{' || strings.IndexByte(" \t\r\n", start[8]) >= 0 && binary.LittleEndian.Uint64(start) <= maxHeader)
}

// readSafetensors reads the header, and checks that the tensors fill the rest of the file.
func (f *File) readSafetensors() error {
	prefix, err := f.read(0, 8)
	if err != nil {
		return err
	}
	text, err := f.read(8, int64(binary.LittleEndian.Uint64(prefix)))
	if err != nil {
		return err
	}
	var members map[string]excerpt
	if err := json.Unmarshal(text, &members); err != nil {
		return damaged("%.200v", err)
	}
	if f.metadata, err = parseMetadata(members[metadataKey]); err != nil {
		return err
	}
	delete(members, metadataKey)
	start := int64(8 + len(text))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		e, err := parseTensor(name, members[name])
		if err != nil {
			return err
		}
		e.start += start
		if err := f.add(name, e); err != nil {
			return err
		}
	}
	return f.mustBeFilled(start)
}

// mustBeFilled refuses gaps and overlaps, as the format asks.
func (f *File) mustBeFilled(next int64) error {
	names := f.Names()
	slices.SortStableFunc(names, func(a, b string) int {
		x, y := f.tensors[a], f.tensors[b]
		return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.bytes, y.bytes))
	})
	for _, name := range names {
		e := f.tensors[name]
		if e.start != next {
			return damaged("%s starts at byte %d, but what comes before it ends at byte %d", describe(name), e.start, next)
		}
		next += e.bytes
	}
	if next != f.size {
		return damaged("the file has %d bytes, but its tensors end at byte %d", f.size, next)
	}
	return nil
}

// parseMetadata takes a value that is not a string as its JSON text, so that it does not block the tensors.
func parseMetadata(object excerpt) (map[string]string, error) {
	var values map[string]excerpt
	if object == nil {
		return nil, nil
	} else if json.Unmarshal(object, &values) != nil {
		return nil, damaged("%s is not an object", metadataKey)
	}
	metadata := make(map[string]string, len(values))
	for key, value := range values {
		text := ""
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		metadata[key] = text
	}
	return metadata, nil
}

// parseTensor gives the start from the end of the header.
func parseTensor(name string, object excerpt) (e entry, err error) {
	var fields map[field]excerpt
	var code string
	if json.Unmarshal(object, &fields) != nil || json.Unmarshal(fields["dtype"], &code) != nil || code == "" {
		return e, damaged("%s has no dtype", describe(name))
	}
	var offsets []int
	if !eachSize(fields["data_offsets"], func(n int) { offsets = append(offsets[:min(len(offsets), 2)], n) }) ||
		len(offsets) != 2 || offsets[0] > offsets[1] || offsets[1] > math.MaxInt64-8-maxHeader {
		return e, damaged("%s has the impossible data_offsets %.60q", describe(name), fields["data_offsets"])
	}
	e.start, e.bytes = int64(offsets[0]), int64(offsets[1]-offsets[0])

	stored, known := dtype.Find(func(d dtype.DType) bool { return d.Safetensors == code })
	size := int64(0)
	if e.dtype = stored; known {
		size = int64(stored.Size())
	} else {
		e.dtype.Name = code
	}
	if !eachSize(fields["shape"], func(extent int) {
		if size, e.rank = times(size, extent), e.rank+1; e.rank <= maxShape {
			e.shape = append(e.shape, extent)
		}
	}) || size < 0 {
		return e, damaged("%s has the impossible shape %.200q", describe(name), fields["shape"])
	}
	if code == "F4" { // its shape counts elements, and an array's counts pairs
		if last := len(e.shape) - 1; last < 0 || e.rank > maxShape || e.shape[last]%2 != 0 {
			e.dtype, known = dtype.DType{Name: code}, false
		} else {
			e.shape[last], size = e.shape[last]/2, size/2
		}
	}
	if known && size != e.bytes {
		return e, damaged("%s has the offsets %v, but its type and shape take %d bytes", describe(name), offsets, size)
	}
	return e, nil
}

// eachSize goes through a JSON array, and reports whether it holds only sizes. It takes no memory, however long that is.
func eachSize(array excerpt, visit func(int)) bool {
	if !bytes.HasPrefix(array, []byte("[")) {
		return false
	}
	items := bytes.TrimSpace(array[1 : len(array)-1])
	if len(items) == 0 {
		return true
	}
	for item := range bytes.SplitSeq(items, []byte(",")) {
		n, err := strconv.Atoi(string(bytes.TrimSpace(item)))
		if err != nil || n < 0 {
			return false
		}
		visit(n)
	}
	return true
}

// excerpt is a json.RawMessage that shares the header's bytes.
type excerpt []byte

func (e *excerpt) UnmarshalJSON(text []byte) error {
	*e = text
	return nil
}

// field is a key of a tensor's object. Those that the format does not define all become "", and are ignored.
// The fields of a struct would also match keys in another case.
type field string

func (f *field) UnmarshalText(key []byte) error {
	if *f = field(key); *f != "dtype" && *f != "shape" && *f != "data_offsets" {
		*f = ""
	}
	return nil
}
