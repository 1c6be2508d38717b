// Package selftest tries a target's code on a card that it may never have met, against the portable code.
//
// A kernel that crashes spoils every CUDA context of its process, and one that hangs ends only with it. So
// the test runs in a second process of the same program. child.go is its life, and package paths has the kernels.
package selftest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotile/gotile/internal/cache"
	"github.com/gotile/gotile/internal/device/cuda"
)

// variable holds the request. A process that has it is the child, and never comes to its main function.
const variable = "GOTILE_SELF_TEST"

type request struct {
	Card   cuda.Card
	Target string
	Plant  Plant
}

// A Plant is a mistake that tests put into the PTX of one target.
type Plant struct {
	Target, Right, Wrong string
	Patience             time.Duration // for a kernel, if not the usual
}

// Planted is set by tests alone.
var Planted Plant

type verdict struct {
	Problem string
	// Settled is false if the test could not be held, as when the card's memory is full.
	Settled bool
}

// lifetime bounds the child, most of whose time goes to the assembler.
const lifetime = 2 * time.Minute

var known = struct {
	sync.Mutex
	verdicts map[cache.Key]verdict
}{verdicts: map[cache.Key]verdict{}}

// Run is the engine.SelfTest. It remembers each outcome by card, driver and build.
func Run(card cuda.Card, target string) error {
	known.Lock()
	defer known.Unlock()
	var plant Plant
	if Planted.Target == target {
		plant = Planted
	}
	key, disk := cache.KeyOf("self-test", card.Name, fmt.Sprint(card.Capability), card.Driver(), target, fmt.Sprint(plant)), cache.Default()
	v, ok := known.verdicts[key]
	if !ok && !disk.Get(key, &v) {
		var err error
		if v, err = ask(request{card, target, plant}); err != nil {
			v.Problem = err.Error()
		} else if v.Settled {
			disk.Put(key, v)
		}
	}
	switch known.verdicts[key] = v; {
	case !v.Settled:
		return errors.New("its self-test did not finish: " + v.Problem)
	case v.Problem != "":
		return errors.New("it fails its self-test: " + v.Problem + "; please run `gotile report`, and send us what it prints")
	}
	return nil
}

// ask has a child answer r.
func ask(r request) (v verdict, err error) {
	code, err := os.Open(cache.OwnFile())
	if err != nil {
		return v, err
	}
	defer code.Close()
	child, err := again(code)
	if err != nil {
		return v, err
	}
	// Other packages' init functions may run before ours. Here they find none of the user's files.
	if child.Dir, err = os.MkdirTemp("", "gotile"); err != nil {
		return v, err
	}
	defer os.RemoveAll(child.Dir)
	answers, pipe, err := os.Pipe()
	if err != nil {
		return v, err
	}
	defer answers.Close()
	var stderr strings.Builder
	text, _ := json.Marshal(r)
	child.ExtraFiles, child.Stderr, child.WaitDelay = append(child.ExtraFiles, pipe), &stderr, time.Second
	child.Env = append(child.Env, variable+"="+string(text), "GOTILE_CACHE=off", "GOTILE_DISABLE=", "GOTILE_ASSERT=", "GOTILE_DUMP=", "GOTILE_DUMP_PTX=")
	err = child.Start()
	pipe.Close()
	if err != nil {
		return v, err
	}
	answers.SetReadDeadline(time.Now().Add(lifetime))
	err = json.NewDecoder(answers).Decode(&v)
	child.Process.Kill()
	if ended := child.Wait(); errors.Is(err, os.ErrDeadlineExceeded) {
		return v, fmt.Errorf("there was no answer in %v", lifetime)
	} else if err != nil {
		cause, _, _ := strings.Cut(stderr.String(), "\n")
		return v, fmt.Errorf("its process ended with %v: %.300s", ended, cause)
	}
	return v, nil
}

// The child's descriptors, after the standard three.
const codeFile, answerFile = 3, 4

// again returns a command that runs the init functions in code, which is this program or library.
func again(code *os.File) (*exec.Cmd, error) {
	mode := "exe"
	if build, ok := debug.ReadBuildInfo(); ok {
		if i := slices.IndexFunc(build.Settings, func(s debug.BuildSetting) bool { return s.Key == "-buildmode" }); i >= 0 {
			mode = build.Settings[i].Value
		}
	}
	var child *exec.Cmd
	switch mode {
	case "exe", "pie":
		child = exec.Command(code.Name())
		child.Env = os.Environ()
	case "c-shared": // as in Python. Any program can be its host, and this one does nothing else.
		child = exec.Command("sleep", fmt.Sprint(lifetime.Seconds()))
		child.Env = append(os.Environ(), fmt.Sprint("LD_PRELOAD=/proc/self/fd/", codeFile))
	default:
		return nil, fmt.Errorf("a program that is built with -buildmode=%s cannot start itself again", mode)
	}
	child.ExtraFiles = []*os.File{code}
	return child, nil
}
