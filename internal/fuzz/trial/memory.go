package trial

import (
	"fmt"
	"reflect"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/internal/same"
	"github.com/gotile/gotile/tile"
)

// memory is a kit.Memory that remembers its arrays.
type memory struct {
	dev    *gotile.Device
	arrays []func() contents
}

type contents interface{ against(want contents) string }

var uploaders = map[reflect.Type]func(m *memory, data any, shape []int) any{}

func init() {
	for _, support := range []func(){
		support[bool], support[int], support[int8], support[uint8], support[int16], support[int32], support[uint32],
		support[uint64], support[float32], support[float64], support[kit.Pair],
		support[tile.F16], support[tile.BF16], support[tile.TF32], support[tile.E4M3], support[tile.E5M2],
	} {
		support()
	}
}

func support[T any]() {
	uploaders[reflect.TypeFor[[]T]()] = func(m *memory, data any, shape []int) any {
		a, err := gotile.FromSlice(m.dev, data.([]T), shape...)
		must(err)
		m.arrays = append(m.arrays, func() contents {
			values, err := gotile.ToSlice(a)
			must(err)
			must(gotile.Free(a))
			return elements[T]{shape, values}
		})
		return a
	}
}

func (m *memory) Upload(data any, shape ...int) any {
	return uploaders[reflect.TypeOf(data)](m, data, shape)
}

// release reads and frees all arrays.
func (m *memory) release() (all []contents) {
	for _, read := range m.arrays {
		all = append(all, read())
	}
	return all
}

type elements[T any] struct {
	shape  []int
	values []T
}

func (got elements[T]) against(want contents) string {
	for i, w := range want.(elements[T]).values {
		if !same.Value(got.values[i], w) {
			return fmt.Sprintf("element %d of %T%v is %v, want %v", i, w, got.shape, got.values[i], w)
		}
	}
	return ""
}
