package python

import (
	"fmt"
	"slices"
	"strings"
)

// A mismatch is a value that does not suit its field. Each instance of a generic
// kernel that is passed over makes one, so it is worded only on demand.
type mismatch struct {
	class   string // of the Python exception
	path    string // from the kernel to the field
	wanted  string // for a wrong type: what the field takes
	got     reader // and what it was given
	problem string // for any other mistake
	at      int    // how far the decoder came
}

// wrong refuses the next value for its type.
func (d *decoder) wrong(wanted string) *mismatch {
	return &mismatch{class: "TypeError", wanted: wanted, got: d.reader}
}

func invalid(format string, args ...any) *mismatch {
	return &mismatch{class: "ValueError", problem: fmt.Sprintf(format, args...)}
}

func (m *mismatch) within(step string) *mismatch {
	m.path = step + m.path
	return m
}

func (m *mismatch) Error() string {
	if m.wanted == "" {
		return m.path + " " + m.problem
	}
	return fmt.Sprintf("%s must be %s, not %s", m.path, m.wanted, m.got.describe())
}

// merge joins what the instances of a kernel would take in place of one value.
func merge(kernel string, all []*mismatch) *mismatch {
	var wanted []string
	for _, m := range all {
		if !slices.Contains(wanted, m.wanted) {
			wanted = append(wanted, m.wanted)
		}
	}
	all[0].wanted = strings.ReplaceAll(strings.Join(wanted, " or "), " or a tensor of ", " or ")
	return all[0].within(kernel)
}
