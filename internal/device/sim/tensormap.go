package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
)

// tensorMap is what the 128 bytes of a tensor map hold here.
type tensorMap struct {
	Mark                    uint64
	Address                 uint64
	Dims, Strides           [5]uint64
	Box                     [5]uint16
	ElemSize, Rank, Swizzle uint8
	Float                   uint8 // in floatTypes
}

var floatTypes = []string{"", "f16", "bf16", "f32", "tf32"}

// element is the type of a map's elements.
func (m *tensorMap) element() alu.Type {
	return alu.Types[cmp.Or(floatTypes[m.Float], fmt.Sprint("u", 8*m.ElemSize))]
}

const tensorMapMark = 0x70616d726f736e65 // any unlikely number

func (m *machine) EncodeTensorMap(dst []byte, t *device.TensorMap) error {
	if why := m.refuseTensorMap(t); why != "" {
		return fmt.Errorf("sim: the hardware refuses the tensor map %+v: %s", *t, why)
	}
	encoded := tensorMap{
		Mark: tensorMapMark, Address: t.Address, Dims: t.Dims, Strides: t.Strides,
		ElemSize: uint8(t.ElemSize), Rank: uint8(t.Rank), Swizzle: uint8(t.Swizzle), Float: uint8(slices.Index(floatTypes, t.Float)),
	}
	for i := range t.Rank {
		encoded.Box[i] = uint16(t.Box[i])
	}
	_, err := binary.Encode(dst, binary.LittleEndian, &encoded)
	return err
}

func (m *machine) refuseTensorMap(t *device.TensorMap) string {
	rowBytes := int(t.Box[0]) * t.ElemSize
	switch {
	case m.sm < 90:
		return m.target + " has no tensor maps"
	case t.Rank < 1 || t.Rank > len(t.Dims):
		return "the rank must be from 1 to 5"
	case !slices.Contains([]int{1, 2, 4, 8}, t.ElemSize):
		return "an element must have 1, 2, 4 or 8 bytes"
	case t.Float != "" && (!slices.Contains(floatTypes, t.Float) || alu.Types[t.Float].Bits != 8*t.ElemSize):
		return "the elements cannot be " + t.Float
	case !slices.Contains([]int{0, 32, 64, 128}, t.Swizzle):
		return "the swizzle must be 0, 32, 64 or 128 bytes"
	case t.Address%16 != 0:
		return "the address must be a multiple of 16"
	case rowBytes%16 != 0:
		return "a row of the box must be a multiple of 16 bytes"
	case t.Swizzle != 0 && rowBytes > t.Swizzle:
		return "a row of the box must be no wider than the swizzle"
	}
	boxBytes := t.ElemSize
	for i := range t.Rank {
		boxBytes *= int(t.Box[i])
		switch {
		case t.Dims[i] < 1 || t.Dims[i] > 1<<32:
			return "an extent must be from 1 to 2³²"
		case t.Box[i] < 1 || t.Box[i] > 256:
			return "a side of the box must be from 1 to 256"
		case i > 0 && (t.Strides[i]%16 != 0 || t.Strides[i] >= 1<<40):
			return "a stride must be a multiple of 16 below 2⁴⁰"
		case boxBytes > m.sharedLimit:
			return "the box must fit in shared memory"
		}
	}
	return ""
}

func (w *warp) tensorMap(a *address, lane int) *tensorMap {
	at := w.locate(a.space, a.of(w, lane), lane, device.TensorMapBytes, 64)
	m := new(tensorMap)
	if _, err := binary.Decode(at.data(), binary.LittleEndian, m); err != nil || m.Mark != tensorMapMark || at.owner != nil || at.space == localSpace {
		w.fail(1<<lane, Illegal, "the %v hold no tensor map", at)
	}
	return m
}

// swizzle is where the byte at a shared address lies when rows of the given
// width are swizzled. It acts on the address itself, not on an offset in a tile.
func swizzle(address, width int) int { return address ^ address>>7&max(width/16-1, 0)<<4 }
