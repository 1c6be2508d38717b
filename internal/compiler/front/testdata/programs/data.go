package programs

import "github.com/gotile/gotile/tile"

func data() []Program {
	return []Program{
		{"operators", func(_ *Kernel, a, b int) int {
			x, y := int8(a*37), uint16(b*9001)
			x <<= b
			y &^= uint16(x) >> 2.0
			var f float32 = 0.5
			f++
			return mix(int(x>>(a*20)), int(^y), int(-x/3), 1<<a, int(f*float32(a)), int(max(x, -5, int8(b))), bit(x >= int8(y)), int("gotile!?"[a]), bit("a" < min("b", "c")))
		}},
		{"constant shift counts", func(_ *Kernel, a, b int) int {
			b >>= 1 << 63
			return mix(a<<(1<<63), -a>>(1<<63), a<<(2+0i), b)
		}},
		{"strings and slices", func(_ *Kernel, a, b int) int {
			word, letter, invalid := "héllo", 'é', int64(1<<32+'a')
			var buffer [8]byte
			n := copy(buffer[:], word)
			bytes := []byte(word)
			bytes[a%6]++
			return mix(n, int(buffer[b]), int(bytes[b%6]), int([]rune(word)[a%5]), int(word[a%6]),
				len(string(letter)), len(string(invalid)), bit(string(buffer[:n]) == string([]rune(word))))
		}},
		{"comparisons", func(_ *Kernel, a, b int) int {
			type point struct {
				x, _ int
				f    [2]float32
				h    tile.F16
			}
			zero := float32(a % 2)
			p := point{a, a, [2]float32{zero / zero}, tile.Convert[tile.F16](-zero)}
			q := point{b, b + 1, [2]float32{1}, tile.Convert[tile.F16](-1)}
			var i, j any = a, int8(b)
			return mix(bit(p == q), bit(p.f != p.f), bit(p.h == tile.F16{}), bit(i == b), bit(i == j), bit(i != nil))
		}},
		{"small arrays", func(_ *Kernel, a, b int) int {
			var m [3][3]int
			for i := range a {
				m[i%3][(i+b)%3] += i + 1
			}
			row := m[b%3]
			row[0]++
			m[a%3] = row
			return mix(mix(m[0][:]...), mix(m[1][:]...), mix(m[2][:]...))
		}},
		{"large arrays", func(_ *Kernel, a, b int) (s int) {
			for range b%3 + 1 {
				var v struct {
					flag bool
					m    [10][7]int16
				}
				for i := range a * 9 {
					v.m[i%10][(i*b)%7] += int16(i)
				}
				w := v
				v.m[a] = v.m[b]
				v.flag = w == v
				for _, row := range v.m[:a] {
					s = s*3 + int(row[b%7]) + bit(v.flag)
				}
			}
			return s
		}},
		{"large arrays in structs", func(_ *Kernel, a, b int) int {
			type pair struct {
				n    int
				x, y [40]int8
			}
			var v struct {
				p     *int
				inner pair
			}
			v.p = &v.inner.n
			for i := range a {
				v.inner.x[i*b%40]++
				v.inner.y[i+b] = v.inner.x[i] + int8(*v.p)
				if i == b {
					v.inner = pair{n: i, x: v.inner.y}
				}
			}
			w := v
			return mix(*w.p, int(w.inner.x[7]), int(w.inner.y[a]), int(v.inner.x[b]), bit(w.inner == pair{}))
		}},
		{"tables", func(_ *Kernel, a, b int) int {
			type entry struct {
				on    bool
				scale float32
				code  [2]int8
				half  tile.F16
			}
			var table [11]entry
			for i := range table {
				table[i] = entry{i%3 == 0, float32(i) / 4, [2]int8{int8(-i), int8(i * i)}, tile.Convert[tile.F16](-i)}
			}
			e := table[a+b%4]
			return mix(bit(e.on), int(8*e.scale), int(table[b].code[a%2]), int(e.half.Float32()), int("lookup tables"[a+b%6]))
		}},
		{"large fields", func(k *Kernel, a, b int) int {
			wide := k.Wide
			if a > b {
				wide = k.Other
			}
			return mix(int(wide[a*5]), int(k.Table[a*b%40]), int(k.Other[39]), bit(wide == k.Wide), k.Launch.After)
		}},
		{"changed fields", func(k *Kernel, a, b int) int {
			wide := k.Wide
			for i := range a {
				wide[i*b%40]++
			}
			k.Table[b] = 200
			return mix(int(wide[b]), int(wide[0]), int(k.Table[a]))
		}},
		{"views that are set on some paths", func(k *Kernel, a, b int) (s int) {
			var views [3]tile.Array[Record]
			var last tile.Array[Record]
			for i := range a {
				if i > 0 {
					s += last.Dim(0)
				}
				last = k.Memory.Broadcast(i + b)
				views[i%3] = k.Memory.Slice(0, 0, i%2)
			}
			return mix(s, last.Rank(), views[b%3].Len(), views[2].Rank(),
				bit(last == tile.Array[Record]{}), bit(k.Missing == tile.Array[int]{}), bit(tile.Array[int]{} == k.Out))
		}},
		{"register blocks", func(_ *Kernel, a, b int) (s int) {
			var acc [6][6]int
			for step := range a {
				for i := range 6 {
					for j := range 6 {
						acc[i][j] += step*i + j*b
					}
				}
			}
			for i := range 36 {
				s = s*3 + acc[i/6][i%6]
			}
			return s
		}},
	}
}
