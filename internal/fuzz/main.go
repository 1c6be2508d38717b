// Fuzz tries random kernels on sim or a GPU, against native Go.
//
//	go run ./internal/fuzz -first 0 -count 2000           try these seeds
//	go run ./internal/fuzz -count 2000 -o batch           only build them, for a machine without Go: ./batch -device cuda
//	go run ./internal/fuzz -- -targets sm_89,sm_120a      for other targets than sm_90a and sm_80
//	go run ./internal/fuzz -first 1234 -show              print one kernel
//	go run ./internal/fuzz -first 1234 -shrink            shrink a failure to a test in internal/fuzz/regress
//	go run ./internal/fuzz -count 1000 -plant .           check that the fuzzer finds mistakes planted in the compiler
//
// Flags after -- go to the batch: see trial.Main.
// Package generate writes the kernels, kit is what they import, and trial judges them.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var (
	first  = flag.Uint64("first", 0, "the first seed")
	count  = flag.Uint64("count", 500, "how many kernels")
	with   = flag.String("with", "", "keep only the kernels whose source matches this pattern")
	device = flag.String("device", "sim", "sim or cuda")
	output = flag.String("o", "", "build the batch as this program, and do not run it")
	show   = flag.Bool("show", false, "print the first kernel")
	reduce = flag.Bool("shrink", false, "shrink the first kernel, which fails, to a regression test")
	plant  = flag.String("plant", "", "plant each mistake that matches this pattern, and stop at the first kernel that fails")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	pattern, err := regexp.Compile(*with)
	if err != nil {
		return err
	}
	kernels := seeded(*first, *count)
	if *with != "" {
		kernels = slices.DeleteFunc(kernels, func(k kernel) bool { return !pattern.MatchString(k.generate("p").Source) })
	}
	if len(kernels) == 0 {
		return errors.New("there is no kernel to try: raise -count")
	}
	k := kernels[0]
	if *show {
		fmt.Print(k.generate("regress").Source)
		return nil
	}
	scratch, err := os.MkdirTemp("", "fuzz")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b, err := newBuilder(scratch)
	if err != nil {
		return err
	}
	flags := append([]string{"-device", *device}, flag.Args()...)
	switch {
	case *reduce:
		return b.writeRegression(k, flags)
	case *plant != "":
		only, err := regexp.Compile(*plant)
		if err != nil {
			return err
		}
		return b.plant(kernels, only, flags)
	case *output != "":
		path, err := filepath.Abs(*output)
		if err != nil {
			return err
		}
		return b.build(kernels, path)
	}
	return b.run(kernels, os.Stdout, flags...)
}
