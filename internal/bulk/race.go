//go:build race

package bulk

// RaceDetector is set in a build that has it.
const RaceDetector = true
