package audit

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// Difference describes every field in which got differs from want. If there is
// none it returns "", and has allocated nothing.
func Difference(got, want ledger.Totals) string {
	if got == want {
		return ""
	}
	return describe(new(got), new(want)) // copies, so that only this path uses the heap
}

// describe lists the fields in which two structs differ, such as
// "value 3, not 5; events.pull 1, not 2".
func describe[T any](got, want *T) string {
	return strings.Join(differingFields("", reflect.ValueOf(got).Elem(), reflect.ValueOf(want).Elem()), "; ")
}

func differingFields(prefix string, got, want reflect.Value) []string {
	var found []string
	for i := range got.NumField() {
		name := prefix + strings.ToLower(got.Type().Field(i).Name)
		gotField := got.Field(i)
		wantField := want.Field(i)
		switch {
		case !gotField.CanInterface(): // the ledger's own
		case gotField.Kind() == reflect.Struct:
			found = append(found, differingFields(name+".", gotField, wantField)...)
		case reflect.DeepEqual(gotField.Interface(), wantField.Interface()):
		case gotField.Kind() == reflect.String:
			found = append(found, fmt.Sprintf("%s %q, not %q", name, gotField, wantField))
		default:
			found = append(found, fmt.Sprintf("%s %v, not %v", name, gotField, wantField))
		}
	}
	return found
}
