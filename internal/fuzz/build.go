package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/fuzz/generate"
	"github.com/gotile/gotile/internal/fuzz/trial"
)

const (
	module            = "github.com/gotile/gotile"
	batchFolder       = "internal/fuzz/batch" // exists only in the overlay
	kernelsPerPackage = 500
)

// A kernel is a seed, less what shrinking has pruned.
type kernel struct {
	name   string
	seed   uint64
	pruned []generate.Node
}

func seeded(first, count uint64) (kernels []kernel) {
	for seed := first; seed < first+count; seed++ {
		kernels = append(kernels, kernel{name: fmt.Sprint("K", seed), seed: seed})
	}
	return kernels
}

func (k kernel) generate(pkg string) generate.Kernel {
	return generate.New(pkg, k.name, k.seed, k.pruned...)
}

// A builder makes batches in a scratch folder, and leaves the repository as it is.
type builder struct {
	root, scratch string
	edits         map[string]string // stand in for files of the repository
}

func newBuilder(scratch string) (*builder, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return nil, fmt.Errorf("the fuzzer needs the go command, and must run inside gotile's repository: %w", err)
	}
	return &builder{root: strings.TrimSpace(string(root)), scratch: scratch}, nil
}

const packageSource = `package %s

import (
	"embed"

	"` + module + `/internal/fuzz/kit"
)

//go:embed *.go
var Source embed.FS

var Cases []kit.Case
`

const mainSource = `package main

import (
	"` + module + `/internal/fuzz/kit"
	"` + module + `/internal/fuzz/trial"
	"` + module + `/internal/source"
%s)

func main() {
	var cases []kit.Case
%s	trial.Main(cases)
}
`

// build has the Go toolchain compile the kernels into the program at path.
func (b *builder) build(kernels []kernel, path string) error {
	files := map[string]string{}
	maps.Copy(files, b.edits)
	var imports, body string
	for group := range slices.Chunk(kernels, kernelsPerPackage) {
		pkg := strings.ToLower(group[0].name)
		folder := batchFolder + "/" + pkg
		files[folder+"/cases.go"] = fmt.Sprintf(packageSource, pkg)
		for _, k := range group {
			files[folder+"/"+k.name+".go"] = k.generate(pkg).Source
		}
		imports += fmt.Sprintf("\t%q\n", module+"/"+folder)
		body += fmt.Sprintf("\tsource.RegisterPackage(%[1]q, %[2]q, %[2]s.Source)\n\tcases = append(cases, %[2]s.Cases...)\n", module+"/"+folder, pkg)
	}
	files[batchFolder+"/main.go"] = fmt.Sprintf(mainSource, imports, body)
	overlay, err := b.overlay(files)
	if err != nil {
		return err
	}
	// Optimising the kernels would take longer than running them.
	build := exec.Command("go", "build", "-overlay", overlay, "-o", path, "-ldflags=-s -w",
		"-gcflags="+module+"/"+batchFolder+"/...=-N -l -dwarf=false", "./"+batchFolder)
	build.Dir, build.Env = b.root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the batch: %w\n%s", err, out)
	}
	return nil
}

// overlay writes the files, and returns the path of an overlay that puts them into the repository.
func (b *builder) overlay(files map[string]string) (string, error) {
	replace := map[string]string{}
	for name, text := range files {
		actual := filepath.Join(b.scratch, strings.ReplaceAll(name, "/", "."))
		if err := os.WriteFile(actual, []byte(text), 0o666); err != nil {
			return "", err
		}
		replace[filepath.Join(b.root, name)] = actual
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace})
	path := filepath.Join(b.scratch, "overlay.json")
	return path, os.WriteFile(path, text, 0o666)
}

// run builds and runs a batch, with the flags of trial.Main.
func (b *builder) run(kernels []kernel, stdout io.Writer, flags ...string) error {
	path := filepath.Join(b.scratch, "batch.exe")
	if err := b.build(kernels, path); err != nil {
		return err
	}
	batch := exec.Command(path, flags...)
	batch.Stdout, batch.Stderr = stdout, os.Stderr
	return batch.Run()
}

// try is run, and returns the verdicts.
func (b *builder) try(kernels []kernel, flags ...string) (verdicts []trial.Verdict, err error) {
	var out bytes.Buffer
	err = b.run(kernels, &out, append(flags, "-json")...)
	for decoder := json.NewDecoder(&out); err == nil && decoder.More(); {
		var v trial.Verdict
		err = decoder.Decode(&v)
		verdicts = append(verdicts, v)
	}
	return verdicts, err
}
