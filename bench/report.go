package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type report struct {
	Card     string   `json:"card"`
	Software string   `json:"software"`
	Rows     []result `json:"rows"`
}

type result struct {
	Name    string  `json:"name"`
	Group   string  `json:"group,omitempty"`
	Unit    unit    `json:"unit"`
	Failure string  `json:"failure,omitempty"`
	Sides   []side  `json:"sides,omitempty"` // the first is gotile
	Ratios  []ratio `json:"ratios,omitempty"`
}

// A ratio is gotile's speed over another side's.
type ratio struct {
	Against string  `json:"against"`
	Speed   float64 `json:"speed"`
	Goal    float64 `json:"goal,omitempty"`
}

func (r ratio) String() string {
	if r.Speed < r.Goal {
		return fmt.Sprintf("%.3f of %s (MISSES %.2f)", r.Speed, r.Against, r.Goal)
	}
	return fmt.Sprintf("%.3f of %s", r.Speed, r.Against)
}

func (u unit) show(s side) string {
	switch {
	case s.Seconds == 0:
		return "-"
	case u == flops:
		return fmt.Sprintf("%.1f TFLOP/s", s.rate()/1e12)
	case u == traffic:
		return fmt.Sprintf("%.0f GB/s", s.rate()/1e9)
	case s.Seconds > 1e-3:
		return fmt.Sprintf("%.0f ms", s.Seconds*1e3)
	}
	return fmt.Sprintf("%.2f µs", s.Seconds*1e6)
}

func (r result) summary() string {
	if r.Failure != "" {
		return "FAILED: " + r.Failure
	}
	parts := []string{r.Unit.show(r.Sides[0])}
	for _, ratio := range r.Ratios {
		parts = append(parts, ratio.String())
	}
	return strings.Join(parts, ", ")
}

func (r *report) print(out io.Writer) {
	fmt.Fprintf(out, "%s; %s\n\n", r.Card, r.Software)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "row\tside\tspeed\terror\tgotile's ratio")
	logs := map[string][]float64{}
	var groups []string
	for _, row := range r.Rows {
		name := row.Name
		if row.Failure != "" {
			fmt.Fprintf(w, "%s\t\t\t\tFAILED: %.100s\n", name, strings.Join(strings.Fields(row.Failure), " "))
			continue
		}
		for _, s := range row.Sides {
			accuracy, remark := "-", s.Note
			if s.Accuracy != nil {
				accuracy = fmt.Sprintf("%.1e", s.Accuracy.Overall)
			}
			if i := slices.IndexFunc(row.Ratios, func(r ratio) bool { return r.Against == s.Name }); i >= 0 {
				remark = row.Ratios[i].String()
			} else if s.Failure != "" {
				remark = fmt.Sprintf("left out: %.200s", strings.Join(strings.Fields(s.Failure), " "))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", name, s.Name, row.Unit.show(s), accuracy, remark)
			name = ""
		}
		if row.Group != "" && len(row.Ratios) > 0 {
			group := row.Group + " over " + row.Ratios[0].Against
			if logs[group] == nil {
				groups = append(groups, group)
			}
			logs[group] = append(logs[group], math.Log(row.Ratios[0].Speed))
		}
	}
	w.Flush()
	for _, group := range groups {
		mean := 0.0
		for _, log := range logs[group] {
			mean += log / float64(len(logs[group]))
		}
		fmt.Fprintf(out, "\n%s: geometric mean %.3f of %d rows", group, math.Exp(mean), len(logs[group]))
	}
	fmt.Fprintln(out)
}

func (r *report) failed() (names []string) {
	for _, row := range r.Rows {
		if row.Failure != "" {
			names = append(names, row.Name)
		}
	}
	return names
}

func (r *report) write(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

func readReport(path string) (*report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r report
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &r, nil
}
