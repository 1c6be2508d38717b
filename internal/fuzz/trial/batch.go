package trial

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"sync"
	"time"

	"github.com/gotile/gotile/internal/fuzz/kit"
)

// Main is the main function of a batch: a program that holds many kernels, and needs
// nothing else. It tries them in worker processes, so that a crash, a hang or a
// lost GPU context costs one kernel.
func Main(cases []kit.Case) {
	b := &batch{cases: cases, start: time.Now()}
	flag.TextVar(&b.only, "run", regexp.MustCompile(""), "try only the kernels whose names match")
	flag.DurationVar(&b.timeLimit, "for", 0, "start no kernel after this time")
	flag.IntVar(&b.failureLimit, "stop", 0, "start no kernel after this many failures")
	flag.BoolVar(&b.asJSON, "json", false, "print each verdict as JSON")
	var (
		device   = flag.String("device", "sim", "sim or cuda")
		targets  = flag.String("targets", "own,sm_80", "each kernel runs for all of these; own is the device's default")
		plain    = flag.Bool("plain", false, "run each target only as users get it, which is quicker")
		workers  = flag.Int("j", runtime.NumCPU(), "worker processes")
		patience = flag.Duration("hang", 2*time.Minute, "after which a kernel counts as hung")
		opcodes  = flag.Bool("opcodes", false, "list the instructions that were emitted")
		isWorker = flag.Bool("worker", false, "try the kernels whose indices come on standard input")
	)
	flag.Parse()
	if *isWorker {
		serve(cases, *device, *targets, *plain)
		return
	}
	var wg sync.WaitGroup
	for range max(*workers, 1) {
		wg.Go(func() {
			w := &worker{device: *device, patience: *patience}
			defer w.stop()
			for i, ok := b.take(); ok; i, ok = b.take() {
				b.report(w.try(i, Name(cases[i])))
			}
		})
	}
	wg.Wait()
	if b.asJSON {
		return
	}
	b.summary.Print(os.Stdout, *opcodes)
	if len(b.summary.Failures) > 0 {
		os.Exit(1)
	}
}

// A batch deals kernels out to workers, and collects their verdicts.
type batch struct {
	cases        []kit.Case
	only         regexp.Regexp
	start        time.Time
	timeLimit    time.Duration // or 0
	failureLimit int           // or 0
	asJSON       bool

	mu      sync.Mutex
	taken   int
	summary Summary
}

// take returns the index of the next kernel to try, if there is one.
func (b *batch) take() (i int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timeLimit > 0 && time.Since(b.start) >= b.timeLimit || b.failureLimit > 0 && len(b.summary.Failures) >= b.failureLimit {
		return 0, false
	}
	for b.taken < len(b.cases) {
		i, b.taken = b.taken, b.taken+1
		if b.only.MatchString(Name(b.cases[i])) {
			return i, true
		}
	}
	return 0, false
}

func (b *batch) report(v Verdict) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary.Add(v)
	if b.asJSON {
		must(json.NewEncoder(os.Stdout).Encode(v))
	} else if v.Problem != "" {
		fmt.Printf("%.8000s\n", v)
	}
}
