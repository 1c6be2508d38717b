package bulk

import "unsafe"

// Copy sets each element of to to that of from. The two share no memory.
func Copy(shape []int, to, from *Operand) {
	size := to.Size
	eachMatrix(shape, to, from, from, func(to, from, _ matrix, rows, columns int) { copyMatrix(size, to, from, rows, columns) })
}

func copyMatrix(size int, to, from matrix, rows, columns int) {
	if to.across != size && to.down == size {
		to, from, rows, columns = to.transposed(), from.transposed(), columns, rows
	}
	switch {
	case to.across == size && from.across == size && columns > 2:
		for i := range rows {
			copy(unsafe.Slice(at[byte](to, i, 0), columns*size), unsafe.Slice(at[byte](from, i, 0), columns*size))
		}
	case to.across == size && from.across == 0 && columns > 32:
		copyElements(size, to, from, rows, 16)
		for i := range rows {
			row := unsafe.Slice(at[byte](to, i, 0), columns*size)
			for done := 16 * size; done < len(row); {
				done += copy(row[done:], row[:done])
			}
		}
	// Under the race detector only copies touch arrays, and it would not see those of assembly.
	case size == 4 && to.across == 4 && from.down == 4 && min(rows, columns) >= lanes && host.transpose != nil && !RaceDetector:
		height, width := rows&^(lanes-1), columns&^(lanes-1)
		host.transpose(to, from, height, width)
		if width < columns {
			copyElements(size, to.from(0, width), from.from(0, width), height, columns-width)
		}
		if height < rows {
			copyElements(size, to.from(height, 0), from.from(height, 0), rows-height, columns)
		}
	default:
		copyElements(size, to, from, rows, columns)
	}
}

func copyElements(size int, to, from matrix, rows, columns int) {
	switch size {
	case 1:
		copyAs[[1]byte](to, from, rows, columns)
	case 2:
		copyAs[[2]byte](to, from, rows, columns)
	case 4:
		copyAs[[4]byte](to, from, rows, columns)
	case 8:
		copyAs[[8]byte](to, from, rows, columns)
	case 16:
		copyAs[[16]byte](to, from, rows, columns)
	default:
		for i := range rows {
			for j := range columns {
				copy(unsafe.Slice(at[byte](to, i, j), size), unsafe.Slice(at[byte](from, i, j), size))
			}
		}
	}
}

func copyAs[T any](to, from matrix, rows, columns int) {
	for i := range rows {
		to, from := to.from(i, 0), from.from(i, 0)
		for j := range columns {
			*at[T](to, 0, j) = *at[T](from, 0, j)
		}
	}
}

// PrefetchAfter starts to fetch the memory that follows a short run, and is as long. Neighbouring blocks and the trips of a loop often
// take one such run after another, and a processor does not follow a stream that stops and starts, or crosses to another page.
func PrefetchAfter(run unsafe.Pointer, bytes int) {
	if host.prefetch != nil && 256 <= bytes && bytes <= 16<<10 {
		host.prefetch(uintptr(run)+uintptr(bytes), bytes/64)
	}
}
