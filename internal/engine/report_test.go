package engine

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/source"
	"github.com/gotile/gotile/tile"
)

//go:embed report_test.go early_test.go
var files embed.FS

func init() { source.Register(files, 0) }

// chatter prints Lines tiles, divided by Divisor.
type chatter struct{ Lines, Divisor int }

const lineWords = 1 + 4096

func (chatter) Grid() tile.Grid { return tile.Blocks(1) }

func (k chatter) Run(tile.Block) {
	for range k.Lines / k.Divisor {
		fmt.Printf("%d\n", tile.Zeros[int8](lineWords-1))
	}
}

func openSim(t *testing.T) *Stream {
	d, err := Open("sim", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d.Main()
}

func TestAFullLogKeepsItsFault(t *testing.T) {
	s := openSim(t)
	err := s.Launch(chatter{Divisor: 0})
	s.load.Store(maxLogged)
	if err := errors.Join(err, s.Launch(chatter{Divisor: 1})); err != nil || len(s.log.commands) != 1 {
		t.Fatalf("got %v, and %d launches in the log", err, len(s.log.commands))
	}
	if fault, ok := errors.AsType[*diag.Fault](s.Sync()); !ok || fault.Message != diag.DivideByZero {
		t.Errorf("got %v", fault)
	}
}

func TestTooMuchPrintingIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stdout")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(old *os.File) { os.Stdout = old }(os.Stdout)
	os.Stdout = file

	const fit = abi.PrintWords / lineWords
	s := openSim(t)
	tooMuch, next := s.Run(chatter{fit + 2, 1}), s.Run(chatter{1, 1})
	out, _ := os.ReadFile(path)
	if lines := strings.Count(string(out), "\n"); tooMuch == nil || !strings.Contains(tooMuch.Error(), "are lost") || next != nil || lines != fit+1 {
		t.Errorf("got %v, then %v, and %d lines of %d", tooMuch, next, lines, fit+1)
	}
}
