package overlap

import "fmt"

// Check returns an error if an element of a written array shares memory with any other element of these arrays.
//
// It gives up after about a second, with an error too, where two may only interleave.
// That takes unrelated strides on many axes, or thousands of arrays tangled in one another.
func Check(arguments ...Argument) error {
	if c, found := find(arguments); found {
		return c.describe(arguments)
	}
	for i := range arguments {
		if arguments[i].holder == nil {
			continue
		}
		if err := checkHeld(arguments, i); err != nil {
			return err
		}
	}
	return nil
}

func (c conflict) describe(arguments []Argument) error {
	out, other := arguments[c.written].label(), arguments[c.other].label()
	if c.written == c.other {
		if axis := arguments[c.written].broadcast; axis > 0 {
			return fmt.Errorf("%s has a stride of 0 along axis %d, as if broadcast: give each element its own memory", out, axis-1)
		}
		other = "itself"
	}
	if c.unproved {
		return fmt.Errorf("%s may overlap %s, in strides too tangled to tell: give %[1]s an array of its own", out, other)
	}
	return fmt.Errorf("%s overlaps %s: give %[1]s an array of its own", out, other)
}

func (a Argument) label() string {
	label := a.name
	if a.position > 0 {
		label = fmt.Sprintf("%s[%d]", a.name, a.position-1)
	}
	if a.holder != nil {
		return "an array in " + label
	}
	return label
}
