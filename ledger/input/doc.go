// Package input reads what people type and save: text, decimal numbers and YAML.
// It also suggests the name that a misspelled one was meant to be.
//
// It takes YAML as people write it, with keys in any letter case, and numbers with units and
// separators. What could mean two things is an error that gives the file, the line and the fix.
//
// Only flowbench's own packages are meant to use it, and any release may change it.
package input
