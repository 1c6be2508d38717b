package peer

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// mostErrorText is how much of an error the other ranks are told, as messages must be short.
const mostErrorText = 1000

// share gives every rank each rank's value, or else an error if any rank has one.
func share[T any](g *Group, value T, own error) ([]T, error) {
	type report struct {
		Value T
		Error string
	}
	r := report{Value: value}
	if own != nil {
		r.Error = fmt.Sprintf("%.*s", mostErrorText, own)
	}
	encoded, _ := json.Marshal(r) // of strings and numbers
	parts, err := g.member.Exchange(encoded)
	if err := cmp.Or(own, err); err != nil {
		return nil, err
	}
	values := make([]T, len(parts))
	for rank, part := range parts {
		var r report
		if err := json.Unmarshal(part, &r); err != nil {
			return nil, g.abandon(fmt.Errorf("rank %d is out of step: %w", rank, err))
		} else if r.Error != "" {
			return nil, fmt.Errorf("on rank %d: %s", rank, r.Error)
		}
		values[rank] = r.Value
	}
	return values, nil
}

// confirm returns when all ranks have come this far, with an error if any has one.
func (g *Group) confirm(own error) error {
	_, err := share(g, true, own)
	return err
}
