package ptx

import (
	"fmt"
	"strings"
)

// syntaxError says where a text stops being PTX that this package reads.
type syntaxError struct {
	line    int
	message string
}

func (e *syntaxError) Error() string { return fmt.Sprintf("PTX line %d: %s", e.line, e.message) }

// scanner cuts text into tokens: words, strings with their quotes, and single
// marks. A word takes in dots and "::", so a whole opcode is one token.
type scanner struct {
	rest  string
	token string // "" at the end
	line  int
}

func (s *scanner) fail(format string, args ...any) {
	panic(&syntaxError{s.line, fmt.Sprintf(format, args...)})
}

// next returns the current token and moves past it.
func (s *scanner) next() string {
	token := s.token
	s.skipSpace()
	n := s.tokenLength()
	s.token, s.rest = s.rest[:n], s.rest[n:]
	return token
}

func (s *scanner) skipSpace() {
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == '\n':
			s.line++
			s.rest = s.rest[1:]
		case c == ' ' || c == '\t' || c == '\r':
			s.rest = s.rest[1:]
		case strings.HasPrefix(s.rest, "//"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
			s.line++
		case strings.HasPrefix(s.rest, "/*"):
			comment, rest, closed := strings.Cut(s.rest[2:], "*/")
			if !closed {
				s.fail("comment is not closed")
			}
			s.line += strings.Count(comment, "\n")
			s.rest = rest
		default:
			return
		}
	}
}

func (s *scanner) tokenLength() int {
	text := s.rest
	if text == "" {
		return 0
	}
	if text[0] == '"' {
		end := strings.IndexAny(text[1:], "\"\n") + 1
		if end == 0 || text[end] != '"' {
			s.fail("string is not closed")
		}
		return end + 1
	}
	n := 0
	for n < len(text) {
		c := text[n]
		switch {
		case isLetter(c) || isDigit(c) || c == '.':
			n++
		case n > 0 && strings.HasPrefix(text[n:], "::"):
			n += 2
		case (c == '-' || c == '+') && awaitsExponent(text[:n]):
			n++
		default:
			return max(n, 1)
		}
	}
	return n
}

// awaitsExponent reports whether text is a decimal number up to its "e".
func awaitsExponent(text string) bool {
	rest := strings.TrimLeft(text, "0123456789.")
	return (rest == "e" || rest == "E") && isDigit(text[0])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isLetter reports whether a name can start with c.
func isLetter(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$' || c == '%'
}

func (s *scanner) atName() bool { return s.token != "" && isLetter(s.token[0]) }

func (s *scanner) atNumber() bool { return s.token != "" && isDigit(s.token[0]) }

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(fmt.Sprintf("%q", token))
	}
}

func (s *scanner) unexpected(want string) {
	if s.token == "" {
		s.fail("want %s, but the text ends", want)
	}
	s.fail("want %s, not %q", want, s.token)
}
