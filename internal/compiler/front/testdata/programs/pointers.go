package programs

type node struct {
	value int
	next  *node
}

func larger(p, q *int) *int {
	if *p > *q {
		return p
	}
	return q
}

func fresh(x int) *node {
	n := node{value: x}
	if x%2 == 0 {
		n.value *= 3
		return &n
	}
	return &node{x + 1, &n}
}

func pointers() []Program {
	return []Program{
		{"chosen pointers", func(_ *Kernel, a, b int) int {
			v := struct {
				x int
				y [3]int
			}{a, [3]int{1, 2, b}}
			p := larger(&v.x, &v.y[b%3])
			*p += 10
			var q *int
			if a > 3 {
				q = larger(p, &b)
			}
			if q != nil {
				*q *= 2
			}
			return mix(v.x, mix(v.y[:]...), b, bit(p == q), bit(p == &v.y[2]))
		}},
		{"double buffers", func(_ *Kernel, a, b int) int {
			var one, two [4]int
			from, to := &one, &two
			from[b%4] = 1
			for range a {
				for i := range to {
					to[i] = from[i] + from[(i+1)%4]
				}
				from, to = to, from
			}
			return mix(mix(from[:]...), mix(one[:]...))
		}},
		{"variables that escape", func(_ *Kernel, a, b int) (s int) {
			kept := new(b)
			for i := range a {
				if square := i * i; square > b {
					kept = &square
					break
				}
			}
			*kept++
			for n := fresh(a); n != nil; n = n.next {
				s = s*10 + n.value
			}
			return mix(s, *kept)
		}},
		{"pointers into lists", func(k *Kernel, a, b int) int {
			best := &k.Records[0]
			for i := range k.Records[:a%5] {
				if r := &k.Records[i]; r.Values[b%3] > best.Values[b%3] {
					best = r
				}
			}
			local := Record{Key: -3}
			if b == 7 {
				best = &local
			}
			return mix(int(best.Key), bit(best == &k.Records[1]))
		}},
		{"pointers into arrays", func(k *Kernel, a, b int) int {
			var local Record
			p := k.Memory.Ptr(0)
			if a > 4 {
				p = &local
			}
			p.Values[b%3] = int32(a)
			values := p.Values[1:]
			values[a%2] += 7
			p.Key--
			r := k.Memory.At(0)
			return mix(int(r.Key), int(r.Values[1]), int(r.Values[2]), int(local.Values[1]), bit(r == *p))
		}},
		{"pointers to pointers", func(_ *Kernel, a, b int) int {
			nodes := [3]node{{value: 1}, {value: 20}, {value: 300}}
			all := []*node{{value: a}, &nodes[b%3], &nodes[0]}
			var head *node
			link := &head
			for i := range a % 4 {
				*link = all[(i+b)%3]
				link = &(*link).next
			}
			s := 0
			for n, left := head, 5; n != nil && left > 0; n, left = n.next, left-1 {
				n.value++
				s = s*7 + n.value
			}
			return mix(s, nodes[0].value, all[0].value)
		}},
		{"pointers that leave branches in loops", func(_ *Kernel, a, b int) (s int) {
			for i := range a {
				p := &s
				switch i % 3 {
				case 0:
					x := i + b
					p = &x
				case 1:
					p = &fresh(i + b).value
				}
				for range b {
					*p += i
				}
				s += *p
			}
			return s
		}},
		{"slices", func(k *Kernel, a, b int) (s int) {
			v := [8]int{1, 2, 3, 4, 5, 6, 7, 8}
			part := v[min(a, b):max(a, b)]
			for i := range part {
				part[i] *= 10
			}
			var rest []int
			if a > 2 {
				rest = k.Rows[b%3]
			} else if a > 0 {
				rest = v[2:4:5][:3]
			}
			for ; len(rest) > 0; rest = rest[1:] {
				s = s*7 + rest[0]
			}
			clear(v[:2])
			pair := [2]int(v[b%6:])
			return mix(s, len(part), cap(part), mix(pair[:]...), mix([]int{2: a, b}...))
		}},
	}
}
