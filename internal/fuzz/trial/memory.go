package trial

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/internal/same"
	"github.com/gotile/gotile/tile"
)

const (
	arenaBytes = 64 << 20
	alignment  = device.Alignment // and the least gap between two arrays
)

// arenas has one allocation for each GPU. With an allocation for each array, a GPU
// that many workers share would spend its time going from one of them to another.
var arenas = map[*gotile.Device]tile.Array[uint8]{}

// memory is a kit.Memory that keeps an image of all arrays on the host, with gaps between them.
type memory struct {
	dev    *gotile.Device
	image  []byte
	arrays []array
	parts  map[int]tile.Array[uint8] // of the image, by offset, on the device
}

// An array compares its elements in two images, and clears them in both.
type array func(got, want []byte) (difference string)

func newMemory(dev *gotile.Device) *memory {
	m := &memory{dev: dev, parts: map[int]tile.Array[uint8]{}}
	m.leaveGap()
	return m
}

func (m *memory) leaveGap() {
	for n := 0; n < alignment || len(m.image)%alignment != 0; n++ {
		m.image = append(m.image, 0xff) // a NaN in every float type
	}
}

// add appends data to the image, and returns its place on the device.
func (m *memory) add(data []byte) tile.Array[uint8] {
	allocate := func(bytes int) tile.Array[uint8] {
		a, err := gotile.New[uint8](m.dev, bytes)
		must(err)
		return a
	}
	at := len(m.image)
	m.image = append(m.image, data...)
	m.leaveGap()
	if name := m.dev.Info().Name; name == "cpu" || strings.HasPrefix(name, "sim") { // sim sees where each allocation ends
		m.parts[at] = allocate(len(data))
		return m.parts[at]
	}
	if _, ok := arenas[m.dev]; !ok {
		arenas[m.dev] = allocate(arenaBytes)
	}
	m.parts[0] = arenas[m.dev].Slice(0, 0, len(m.image))
	return arenas[m.dev].Slice(0, at, at+len(data))
}

func (m *memory) send() {
	for at, part := range m.parts {
		must(gotile.Write(part, m.image[at:][:part.Len()]))
	}
}

func (m *memory) receive() {
	for at, part := range m.parts {
		must(gotile.Read(m.image[at:][:part.Len()], part))
	}
}

// against returns the first difference from want, in the arrays or between them.
func (m *memory) against(want *memory) string {
	expected := slices.Clone(want.image)
	for i, a := range m.arrays {
		if difference := a(m.image, expected); difference != "" {
			return fmt.Sprintf("array %d: %s", i, difference)
		}
	}
	if !bytes.Equal(m.image, expected) {
		return "a store went outside all arrays"
	}
	return ""
}

func (m *memory) Upload(data any, shape ...int) any {
	return uploaders[reflect.TypeOf(data)](m, data, shape)
}

var uploaders = map[reflect.Type]func(m *memory, data any, shape []int) any{}

func init() {
	for _, register := range []func(){
		support[bool], support[int], support[int8], support[uint8], support[int16], support[int32], support[uint32],
		support[uint64], support[float32], support[float64], support[kit.Pair],
		support[tile.F16], support[tile.BF16], support[tile.TF32], support[tile.E4M3], support[tile.E5M2],
		support[tile.E2M1x2], support[tile.E8M0],
	} {
		register()
	}
}

// support lets Upload take a []T.
func support[T any]() {
	uploaders[reflect.TypeFor[[]T]()] = func(m *memory, data any, shape []int) any {
		at, n := len(m.image), len(data.([]T))
		v := engine.ViewOf(m.add(engine.Bytes(data.([]T)))).RowMajor(shape)
		m.arrays = append(m.arrays, func(gotImage, wantImage []byte) string {
			in := func(image []byte) []T { return unsafe.Slice((*T)(unsafe.Pointer(&image[at])), n) }
			got, want := in(gotImage), in(wantImage)
			for i := range want {
				if !same.Value(got[i], want[i]) {
					return fmt.Sprintf("element %d of %T%v is %v, want %v", i, want[i], shape, got[i], want[i])
				}
			}
			clear(engine.Bytes(got))
			clear(engine.Bytes(want))
			return ""
		})
		return engine.ArrayOf[T](v)
	}
}
