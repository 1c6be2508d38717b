package trial

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/fuzz/kit"
)

// serve is the life of a worker process.
func serve(cases []kit.Case, device, targets string, plain bool) {
	debug.SetGCPercent(400)
	open := func(name string) *gotile.Device {
		dev, err := gotile.Open(name)
		if err != nil {
			log.Fatal(err)
		}
		return dev
	}
	oracle, devices := open("cpu"), []*gotile.Device(nil)
	for target := range strings.SplitSeq(targets, ",") {
		devices = append(devices, open(strings.TrimSuffix(device+":"+target, ":own")))
	}
	in, out := bufio.NewReader(os.Stdin), json.NewEncoder(os.Stdout)
	for i := 0; ; {
		if _, err := fmt.Fscanln(in, &i); err != nil {
			return
		}
		// Assertions make code slow for the driver to assemble, and hold or fail alike on sim.
		variants := variantsOf(Name(cases[i]), devices, device == "sim")
		if plain {
			variants = nil
			for _, dev := range devices {
				variants = append(variants, Variant{Device: dev})
			}
		}
		start := time.Now()
		v := Try(cases[i], oracle, variants)
		v.Took = time.Since(start)
		must(out.Encode(v))
	}
}

// A worker is a process that starts when it is needed.
type worker struct {
	device   string
	patience time.Duration
	process  *exec.Cmd
	in       io.WriteCloser
	out      *json.Decoder
	stderr   bytes.Buffer
}

func (w *worker) start() {
	self, err := os.Executable()
	must(err)
	w.process = exec.Command(self, append([]string{"-worker"}, os.Args[1:]...)...)
	w.process.Env = append(os.Environ(), "GOMAXPROCS=2", "CUDA_CACHE_DISABLE=1")
	w.stderr.Reset()
	w.process.Stderr = &w.stderr
	w.in, err = w.process.StdinPipe()
	must(err)
	out, err := w.process.StdoutPipe()
	must(err)
	w.out = json.NewDecoder(out)
	must(w.process.Start())
}

func (w *worker) stop() {
	if w.process != nil {
		w.in.Close()
		w.process.Wait()
		w.process = nil
	}
}

// try has the process judge kernel i, and judges a process that dies or hangs.
func (w *worker) try(i int, name string) (v Verdict) {
	if w.process == nil {
		w.start()
	}
	process := w.process.Process
	alarm := time.AfterFunc(w.patience, func() {
		process.Signal(syscall.SIGQUIT) // for its stacks, which say who waits for what
		time.Sleep(time.Second)
		process.Kill()
	})
	fmt.Fprintln(w.in, i)
	err := w.out.Decode(&v)
	switch inTime := alarm.Stop(); {
	case !inTime:
		w.stop()
		return Verdict{Name: name, Problem: Hang, Detail: fmt.Sprint("no answer in ", w.patience, "\n", &w.stderr)}
	case err != nil:
		w.stop()
		return Verdict{Name: name, Problem: Crash, Detail: strings.TrimSpace(w.stderr.String())}
	case v.Problem == Error && w.device != "sim":
		w.stop() // its context may be lost
	}
	return v
}
