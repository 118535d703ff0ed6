// Package snapshot stores a measurement as a folder, and reads it back.
// docs/snapshots.md describes the format, which every release must go on reading.
// The files in cli/testdata/format1 test that, and must never be edited.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/workload"
)

// newestFormat is the newest version of the format. Adding a key does not change it.
const newestFormat = 1

// The files of a snapshot.
const (
	ManifestFile  = "manifest.json"
	BenchFile     = "bench.txt" // also a heading in the tables, which are verified byte for byte
	BenchstatFile = "benchstat.txt"
	RunsFile      = "runs.json"
)

// Files lists them.
var Files = []string{ManifestFile, BenchFile, BenchstatFile, RunsFile}

// A Snapshot is a whole measurement.
type Snapshot struct {
	Manifest  Manifest
	Runs      Runs
	Bench     []byte
	Samples   *samples.Set // Bench, parsed
	Benchstat []byte       // nil where benchstat could not be run
}

// A Manifest says how and where the samples were taken. It names no host, user
// or absolute path.
type Manifest struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	Source
	GoVersion  string   `json:"go_version"`
	OS         string   `json:"os"`
	Arch       string   `json:"arch"`
	Kernel     string   `json:"kernel"`
	CPU        string   `json:"cpu"`
	GOMAXPROCS int      `json:"gomaxprocs"`
	Command    []string `json:"command"`
	Rounds     int      `json:"rounds"`
	Seed       uint32   `json:"seed"`
	// Workloads maps each benchmark to the hash of its work.
	Workloads map[string]string `json:"workloads"`
	Skipped   []Skipped         `json:"skipped"`
	Lateness  Lateness          `json:"responder_lateness"`
	Warnings  []string          `json:"warnings,omitempty"`
	Layout    Layout            `json:"benchstat_layout,omitempty"`
	// Files maps the other files to their SHA-256 sums.
	Files map[string]string `json:"files"`
}

// A Source is the version of the code that was measured.
type Source struct {
	Commit string `json:"commit"`
	// CommitUnknown says why Commit is empty.
	CommitUnknown string `json:"commit_unknown,omitempty"`
	Dirty         bool   `json:"dirty"`
}

// Skipped is a benchmark that did not run.
type Skipped struct {
	Benchmark string `json:"benchmark"`
	Runner    string `json:"runner,omitempty"`
	Reason    string `json:"reason"`
}

// Lateness sums up the samples' own medians of the responder's lateness.
type Lateness struct {
	Median time.Duration `json:"median_ns"`
	Worst  time.Duration `json:"worst_ns"`
}

// Runs holds the work, and one run of each benchmark.
type Runs struct {
	Workloads map[string]workload.Spec `json:"workloads"` // by hash
	Runs      []workload.Run           `json:"runs"`
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
