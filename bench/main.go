// Bench times gotile beside cuBLAS, cuDNN, PyTorch and Triton, on one card in one run.
//
//	go run ./bench                          every row
//	go run ./bench -rows 'gemm|softmax'     some rows
//	go run ./bench -skip triton,compile     without the peers that must compile first
//
// It drives two workers: itself, for gotile, and Python with PyTorch. Both make the
// same random inputs, and rows drawn from every output are checked against float64.
// The sides of a row then take turns. A turn is a rest of 20 ms, one replay of a CUDA
// graph of 1 to 3 ms, and another between two events. The median counts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

type options struct {
	rows, skip, python, json, chart, from string
	rounds, shrink                        int
	timeout                               time.Duration
	list                                  bool
}

func main() {
	serveIfAsked()
	var o options
	flag.StringVar(&o.rows, "rows", "", "run the rows whose names match this `regexp`")
	flag.BoolVar(&o.list, "list", false, "print the rows' names, and run nothing")
	flag.StringVar(&o.skip, "skip", "", "leave out these `peers`, such as triton,compile")
	flag.StringVar(&o.python, "python", "python3", "a Python `command` with PyTorch; with \"\" there are no peers and no checks")
	flag.StringVar(&o.json, "json", "", "write the results to this `file`")
	flag.StringVar(&o.chart, "chart", "", "draw the ratios in this SVG `file`")
	flag.StringVar(&o.from, "from", "", "show the results in this JSON `file`, and run nothing")
	flag.IntVar(&o.rounds, "rounds", 11, "turns for each side")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes by this power of two, to try the benchmark without a GPU")
	flag.DurationVar(&o.timeout, "timeout", 3*time.Minute, "give a row up when one step takes this long")
	flag.Parse()
	if err := run(o, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, out, progress io.Writer) error {
	if o.rounds < 1 || o.shrink < 1 || o.shrink&(o.shrink-1) != 0 {
		return errors.New("-rounds must be at least 1, and -shrink a power of two")
	}
	pattern, err := regexp.Compile(o.rows)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	rows := slices.DeleteFunc(table(sizer(o.shrink)), func(r row) bool { return !pattern.MatchString(r.name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q; -list shows them", o.rows)
	}
	if o.list {
		for _, r := range rows {
			fmt.Fprintln(out, r.name)
		}
		return nil
	}
	var results *report
	if o.from != "" {
		if results, err = readReport(o.from); err == nil {
			results.Rows = slices.DeleteFunc(results.Rows, func(r result) bool { return !pattern.MatchString(r.Name) })
		}
	} else {
		results, err = measureAll(o, rows, progress)
	}
	if err != nil {
		return err
	}
	results.print(out)
	if o.chart != "" {
		if err := results.draw(o.chart); err != nil {
			return err
		}
	}
	if failed := results.failed(); failed != nil {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}
