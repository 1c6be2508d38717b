// Bench times gotile beside cuBLAS, cuDNN, PyTorch and Triton, on one card in one run.
//
//	go run ./bench                                   every row of the table
//	go run ./bench -rows 'gemm|softmax'              some rows
//	go run ./bench -skip triton,compile,flex         without the peers that must tune first
//	go run ./bench -sweep matmul,attention -seed 7   shapes drawn from public models
//	go run ./bench -sweep matmul -only 300x5120x768  given shapes
//
// It drives two workers: itself, for gotile, and Python with PyTorch. Both make the
// same random inputs, and rows drawn from every output are checked against float64.
// The sides of a row then take turns. docs/performance.md gives the method.
package main

import (
	"cmp"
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
	rows, skip, python, json, chart, from, sweep, only string
	targets                                            string
	rounds, shrink, shapes                             int
	seed                                               uint64
	timeout                                            time.Duration
	list, serial                                       bool
}

func main() {
	serveIfAsked()
	var o options
	flag.StringVar(&o.rows, "rows", "", "run the rows whose names match this `regexp`")
	flag.StringVar(&o.sweep, "sweep", "", "in place of the table, draw shapes for these `parts`: all, or some of "+strings.Join(partNames(), ","))
	flag.Uint64Var(&o.seed, "seed", 1, "the sweep's seed")
	flag.IntVar(&o.shapes, "shapes", 40, "the shapes to draw for each part")
	flag.StringVar(&o.only, "only", "", "run these `shapes` of the sweep's parts, written as it prints them, and draw none")
	flag.StringVar(&o.targets, "targets", "", "run the sweep's shapes as the code of these `targets`, such as sm_80,sm_120a, beside Triton held to mma.sync")
	flag.BoolVar(&o.serial, "serial", false, "let no launch overlap the one before it, on any side")
	flag.BoolVar(&o.list, "list", false, "print the rows' names, and run nothing")
	flag.StringVar(&o.skip, "skip", "", "leave out these `peers`, such as triton,compile,flex; or autotune, for torch.compile's default mode")
	flag.StringVar(&o.python, "python", "python3", "a Python `command` with PyTorch; with \"\" there are no peers and no checks")
	flag.StringVar(&o.json, "json", "", "write the results to this `file`")
	flag.StringVar(&o.chart, "chart", "", "draw the ratios in this SVG `file`")
	flag.StringVar(&o.from, "from", "", "show the results in this JSON `file`, and run nothing")
	flag.IntVar(&o.rounds, "rounds", 0, "turns for each side (default 11, or 5 in a sweep)")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes by this power of two, to try the benchmark without a GPU")
	flag.DurationVar(&o.timeout, "timeout", 3*time.Minute, "give a row up when one step takes this long")
	flag.Parse()
	if err := run(o, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

const mostShapes = 1000

// chooseRows checks the options, and fills in those that depend on others.
func chooseRows(o *options) ([]row, error) {
	switch {
	case o.rounds < 0 || o.shrink < 1 || o.shrink&(o.shrink-1) != 0:
		return nil, errors.New("-rounds must be at least 1, and -shrink a power of two")
	case o.sweep == "" && o.only+o.targets != "":
		return nil, errors.New("-only or -targets needs a part, as in -sweep matmul")
	case o.sweep == "":
		o.rounds = cmp.Or(o.rounds, 11)
		return table(sizer(o.shrink)), nil
	case o.shapes < 1 || o.shapes > mostShapes:
		return nil, fmt.Errorf("-shapes must be from 1 to %d", mostShapes)
	}
	if o.rounds = cmp.Or(o.rounds, 5); !strings.Contains(o.sweep, "linear") && o.sweep != "all" {
		o.skip += ",triton" // elsewhere it only has one of the copies
	}
	return sweep(*o)
}

func run(o options, out, progress io.Writer) error {
	rows, err := chooseRows(&o)
	if err != nil {
		return err
	}
	pattern, err := regexp.Compile(o.rows)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	results := &report{Swept: o.sweep != "", Serial: o.serial}
	if o.only == "" && results.Swept {
		results.Seed = &o.seed
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !pattern.MatchString(r.name) })
	switch {
	case o.from != "":
		if results, err = readReport(o.from); err == nil {
			results.Rows = slices.DeleteFunc(results.Rows, func(r result) bool { return !pattern.MatchString(r.Name) })
			for _, r := range results.Rows {
				if results.Swept {
					fmt.Fprintln(out, r.line())
				}
			}
		}
	case len(rows) == 0:
		return fmt.Errorf("no row matches %q; -list shows them", o.rows)
	case o.list:
		for _, r := range rows {
			fmt.Fprintln(out, strings.TrimSpace(r.name+"  "+r.origin))
		}
		return nil
	default:
		start, spent := time.Now(), time.Duration(0)
		err = measureAll(o, rows, results, func(r result, took time.Duration) {
			count := len(results.Rows)
			if count == 1 {
				fmt.Fprintf(progress, "starting and compiling took %.1f s\n", (time.Since(start) - took).Seconds())
			}
			if !results.Swept {
				fmt.Fprintf(progress, "[%d/%d] %s: %s (%.1f s)\n", count, len(rows), r.Name, r.summary(), took.Seconds())
				return
			}
			fmt.Fprintln(out, r.line())
			if spent += took; count == len(rows) || rows[count].group != r.Group {
				fmt.Fprintf(progress, "%s (%.1f s)\n", results.tally(r.Group), spent.Seconds())
				spent = 0
			}
		})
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
