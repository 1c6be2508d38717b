package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

//go:embed nccl.py
var script string

// A worker is this rank's Python process, which joins the other ranks' by the launcher's variables.
type worker struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Scanner
}

func startNCCL(python string) (*worker, error) {
	cmd := exec.Command(python, "-c", script)
	cmd.Stderr = os.Stderr
	requests, errIn := cmd.StdinPipe()
	replies, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return nil, fmt.Errorf("%w; name a Python with PyTorch by -python, or go without by -python=", err)
	}
	return &worker{cmd, requests, bufio.NewScanner(replies)}, nil
}

// time is how long one replay of so many calls takes, on arrays of [ranks, n].
func (w *worker) time(collective string, n, calls int) (time.Duration, error) {
	fmt.Fprintln(w.requests, collective, n, calls)
	for w.replies.Scan() {
		if took, ok := strings.CutPrefix(w.replies.Text(), "took "); ok { // NCCL's own messages come this way too
			return time.ParseDuration(took)
		}
		fmt.Fprintln(os.Stderr, w.replies.Text())
	}
	return 0, errors.New("NCCL's worker has ended; go without by -python=")
}

func (w *worker) stop() {
	w.requests.Close()
	defer time.AfterFunc(10*time.Second, func() { w.cmd.Process.Kill() }).Stop()
	w.cmd.Wait()
}
