package codemap

import (
	"context"
	"io/fs"
	"path"
)

// A listing is the tree as it is now, by name only.
type listing struct {
	// languages has the regular files that count.
	languages map[string]string
	// special has the links, pipes and devices. They do not count, and are never opened.
	special map[string]fs.FileMode
	// unlisted has the folders that could not be listed.
	unlisted map[string]error
}

func list(ctx context.Context, tree fs.FS, scope Scope) (*listing, error) {
	l := &listing{languages: map[string]string{}, special: map[string]fs.FileMode{}, unlisted: map[string]error{}}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case name == ".":
			return err
		case err != nil:
			l.unlisted[name] = err
		case entry.IsDir():
			if scope.Skip(name) {
				return fs.SkipDir
			}
		case !entry.Type().IsRegular():
			l.special[name] = entry.Type()
		default:
			if language := scope.Language(name); language != "" {
				l.languages[name] = language
			}
		}
		return nil
	})
	return l, err
}

func (l *listing) has(file string) bool { return l.languages[file] != "" }

func (l *listing) isLink(name string) bool { return l.special[name]&fs.ModeSymlink != 0 }

// hides reports whether the file is in a folder that the walk could not or would not enter.
func (l *listing) hides(file string) bool {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if l.isLink(folder) || l.unlisted[folder] != nil {
			return true
		}
	}
	return false
}
