// Package release tests the ways in which Holdfast reaches its users: make dist and go install.
//
// Both build with the flags of make build, and are quick once that has run.
package release
