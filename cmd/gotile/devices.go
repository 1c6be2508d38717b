package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
)

type devicesCommand struct{}

func (devicesCommand) Run() error {
	names := []string{"cuda"} // whose error says why there is none
	if count := cuda.Count(); count > 0 {
		names = nil
		for ordinal := range count {
			names = append(names, fmt.Sprint("cuda:", ordinal))
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tTARGET\tCORES\tMEMORY\tNAME")
	var notes string
	for _, name := range append(names, "cpu", "sim", "sim:sm_80") {
		dev, err := gotile.Open(name)
		if err != nil {
			notes += fmt.Sprintf("%s is not usable: %v\n", name, errors.Unwrap(err))
			continue
		}
		info := dev.Info()
		fmt.Fprintf(table, "%s\t%s\t%d\t%.1f GiB\t%s\n", name, cmp.Or(info.Target, "-"), info.Multiprocessors, float64(info.Memory)/(1<<30), info.Name)
		dev.Close()
	}
	if dev, err := gotile.Default(); err != nil {
		notes += fmt.Sprintf("There is no default device: %v\n", err)
	} else {
		notes += fmt.Sprintf("The default is %s. GOTILE_DEVICE chooses another.\n", dev.Info().Name)
	}
	fmt.Fprint(table, "\n", notes)
	return table.Flush()
}
