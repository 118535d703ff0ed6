package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// notesVariable is the environment variable that names a process's [NoteFile].
const notesVariable = "FLOWBENCH_NOTES"

// A NoteFile is the path at which benchmark processes leave their notes for the
// command that started them. One process at a time may use it.
type NoteFile string

// Env returns the environment entry that tells a process about the file.
func (f NoteFile) Env() string { return notesVariable + "=" + string(f) }

// Send appends the note to this process's note file. Plain go test gives it
// none, and then Send does nothing.
func (n *Note) Send() error {
	path := os.Getenv(notesVariable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(n)
	return errors.Join(err, file.Close())
}

// Take returns the notes that were sent since the last call. Benchmarks that
// do not use bench.Run send none.
func (f NoteFile) Take() ([]Note, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var notes []Note
	decoder := json.NewDecoder(bytes.NewReader(data))
	for decoder.More() {
		var n Note
		if err := decoder.Decode(&n); err != nil {
			return nil, fmt.Errorf("reading a benchmark's notes: %w", err)
		}
		notes = append(notes, n)
	}
	return notes, os.Remove(string(f))
}
