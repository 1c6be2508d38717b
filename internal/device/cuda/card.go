package cuda

import (
	"errors"
	"fmt"
	"unsafe"
)

// A Card is what the driver tells of a GPU and of itself, with no context.
type Card struct {
	Ordinal    int
	Name       string
	Capability int // such as 89
	CUDA       int // the driver's version of it, such as 12080
	handle     uintptr
}

// Identify describes a GPU.
func Identify(ordinal int) (Card, error) {
	count, err := loadDriver()
	if err != nil {
		return Card{}, err
	} else if ordinal >= count {
		return Card{}, fmt.Errorf("there is no GPU %d: the driver sees %d, counted from 0", ordinal, count)
	}
	var version int32
	var name [256]byte
	handle, err := cardAt(ordinal)
	if err := errors.Join(
		err,
		cuDriverGetVersion.call(uintptr(unsafe.Pointer(&version))),
		cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), handle),
	); err != nil {
		return Card{}, brokenDriver(err)
	}
	c := Card{Ordinal: ordinal, Name: goString(&name[0]), CUDA: int(version), handle: handle}
	c.Capability = 10*c.attribute(attrMajor) + c.attribute(attrMinor)
	return c, nil
}

// Values of CUdevice_attribute.
const (
	attrMultiprocessors   = 16
	attrMajor             = 75
	attrMinor             = 76
	attrHostAtomics       = 86
	attrConcurrentManaged = 89
	attrMemoryPools       = 115
)

// attribute is 0 where the driver does not know it.
func (c Card) attribute(which uintptr) int {
	var value int32
	cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(&value)), which, c.handle)
	return int(value)
}

// Release words a version of CUDA, as "12.8".
func Release(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

// Driver words the driver's version: that of CUDA, and its own where NVML is there to give it.
func (c Card) Driver() string {
	text := "CUDA " + Release(c.CUDA)
	if version := new([80]byte); loadNVML() == nil && nvml.driverVersion(&version[0], uint32(len(version))) == 0 {
		text += ", driver " + goString(&version[0])
	}
	return text
}
