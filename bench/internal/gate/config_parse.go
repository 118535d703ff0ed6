package gate

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A reader takes one value of the file.
type reader func(value *yaml.Node) error

// A lineError is a fault that knows its line.
type lineError struct {
	line int
	error
}

func parse(path string, data []byte) (File, error) {
	f := File{Path: path}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return f, nil
		}
		if err != nil {
			return File{}, fmt.Errorf("%s: %w", path, err)
		}
		if fault, failed := errors.AsType[lineError](read(document.Content[0], f.readKeys)); failed {
			return File{}, fmt.Errorf("%s:%d: %w", path, fault.line, fault.error)
		}
	}
}

func (f *File) readKeys(node *yaml.Node) error {
	return mapping(map[string]reader{
		"threshold":        text(f.setThreshold),
		"thresholds":       list(f.addRule),
		"ceilings":         list(f.addCeiling),
		"exclude":          list(text(f.addExclusion)),
		"exclude_packages": list(text(f.addExcludedPackage)),
		"flags":            f.setFlags,
		"setup":            list(text(f.addSetup)),
	})(node)
}

func (f *File) setThreshold(value string) error {
	threshold, err := ParseThreshold("threshold", value)
	f.Threshold = &threshold
	return err
}

func (f *File) addRule(node *yaml.Node) error {
	var rule verdict.Rule
	hasThreshold := false
	err := mapping(map[string]reader{
		"bench": patternInto(&rule.Benchmark),
		"unit":  textInto(&rule.Unit),
		"threshold": text(func(value string) (err error) {
			hasThreshold = true
			rule.Off = value == "off"
			if !rule.Off {
				rule.Threshold, err = ParseThreshold("threshold", value)
			}
			return err
		}),
	})(node)
	if err == nil && !hasThreshold {
		return errors.New("this rule has no threshold; add one such as threshold: 10%, or threshold: off")
	}
	f.Rules = append(f.Rules, rule)
	return err
}

func (f *File) addCeiling(node *yaml.Node) error {
	var ceiling verdict.Ceiling
	var most string
	err := mapping(map[string]reader{"bench": patternInto(&ceiling.Benchmark), "unit": textInto(&ceiling.Unit), "max": textInto(&most)})(node)
	if err != nil {
		return err
	}
	if ceiling.Unit == "" || most == "" {
		return errors.New("a ceiling needs a unit and a max, as in {unit: nanousd/op, max: $0.35}")
	}
	ceiling.Max, err = parseFigure(most, ceiling.Unit)
	f.Ceilings = append(f.Ceilings, ceiling)
	return err
}

func (f *File) addExclusion(value string) error {
	pattern, err := samples.ParsePattern(value)
	f.Exclude = append(f.Exclude, pattern)
	return err
}

func (f *File) addExcludedPackage(value string) error {
	if !build.IsLocalImport(value) {
		return fmt.Errorf("%q is not a folder; write one such as ./examples/..., from this file's folder", value)
	}
	f.ExcludePackages = append(f.ExcludePackages, filepath.Clean(value))
	return nil
}

// setFlags takes one line, or a list of lines. Both are split as a shell would.
func (f *File) setFlags(node *yaml.Node) error {
	err := list(text(func(line string) error {
		parser := shellwords.NewParser()
		words, err := parser.Parse(line)
		if err != nil || parser.Position >= 0 { // it stopped at one of a shell's operators
			return fmt.Errorf("%q cannot be split into flags; put quotes around a value with any of ' \" ( ) | & ; < >", line)
		}
		f.Flags = append(f.Flags, words...)
		return nil
	}))(node)
	if err != nil {
		return err
	}
	_, err = gotool.ParseFlags(f.Flags)
	return err
}

func (f *File) addSetup(command string) error {
	f.Setup = strings.TrimPrefix(f.Setup+"\n"+command, "\n")
	return nil
}

// read follows an alias, passes over an empty value, and gives a fault its line.
func read(node *yaml.Node, value reader) error {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		return nil
	}
	err := value(node)
	if _, located := errors.AsType[lineError](err); err != nil && !located {
		return lineError{line, err}
	}
	return err
}

func mapping(keys map[string]reader) reader {
	known := strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
	return func(node *yaml.Node) error {
		if node.Kind != yaml.MappingNode {
			return fmt.Errorf("here there must be keys with values; the keys are %s", known)
		}
		seen := map[string]bool{}
		for entry := range slices.Chunk(node.Content, 2) {
			key := entry[0]
			switch {
			case keys[key.Value] == nil:
				return lineError{key.Line, fmt.Errorf("there is no key %q; the keys are %s", key.Value, known)}
			case seen[key.Value]:
				return lineError{key.Line, fmt.Errorf("%s is given twice; keep one", key.Value)}
			}
			seen[key.Value] = true
			if err := read(entry[1], keys[key.Value]); err != nil {
				return err
			}
		}
		return nil
	}
}

// list also takes one item without a list around it.
func list(item reader) reader {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode {
			return item(node)
		}
		for _, element := range node.Content {
			if err := read(element, item); err != nil {
				return err
			}
		}
		return nil
	}
}

func text(set func(string) error) reader {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode || strings.TrimSpace(node.Value) == "" {
			return errors.New("here there must be some text; quote it if it has brackets or a colon")
		}
		return set(node.Value)
	}
}

func textInto(field *string) reader {
	return text(func(value string) error {
		*field = value
		return nil
	})
}

func patternInto(field *samples.Pattern) reader {
	return text(func(value string) (err error) {
		*field, err = samples.ParsePattern(value)
		return err
	})
}
