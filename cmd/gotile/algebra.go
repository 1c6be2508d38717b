package main

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile/layout"
)

// operations are the functions that an expression may call.
var operations = map[string]any{
	"Coalesce": layout.Coalesce, "RightInverse": layout.RightInverse, "LeftInverse": layout.LeftInverse,
	"Complement": layout.Complement, "Compose": layout.Compose,
	"LogicalDivide": layout.LogicalDivide, "ZippedDivide": layout.ZippedDivide, "TiledDivide": layout.TiledDivide,
	"LogicalProduct": layout.LogicalProduct, "BlockedProduct": layout.BlockedProduct, "RakedProduct": layout.RakedProduct,
}

var callSyntax = regexp.MustCompile(`(?s)^\s*(?:layout\.)?([A-Za-z]\w*)\s*\((.*)\)\s*$`)

const maxExpression = 4096

// evaluate returns the layout that is written out, or that a call gives.
func evaluate(expr string) (l layout.Layout, err error) {
	if len(expr) > maxExpression {
		return l, fmt.Errorf("the expression is longer than %d bytes", maxExpression)
	}
	name, args := splitCall(expr)
	if name == "" {
		return layout.Parse(strings.TrimSpace(expr))
	} else if operations[name] == nil {
		return l, fmt.Errorf("no function %s gives a layout: there are %s", name, strings.Join(slices.Sorted(maps.Keys(operations)), ", "))
	}
	takes := reflect.TypeOf(operations[name])
	if len(args) != takes.NumIn() {
		return l, fmt.Errorf("%s takes %d arguments, not %d", name, takes.NumIn(), len(args))
	}
	var values []reflect.Value
	for i, arg := range args {
		var value any
		switch takes.In(i).Kind() {
		case reflect.Int:
			if value, err = strconv.Atoi(strings.TrimSpace(arg)); err != nil {
				err = fmt.Errorf("%s takes a size, not %q", name, strings.TrimSpace(arg))
			}
		case reflect.Interface:
			value, err = evaluateTiler(arg)
		default:
			value, err = evaluate(arg)
		}
		if err != nil {
			return l, err
		}
		values = append(values, reflect.ValueOf(value))
	}
	results := reflect.ValueOf(operations[name]).Call(values)
	err, _ = results[len(results)-1].Interface().(error)
	return results[0].Interface().(layout.Layout), err
}

func evaluateTiler(expr string) (_ layout.Tiler, err error) {
	name, args := splitCall(expr)
	if name != "ByMode" {
		return evaluate(expr)
	}
	modes := make([]layout.Layout, len(args))
	for i, arg := range args {
		if modes[i], err = evaluate(arg); err != nil {
			return nil, err
		}
	}
	return layout.ByMode(modes...), nil
}

// splitCall returns no name for what is no call.
func splitCall(expr string) (name string, args []string) {
	parts := callSyntax.FindStringSubmatch(expr)
	if parts == nil {
		return "", nil
	}
	depth, start := 0, 0
	for i, c := range parts[2] {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			args, start = append(args, parts[2][start:i]), i+1
		}
	}
	return parts[1], append(args, parts[2][start:])
}
