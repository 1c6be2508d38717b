package compiler_test

import (
	"embed"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/tile"
)

//go:embed *_test.go
var source embed.FS

func init() { gotile.Register(source) }

type prefixSums struct{ X tile.Array[int32] }

func (k prefixSums) Grid() tile.Grid { return tile.Blocks(1) }

func (k prefixSums) Run(b tile.Block) {
	tiles := k.X.Tiled(256)
	tiles.Store(tiles.Load(0).Scale(2), 0)
	var sum int32
	for i := range k.X.Dim(0) {
		sum += k.X.At(i)
		k.X.Set(sum, i)
	}
}

func compile(t *testing.T, target string, o compiler.Options) (*abi.Program, error) {
	t.Helper()
	dev, err := gotile.Open("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	x, err := gotile.New[int32](dev, 300)
	if err != nil {
		t.Fatal(err)
	}
	sig, err := signature.Of(prefixSums{x})
	if err != nil {
		t.Fatal(err)
	}
	o.Verify = true
	return compiler.Compile(sig, target, o)
}

func mustCompile(t *testing.T, o compiler.Options) *abi.Program {
	t.Helper()
	p, err := compile(t, "sm_90a", o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCompilesAlikeEachTime(t *testing.T) {
	first := mustCompile(t, compiler.Options{})
	if first.PTX != mustCompile(t, compiler.Options{}).PTX {
		t.Error("two compilations differ")
	}
}

func TestOptions(t *testing.T) {
	var changed []string
	record := func(pass string) { changed = append(changed, pass) }
	if p := mustCompile(t, compiler.Options{Changed: record}); len(p.Faults) > 0 || !slices.Contains(changed, "prove") {
		t.Errorf("checks %v are left, after %v", p.Faults, changed)
	}
	changed = nil
	if p := mustCompile(t, compiler.Options{Changed: record, Disable: compiler.OptionalPasses()}); len(p.Faults) == 0 || len(changed) > 0 {
		t.Errorf("with every pass off, %d checks are left, after %v", len(p.Faults), changed)
	}
	if p := mustCompile(t, compiler.Options{AssertFacts: true}); len(p.Faults) == 0 {
		t.Error("no fact is asserted")
	}
}

func TestVerifyNamesThePass(t *testing.T) {
	spoil := func(pass string, f *ir.Func) {
		if pass == "layout" {
			ir.Edit(f.Roles()[0], func(r *ir.RoleAttr) { r.Warps *= 2 })
		}
	}
	if _, err := compile(t, "sm_90a", compiler.Options{Stage: spoil}); !errors.Is(err, compiler.ErrInternal) || !strings.Contains(err.Error(), "after layout: ") {
		t.Errorf("got %v", err)
	}
}

func TestRefusesUnknownNames(t *testing.T) {
	if _, err := compile(t, "sm_12", compiler.Options{}); err == nil || !strings.Contains(err.Error(), "sm_90a, sm_89") {
		t.Errorf("target: got %v", err)
	}
	if _, err := compile(t, "sm_80", compiler.Options{Disable: []string{"magic"}}); err == nil || !strings.Contains(err.Error(), "cse") {
		t.Errorf("pass: got %v", err)
	}
}

func TestExplainQuotesTheSource(t *testing.T) {
	if text := mustCompile(t, compiler.Options{}).Explain; !strings.Contains(text, ": tiles.Store(tiles.Load(0).Scale(2), 0)\n\t") {
		t.Error(text)
	}
}

func TestDump(t *testing.T) {
	root := t.TempDir()
	t.Setenv("GOTILE_DUMP", root)
	mustCompile(t, compiler.Options{})
	for _, stage := range []string{"01-front.ir", "*-layout.ir", "*-lower.ir", "*-emit.ptx"} {
		if files, _ := filepath.Glob(filepath.Join(root, "*", stage)); len(files) != 1 {
			t.Errorf("%s: got %v", stage, files)
		}
	}
}
