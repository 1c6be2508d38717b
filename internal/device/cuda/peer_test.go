package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

func TestWhatAPathLacksIsNamed(t *testing.T) {
	for p, want := range map[path]string{{}: "no peer access", {access: true}: "no native peer atomics", {true, true}: "<nil>"} {
		err := p.check()
		if _, is := errors.AsType[Unreachable](err); !strings.Contains(fmt.Sprint(err), want) || is != (err != nil) {
			t.Errorf("%+v: got %v", p, err)
		}
	}
}

func TestOldNCCLIsRefused(t *testing.T) {
	for code, want := range map[int32]string{2708: "version 2.7,", 21403: "version 2.14,", 21806: "2.18, and gotile needs 2.19", 21901: "<nil>", 30000: "<nil>"} {
		if got := fmt.Sprint(checkNCCLVersion(code)); !strings.Contains(got, want) {
			t.Errorf("%d: got %s", code, got)
		}
	}
}

func firstGPU(t *testing.T) *Device {
	card, err := Identify(0)
	if err != nil {
		t.Skip("needs a GPU: ", err)
	}
	d, err := Open(card, "sm_80")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestGPUsAreFoundByUUID(t *testing.T) {
	d := firstGPU(t)
	uuid, err := d.UUID()
	if err := errors.Join(err, d.CanImport(uuid)); err != nil {
		t.Fatal(err)
	}
	if native, err := d.nativeAtomics(0); !native {
		t.Errorf("a GPU has no atomics in its own memory: %v", err)
	}
	if err := d.CanImport("GPU-00000000-0000-0000-0000-000000000000"); !strings.Contains(fmt.Sprint(err), "is hidden") {
		t.Errorf("got %v", err)
	}
	if err := loadNVML(); err != nil {
		t.Skip("needs NVML: ", err)
	}
	if _, err := hiddenPath(uuid, uuid); err != nil {
		t.Errorf("NVML does not know %s: %v", uuid, err)
	}
}

func TestAnImportOutlastsItsExport(t *testing.T) {
	d, text := firstGPU(t), []byte("hello")
	rounds := int(d.info.Memory>>30) + 2 // of a GiB each, so that a leak would fill the card
	for range rounds {
		own, f, err := d.AllocExported(1 << 30)
		if err != nil {
			t.Fatal(err)
		}
		imported, err := d.Import(f, own.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		got := bytes.Repeat([]byte{1}, len(text)+1)
		if err := errors.Join(f.Close(), d.Copy(&device.Copy{Host: text, Device: own}), d.releaseShared(own),
			d.Copy(&device.Copy{Host: got, Device: imported, ToHost: true}), d.releaseShared(imported)); err != nil || string(got) != "hello\x00" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}

// The sizes are those of cuda.h.
func TestSizesOfSharedMemoryStructs(t *testing.T) {
	if props, access := unsafe.Sizeof(allocationProps{}), unsafe.Sizeof(accessDesc{}); props != 32 || access != 12 {
		t.Errorf("got %d and %d", props, access)
	}
}
