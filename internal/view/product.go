package view

// Multiplies reports whether tiles of these shapes are the factors and the sums of a product, or of a batch of them.
func Multiplies(a, b, sums []int) bool {
	i, j, n := len(a)-2, len(b)-2, len(sums)-2
	return min(i, j) >= 0 && max(i, j) <= n && a[i] == sums[n] && a[i+1] == b[j] && b[j+1] == sums[n+1] &&
		stretches(a[:i], sums[n-i:n]) && stretches(b[:j], sums[n-j:n])
}

func stretches(from, to []int) bool {
	for axis, extent := range from {
		if extent != 1 && extent != to[axis] {
			return false
		}
	}
	return true
}
