package selftest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/selftest/paths"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/tile"
)

const portable = "sm_80"

// patience is for kernels of some microseconds, on a card that others may be using.
const patience = 10 * time.Second

func init() {
	var r request
	if json.Unmarshal([]byte(os.Getenv(variable)), &r) != nil {
		return
	}
	json.NewEncoder(os.NewFile(answerFile, "answer")).Encode(r.judge())
	os.Exit(0)
}

func registerPaths() {
	source.RegisterPackage(reflect.TypeFor[paths.Path]().PkgPath(), "selftest", paths.Source)
}

// judge leaves its devices open, since a kernel may still be running.
func (r request) judge() verdict {
	registerPaths()
	// A library does not see what its host has done to CUDA_VISIBLE_DEVICES, so the card may have another number here.
	name := ""
	for i := range cuda.Count() {
		if card, _ := cuda.Identify(i); card.Name == r.Card.Name && (name == "" || i == r.Card.Ordinal) {
			name = fmt.Sprint("cuda:", i)
		}
	}
	if name == "" {
		return verdict{Problem: "a second process does not see the card"}
	}
	trusting := func(cuda.Card, string) error { return nil }
	reference, err1 := engine.Open(name+":"+portable, trusting)
	candidate, err2 := engine.Open(name+":"+r.Target, trusting)
	if err := cmp.Or(err1, err2); err != nil {
		return verdict{Problem: err.Error()}
	}
	if r.Plant != (Plant{}) {
		candidate.SetOptions(compiler.Options{Emitted: func(p *abi.Program) { p.PTX = strings.ReplaceAll(p.PTX, r.Plant.Right, r.Plant.Wrong) }})
	}
	for _, path := range paths.All() {
		want, err := run(path, reference, lifetime)
		if err != nil {
			return verdict{Problem: fmt.Sprintf("%s, in %s code: %v", path.Name, portable, err)}
		}
		got, err := run(path, candidate, cmp.Or(r.Plant.Patience, patience))
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return verdict{path.Name + " hangs", true}
		case err != nil:
			return verdict{fmt.Sprintf("%s: %.300v", path.Name, err), !errors.Is(err, device.ErrOutOfMemory)}
		case !bytes.Equal(got, want):
			return verdict{path.Name + " gives other numbers than in " + portable + " code", true}
		}
	}
	return verdict{Settled: true}
}

// run returns the bytes that a path's kernel writes.
func run(path paths.Path, d *engine.Device, patience time.Duration) (_ []byte, err error) {
	defer func() {
		if err != nil {
			recover() // Make cannot go on from an upload that failed, as on a full card
		}
	}()
	kernel, out := path.Make(d.Info().Multiprocessors, func(data []byte, rows int) tile.Array[uint8] {
		v, made := d.New(reflect.TypeFor[uint8](), []int{rows, len(data) / rows}, false)
		if err = cmp.Or(err, made); err != nil {
			return tile.Array[uint8]{}
		}
		err = engine.Copy(&v, 1, data, engine.ToDevice)
		return engine.ArrayOf[uint8](v)
	})
	if err != nil {
		return nil, err
	} else if err := d.Main().Launch(kernel); err != nil {
		return nil, err
	}
	// SyncContext would first try to cancel, which a hung card may not allow.
	done := make(chan error, 1)
	go func() { done <- d.Main().Sync() }()
	if err := await(done, patience); err != nil {
		return nil, err
	}
	v, written := engine.ViewOf(out), make([]byte, out.Len())
	return written, engine.Copy(&v, 1, written, engine.ToHost)
}

// await waits in short steps, so that a spell in which the process is suspended, as by Ctrl-Z, is not taken for a hang.
func await(done <-chan error, patience time.Duration) error {
	const steps = 100
	for range steps {
		select {
		case err := <-done:
			return err
		case <-time.After(patience / steps):
		}
	}
	return context.DeadlineExceeded
}
