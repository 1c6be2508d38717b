package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

//go:embed peer/*.py
var pythonFiles embed.FS

// A worker is a child process. One that crashes, hangs or loses its CUDA context costs one row, and is started again.
type worker struct {
	name    string
	command func() *exec.Cmd
	timeout time.Duration

	hello   reply
	process *exec.Cmd // nil while it is stopped
	in      io.WriteCloser
	out     *json.Decoder
}

// ready starts the worker, unless it is running, and waits for its first reply.
func (w *worker) ready() (err error) {
	if w.process != nil {
		return nil
	}
	cmd := w.command()
	cmd.Stderr = os.Stderr
	if w.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	w.process, w.out = cmd, json.NewDecoder(out)
	w.hello, err = w.exchange(nil)
	return err
}

func (w *worker) ask(r request) (reply, error) {
	if err := w.ready(); err != nil {
		return reply{}, err
	}
	return w.exchange(&r)
}

func (w *worker) exchange(r *request) (reply, error) {
	var answer reply
	done := make(chan error, 1)
	go func(in io.Writer, out *json.Decoder) {
		if r != nil {
			if err := json.NewEncoder(in).Encode(r); err != nil {
				done <- err
				return
			}
		}
		done <- out.Decode(&answer)
	}(w.in, w.out)
	var err error
	select {
	case err = <-done:
		if err == nil && answer.Failure == "" {
			return answer, nil
		} else if err == nil {
			err = errors.New(answer.Failure)
		} else {
			err = fmt.Errorf("the worker stopped: %w", err)
		}
	case <-time.After(w.timeout):
		err = fmt.Errorf("no answer in %v", w.timeout)
	}
	w.stop(0)
	return reply{}, fmt.Errorf("%s: %w", w.name, err)
}

// stop ends the worker, by force once its time is up.
func (w *worker) stop(grace time.Duration) {
	if process := w.process; process != nil {
		w.process = nil
		w.in.Close()
		defer time.AfterFunc(grace, func() { _ = process.Process.Kill() }).Stop()
		_ = process.Wait() // what went wrong has been told
	}
}
