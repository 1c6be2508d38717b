package generate

import "strings"

// tables makes arrays that are too long for registers: one of constants, and one that is updated at run-time indices.
func (g *generator) tables() string {
	t, fixed, tally := pick[typ](g, "int", "int32", "uint8"), g.name("fixed"), g.name("tally")
	numbers := make([]string, 12)
	for i := range numbers {
		numbers[i] = f("%d", g.IntN(200))
	}
	code := f("%s := [12]%s{%s}\nvar %s [40]%[2]s\n", fixed, t, strings.Join(numbers, ", "), tally)
	for range 1 + g.IntN(3) {
		code += f("%s[%s] += %s[%s]\n", tally, g.index("40"), fixed, g.index("12"))
	}
	return code + f("for i := range %s + 38 {\nh = h*31 + %s\n}\n", g.index("3"), digest(t, tally+"[i]"))
}
