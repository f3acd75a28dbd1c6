package tomlfile

import (
	"slices"
	"strconv"
	"strings"
)

// Bool returns v as a boolean, or an error for any other type.
func (v Value) Bool() (bool, error) {
	value, isBool := v.Data.(bool)
	if !isBool {
		return false, v.Errorf("must be true or false, without quotes")
	}
	return value, nil
}

// Number returns v, which must be an integer or a float from minimum to maximum inclusive.
func (v Value) Number(minimum, maximum float64) (number float64, err error) {
	switch data := v.Data.(type) {
	case float64:
		number = data
	case int64:
		number = float64(data)
	default:
		return 0, v.Errorf("must be a number, without quotes or a unit, such as 2 or 1.5")
	}
	if number >= minimum && number <= maximum { // false for NaN
		return number, nil
	}
	return 0, v.Errorf("must be from %s to %s",
		strconv.FormatFloat(minimum, 'f', -1, 64), strconv.FormatFloat(maximum, 'f', -1, 64))
}

// Text returns v, which must be a non-blank string without NUL, and one of candidates if there are any.
func (v Value) Text(candidates ...string) (string, error) {
	text, isString := v.Data.(string)
	switch {
	case !isString:
		return "", v.Errorf(`must be a quoted string, such as "%s"`, slices.Concat(candidates, []string{"text"})[0])
	case strings.TrimSpace(text) == "":
		return "", v.Errorf("must not be empty")
	case strings.ContainsRune(text, 0):
		return "", v.Errorf("must not contain a NUL character")
	case len(candidates) > 0 && !slices.Contains(candidates, text):
		return "", v.Errorf("%q is not one of %s; did you mean %q?",
			text, strings.Join(candidates, ", "), FindNearestCandidate(text, candidates))
	}
	return text, nil
}

// List returns v, which must be an array of values that Text accepts with candidates.
func (v Value) List(candidates ...string) ([]string, error) {
	items, isArray := v.Data.([]any)
	if !isArray {
		example, _ := v.Data.(string)
		return nil, v.Errorf(`must be a list in brackets, such as ["%s"]`, example)
	}
	list := []string{}
	for _, item := range items {
		text, err := Value{v.Path, item, v.file}.Text(candidates...)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	return list, nil
}
