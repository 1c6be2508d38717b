package trial

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/fuzz/kit"
)

// Main is the main function of a batch: a program that holds many kernels, and needs
// nothing else. It tries them in worker processes, so that a crash, a hang or a
// lost GPU context costs one kernel.
func Main(cases []kit.Case) {
	var (
		device   = flag.String("device", "sim", "sim or cuda")
		workers  = flag.Int("j", runtime.NumCPU(), "worker processes")
		pattern  = flag.String("run", "", "try only the kernels whose names match")
		patience = flag.Duration("hang", 2*time.Minute, "after which a kernel counts as hung")
		limit    = flag.Duration("for", 0, "start no kernel after this time")
		stop     = flag.Int("stop", 0, "start no kernel after this many failures")
		opcodes  = flag.Bool("opcodes", false, "list the instructions that were emitted")
		asJSON   = flag.Bool("json", false, "print each verdict as JSON")
		isWorker = flag.Bool("worker", false, "try the kernels whose indices come on standard input")
	)
	flag.Parse()
	if *isWorker {
		serve(cases, *device)
		return
	}
	var (
		mu      sync.Mutex
		wg      sync.WaitGroup
		summary Summary
		next    = -1
	)
	start, matches := time.Now(), regexp.MustCompile(*pattern)
	take := func() (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		for next++; next < len(cases) && !matches.MatchString(Name(cases[next])); next++ {
		}
		return next, next < len(cases) && (*limit == 0 || time.Since(start) < *limit) && (*stop == 0 || len(summary.Failures) < *stop)
	}
	for range *workers {
		wg.Go(func() {
			w := &worker{device: *device, patience: *patience}
			defer w.stop()
			for i, ok := take(); ok; i, ok = take() {
				v := w.try(i, Name(cases[i]))
				mu.Lock()
				if summary.Add(v); *asJSON {
					json.NewEncoder(os.Stdout).Encode(v)
				} else if v.Problem != "" {
					fmt.Printf("%.8000s\n", v)
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	if !*asJSON {
		if summary.Print(os.Stdout, *opcodes); len(summary.Failures) > 0 {
			os.Exit(1)
		}
	}
}

// serve is the life of a worker process.
func serve(cases []kit.Case, device string) {
	debug.SetGCPercent(400)
	open := func(name string) *gotile.Device {
		dev, err := gotile.Open(name)
		if err != nil {
			log.Fatal(err)
		}
		return dev
	}
	oracle, targets := open("cpu"), [2]*gotile.Device{open(device), open(device + ":sm_80")}
	in, out := bufio.NewReader(os.Stdin), json.NewEncoder(os.Stdout)
	for i := 0; ; {
		if _, err := fmt.Fscanln(in, &i); err != nil {
			return
		}
		variants := Variants(Name(cases[i]), targets)
		if device != "sim" {
			// Assertions make code ten times as long for the driver to assemble, and hold or fail alike on sim.
			variants = slices.DeleteFunc(variants, func(v Variant) bool { return v.Options.AssertFacts })
		}
		must(out.Encode(Try(cases[i], oracle, variants)))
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
	w.process = exec.Command(self, "-worker", "-device", w.device)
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
