package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type report struct {
	Card     string   `json:"card"`
	Software string   `json:"software"`
	Swept    bool     `json:"swept,omitempty"`
	Seed     *uint64  `json:"seed,omitempty"` // if the shapes were drawn
	Serial   bool     `json:"serial,omitempty"`
	Rows     []result `json:"rows"`
}

type result struct {
	Name    string  `json:"name"`
	Group   string  `json:"group,omitempty"`
	Origin  string  `json:"origin,omitempty"`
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

// line shows a shape of the sweep.
func (r result) line() string {
	text := fmt.Sprintf("%-42s %-26s ", r.Name, r.Origin)
	if r.Failure != "" {
		return text + "FAILED: " + oneLine(r.Failure)
	}
	text += fmt.Sprintf("%9.1f µs", r.Sides[0].Seconds*1e6)
	notes := []string{r.Sides[0].Note}
	for _, s := range r.Sides {
		if len(r.Ratios) > 0 && s.Name == r.Ratios[0].Against {
			text += fmt.Sprintf(" %9.1f µs  %s", s.Seconds*1e6, r.Ratios[0])
			notes = append(notes, s.Note)
		} else if s.Failure != "" {
			notes = append(notes, fmt.Sprintf("%s left out: %.120s", s.Name, oneLine(s.Failure)))
		}
	}
	for _, other := range r.Ratios[min(1, len(r.Ratios)):] {
		text += fmt.Sprintf(", %s", other)
	}
	if notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" }); len(notes) > 0 {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// conditions says what the figures are from.
func (r *report) conditions() string {
	text := r.Card + "; " + r.Software
	if r.Seed != nil {
		text += fmt.Sprint("; seed ", *r.Seed)
	}
	if r.Serial {
		text += "; no launches overlap"
	}
	return text
}

func (r *report) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s\n\n", r.conditions())
	if !r.Swept {
		r.printTable(out)
	}
	for _, group := range r.groups() {
		fmt.Fprintln(out, r.tally(group))
	}
}

func (r *report) printTable(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "row\tside\tspeed\terror\tgotile's ratio")
	for _, row := range r.Rows {
		name := row.Name
		if row.Failure != "" {
			fmt.Fprintf(w, "%s\t\t\t\tFAILED: %.100s\n", name, oneLine(row.Failure))
			continue
		}
		for _, s := range row.Sides {
			accuracy, remark := "-", s.Note
			if s.Accuracy != nil {
				accuracy = fmt.Sprintf("%.1e", s.Accuracy.Overall)
			}
			if i := slices.IndexFunc(row.Ratios, func(r ratio) bool { return r.Against == s.Name }); i >= 0 {
				remark = strings.TrimSuffix(row.Ratios[i].String()+"; "+s.Note, "; ")
			} else if s.Failure != "" {
				remark = fmt.Sprintf("left out: %.200s", oneLine(s.Failure))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", name, s.Name, row.Unit.show(s), accuracy, remark)
			name = ""
		}
	}
	w.Flush()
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
