package selftest

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/device/cuda/testdata/mock"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/selftest/paths"
	"github.com/gotile/gotile/internal/toolstest"
)

func init() { registerPaths() }

func open(t *testing.T, name string) *engine.Device {
	d, err := engine.Open(name, Run)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func mustRun(t *testing.T, path paths.Path, d *engine.Device) []byte {
	written, err := run(path, d, lifetime)
	if err != nil {
		t.Fatalf("%s: %v", path.Name, err)
	}
	return written
}

// newInstructions are those that a target's self-test must reach.
var newInstructions = map[string][]string{
	"sm_89":   {`mma.sync\S*e4m3`, `cvt\S*e4m3x2`, `cvt\S*e5m2x2`},
	"sm_120a": {`cp.async.bulk.tensor\S*shared::cta.global`, `mxf8f6f4\S*1X`, `mxf4nvf4\S*2X`, `mxf4nvf4\S*4X`},
	"sm_100a": {`cp.async.bulk.tensor`, `mapa`, `group::1.kind::f16`, `group::2.kind::f16`, `kind::tf32`, `kind::f8f6f4`, `kind::i8`, `st\S*16x128b`, `st\S*16x256b`,
		`kind::mxf8f6f4`, `kind::mxf4\.`, `kind::mxf4nvf4`, `cp.cta_group::2`},
}

func TestPathsAreRightAndReachTheNewInstructions(t *testing.T) {
	portable := open(t, "sim:"+portable)
	var want [][]byte
	for _, path := range paths.All() {
		want = append(want, mustRun(t, path, portable))
	}
	for target, instructions := range newInstructions {
		var ptx string
		d := open(t, "sim:"+target)
		d.SetOptions(compiler.Options{Emitted: func(p *abi.Program) { ptx += p.PTX }})
		for i, path := range paths.All() {
			if !bytes.Equal(mustRun(t, path, d), want[i]) {
				t.Errorf("%s differs for %s", path.Name, target)
			}
		}
		for _, instruction := range instructions {
			if !regexp.MustCompile(instruction).MatchString(ptx) {
				t.Errorf("no path of %s has %s", target, instruction)
			}
		}
	}
}

func TestAFailedUploadGivesItsOwnCause(t *testing.T) {
	d := open(t, "sim:"+portable)
	d.Close()
	if _, err := run(paths.All()[0], d, lifetime); err == nil || !strings.Contains(err.Error(), "is closed") {
		t.Errorf("got %v", err)
	}
}

func TestBeingSuspendedIsNoHang(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	toolstest.Need(t, "sh", "sleep")
	done := make(chan error, 1)
	go func() {
		done <- exec.Command("sh", "-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID; sleep 0.1").Run()
	}()
	if err := await(done, 2*time.Second); err != nil {
		t.Error(err)
	}
}

func TestOnAMockDriver(t *testing.T) {
	if runtime.GOOS != "linux" || mock.Active() {
		t.Skip("needs Linux, and no mock yet")
	}
	self, _ := os.Executable()
	toolstest.Shell{Env: append(mock.Build(t, "../device/cuda"), "GOTILE_TEST_MOCK_CARD=89", "GOTILE_DUMP_PTX=")}.Run(t, self, "-test.run=TestAPlanted")
}

func TestAPlantedMistakeMeansTheNextTarget(t *testing.T) {
	card, err := cuda.Identify(0)
	if err != nil || card.Capability < 89 {
		t.Skip("needs a GPU from Ada on")
	}
	asked, next := "sm_120a", "sm_89"
	if card.Capability == 89 {
		asked, next = "sm_89", "sm_86"
	}
	t.Setenv("GOTILE_CACHE", t.TempDir()+"/cache")
	var said strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&said, nil)))
	defer func() { Planted = Plant{} }()

	own, path := open(t, "cuda:"+portable), paths.All()[0]
	before := mustRun(t, path, own)
	for cause, plant := range map[string]Plant{
		"conversion of fp8 gives other numbers": {Right: "satfinite.e5m2x2", Wrong: "satfinite.e4m3x2"},
		"conversion of fp8: |process ended":     {Right: "ret;", Wrong: "trap;"},
		"conversion of fp8 hangs":               {Right: "ret;", Wrong: "{ .reg .u64 n; mov.u64 n, 0;\n$hang: add.u64 n, n, 1; nanosleep.u32 1000; bra $hang; }", Patience: 2 * time.Second},
	} {
		plant.Target = asked
		Planted = plant
		if got := open(t, "cuda:"+asked).Info().Target; got != next {
			t.Errorf("%s: got %s code, want %s", cause, got, next)
		}
		if err := Run(card, asked); err == nil || !regexp.MustCompile(cause).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, cause)
		}
		if !bytes.Equal(mustRun(t, path, own), before) {
			t.Errorf("%s: the context was harmed", cause)
		}
	}
	if !strings.Contains(said.String(), "does not get "+asked+" code, and falls back to "+next) {
		t.Errorf("the warning is %q", &said)
	}

	Planted = Plant{}
	if got := open(t, "cuda:"+asked).Info().Target; got != asked {
		t.Errorf("with no mistake, got %s code: %v", got, Run(card, asked))
	}
	clear(known.verdicts)
	t.Setenv("TMPDIR", "/nowhere") // so that no child can start
	if err := Run(card, asked); err != nil {
		t.Errorf("the outcome was not remembered: %v", err)
	}
}
