package view

import "errors"

// Fetcher is the Owner of a Buffer that a device made.
type Fetcher interface {
	Fetch(v *View, elemSize int) ([]byte, error)
}

// Fetch copies v's elements to the host, in row-major order, after the queued work that uses them.
func (v *View) Fetch(elemSize int) ([]byte, error) {
	if v.Buffer != nil {
		if owner, ok := v.Buffer.Owner.(Fetcher); ok {
			return owner.Fetch(v, elemSize)
		}
	}
	return nil, errors.New("gotile: the array is a zero value: make one with gotile.New or gotile.FromSlice")
}
