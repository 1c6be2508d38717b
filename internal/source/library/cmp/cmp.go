// Package cmp stands in for the standard one.
package cmp

type Ordered interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64 | ~string
}

// Less puts NaN first.
func Less[T Ordered](x, y T) bool { return x < y || isNumber(y) && !isNumber(x) }

func Compare[T Ordered](x, y T) int {
	switch {
	case Less(x, y):
		return -1
	case Less(y, x):
		return 1
	}
	return 0
}

func Or[T comparable](vals ...T) T {
	var zero, first T
	for _, v := range vals {
		if first == zero && v != zero {
			first = v
		}
	}
	return first
}

func isNumber[T Ordered](x T) bool {
	same := x
	return x == same
}
