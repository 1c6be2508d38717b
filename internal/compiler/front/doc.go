// Package front turns a kernel's Go source into block-level IR. Every refusal of
// a user's program comes from here.
//
// It is a partial evaluator: it runs the kernel's Run method, and what cannot be
// known until the launch is left behind as IR. Calls, types, interfaces, closures,
// pointers to variables, structs and views all vanish on the way.
//
//	value, merge       what an expression evaluates to, and how two values meet
//	variable, pointer  where values are kept, and what refers to them
//	flow, loop         branches, jumps and loops, which make the SSA form
//	stmt, expr, call   Go itself, with a file for each larger construct
//	intrinsic          the functions that have no body, by name
//	error, blame       refusals, and what can be done about them
//
// Some choices depend on what comes later: a loop must be unrolled if a constant
// is wanted from it, and a large array must live in memory if it is indexed at run
// time. The evaluator starts with the cheap choice, notes the need when it meets
// it, and evaluates the loop or the kernel again.
package front
