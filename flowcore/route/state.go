package route

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/flowbench/flowbench/flowcore/route/internal/learn"
)

// stateVersion is that of the saved form. A later release must still read this one.
const stateVersion = 1

type state struct {
	Version int                    `json:"version"`
	Classes map[string]learn.Saved `json:"classes"`
}

// Save writes what the router has learnt, as JSON. Tasks may be under way.
func (r *Router[In, Out]) Save(w io.Writer) error {
	saved := state{Version: stateVersion, Classes: map[string]learn.Saved{}}
	names := r.names()
	r.mu.Lock()
	for name, class := range r.classes {
		saved.Classes[name] = class.Save(names)
	}
	r.mu.Unlock()
	return json.NewEncoder(w).Encode(saved)
}

// Restore replaces what the router has learnt with what [Router.Save] wrote. Models are matched by
// name: a new one starts unknown, and one that is gone is dropped. After an error nothing has changed.
// The count for the floor starts again, so the tasks that follow meet it by themselves.
// Tasks that are under way finish with what they knew, and teach the router nothing.
func (r *Router[In, Out]) Restore(from io.Reader) error {
	const remedy = "restore a file that Save wrote, or start afresh"
	var saved state
	if err := json.NewDecoder(from).Decode(&saved); err != nil {
		return fmt.Errorf("route: the saved state cannot be read: %w; %s", err, remedy)
	}
	if saved.Version != stateVersion {
		return fmt.Errorf("route: the saved state has version %d, and this router reads version %d; %s", saved.Version, stateVersion, remedy)
	}
	if len(saved.Classes) > maxClasses {
		return fmt.Errorf("route: the saved state has %d classes, and the limit is %d; %s", len(saved.Classes), maxClasses, remedy)
	}
	classes := map[string]*learn.Class{}
	for name, class := range saved.Classes {
		restored, err := class.Restore(r.names(), r.config.Floor)
		if err != nil {
			return fmt.Errorf("route: the saved class %q is damaged: %w; %s", name, err, remedy)
		}
		classes[name] = restored
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.classes = classes
	return nil
}

func (r *Router[In, Out]) names() []string {
	var names []string
	for _, p := range r.profiles {
		names = append(names, p.Name)
	}
	return names
}
