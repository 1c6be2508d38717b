package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// An encoder turns a launch into a command and its table: the device memory that
// holds its lists, then their tensor maps. It reuses its room for the next launch.
type encoder struct {
	command device.Launch
	table   []byte

	header abi.Header
	record []byte
	maps   [][device.TensorMapBytes]byte // one a parameter; a table's address takes the first 8 bytes
}

// tableBytes is the size of l's table.
func (l *launch) tableBytes() int {
	bytes := abi.AlignUp(l.args.TableBytes(), device.TensorMapBytes)
	for _, m := range l.recipe.TensorMaps {
		if _, views := l.args.Array(m.Array); m.Listed {
			bytes += len(views) * device.TensorMapBytes
		}
	}
	return bytes
}

// encode prepares l, whose grid is not empty, for stream s, under the given id
// with its table at the given address, and with its Join in w.
func (e *encoder) encode(s *Stream, l *launch, id uint32, table uint64, w *workspace) error {
	if len(l.recipe.Prints) > 0 && s.prints.Address == 0 {
		prints, err := s.alloc(8*(abi.PrintWords+1), true)
		if err != nil {
			return err
		}
		s.prints = prints
	}
	x, y, z := uint32(l.counts[0]), uint32(l.counts[1]), uint32(l.counts[2])
	e.header = abi.Header{
		Counts: [3]uint32{x, y, z}, Inverses: [2]uint32{math.MaxUint32 / x, math.MaxUint32 / (x * y)},
		Launch: id, Status: s.status.Address, Prints: s.prints.Address,
		Tickets: s.status.Address + uint64(unsafe.Offsetof(abi.Status{}.Tickets)),
		Signals: uint64(uintptr(unsafe.Pointer(s.queue.Signals()))),
	}
	if err := w.reserve(s, l, &e.header); err != nil {
		return err
	}
	if strings.HasPrefix(s.device.name, "cuda") {
		e.header.Relay = s.status.Address + uint64(unsafe.Offsetof(abi.Status{}.Relaying))
	}
	e.record, e.table = l.args.AppendRecords(e.record[:0], e.table[:0], table)
	e.table = append(e.table, make([]byte, abi.AlignUp(len(e.table), device.TensorMapBytes)-len(e.table))...)
	e.command = device.Launch{
		ID: id, Module: l.module, CTAs: l.ctas(), Params: append(e.command.Params[:0], bytesOf(&e.header), e.record),
		Waits: l.effects.Waits, Early: l.recipe.Early && len(l.recipe.ReadsEarly) == 0, TileStores: l.effects.TileStores,
	}
	if s.device.GPU() == nil {
		e.command.ReadOnly = l.readOnly()
	}
	return e.encodeTensorMaps(s, l, table)
}

// encodeTensorMaps adds a parameter for each tensor map. The maps of a list go into the table.
func (e *encoder) encodeTensorMaps(s *Stream, l *launch, table uint64) error {
	e.maps = slices.Grow(e.maps[:0], len(l.recipe.TensorMaps))[:len(l.recipe.TensorMaps)]
	for i := range e.maps {
		m, param := &l.recipe.TensorMaps[i], e.maps[i][:]
		facts, views := l.args.Array(m.Array)
		if m.Listed {
			address := table + uint64(len(e.table))
			param = param[:copy(param, bytesOf(&address))]
		}
		for _, v := range views {
			encoded, err := s.maps.encode(s.device.backend, m, facts, v)
			if err != nil {
				return fmt.Errorf("gotile: internal error: no tensor map for %s of %T: %w", l.signature.Arrays[m.Array].Name, l.value, err)
			} else if m.Listed {
				e.table = append(e.table, encoded...)
			} else {
				copy(param, encoded)
			}
		}
		e.command.Params = append(e.command.Params, param)
	}
	return nil
}

// readOnly has the addresses of the allocations that l cannot write, even under another name.
func (l *launch) readOnly() map[uint64]bool {
	addresses := map[uint64]bool{}
	for _, v := range l.args.Views {
		addresses[v.Buffer.Address] = true
	}
	for _, b := range l.appendWritten(nil) {
		if delete(addresses, b.Address); allocationOf(b).exposed.Load() {
			return nil
		}
	}
	for _, v := range l.args.Views {
		if allocationOf(v.Buffer).exposed.Load() {
			delete(addresses, v.Buffer.Address)
		}
	}
	return addresses
}

func (l *launch) ctas() int {
	cluster := max(l.recipe.ClusterCTAs, 1)
	if l.recipe.Persistent {
		return tile.CeilDiv(min(l.blocks(), l.module.Resident()), cluster) * cluster
	}
	return l.blocks() * cluster
}

// tensorMaps remembers recent encodings, since each costs a call into the driver.
type tensorMaps [1 << slotBits]struct {
	device.TensorMap
	encoded [device.TensorMapBytes]byte
}

const slotBits = 5

// unusedMap stands for that of an empty array, which the driver would refuse.
var unusedMap [device.TensorMapBytes]byte

func (t *tensorMaps) encode(loader device.Loader, m *abi.TensorMap, facts *signature.ArrayFacts, v *view.View) ([]byte, error) {
	if slices.Contains(v.Dims[:v.Axes], 0) {
		return unusedMap[:], nil
	}
	want := device.TensorMap{Address: v.Buffer.Address + uint64(v.Offset), ElemSize: facts.ElemSize, Rank: len(m.Axes), Swizzle: m.Swizzle, Float: m.Float}
	for i, axis := range m.Axes {
		want.Dims[i], want.Strides[i], want.Box[i] = uint64(v.Dims[axis]), uint64(v.Strides[axis]*facts.ElemSize), uint32(m.Box[i])
	}
	const goldenRatio = 0x9e3779b97f4a7c15 // mixes into the top bits
	slot := &t[(want.Address+uint64(want.Box[0]<<8|want.Box[1]))*goldenRatio>>(64-slotBits)]
	if slot.TensorMap != want {
		slot.TensorMap = want
		if err := loader.EncodeTensorMap(slot.encoded[:], &slot.TensorMap); err != nil {
			slot.TensorMap = device.TensorMap{}
			return nil, err
		}
	}
	return slot.encoded[:], nil
}

func bytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }
