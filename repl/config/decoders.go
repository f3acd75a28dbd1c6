package config

import (
	"strings"
	"time"

	"cortex/tasks"
	"cortex/tasks/tomlfile"
)

// A decoder validates a value and stores it in one field of a Config.
type decoder func(tomlfile.Value) error

// newDecoder returns a decoder that stores the result of parse in target, unless parse fails.
func newDecoder[T any](target *T, parse func(tomlfile.Value) (T, error)) decoder {
	return func(value tomlfile.Value) error {
		parsedValue, err := parse(value)
		if err == nil {
			*target = parsedValue
		}
		return err
	}
}

func newStringDecoder(target *string, allowedValues ...string) decoder {
	return newDecoder(target, func(value tomlfile.Value) (string, error) { return value.Text(allowedValues...) })
}

func newListDecoder(target *[]string, allowedValues ...string) decoder {
	return newDecoder(target, func(value tomlfile.Value) ([]string, error) { return value.List(allowedValues...) })
}

// newDurationDecoder accepts a number of units from minimum to maximum.
func newDurationDecoder(target *time.Duration, unit time.Duration, minimum, maximum float64) decoder {
	return newDecoder(target, func(value tomlfile.Value) (time.Duration, error) {
		unitCount, err := value.Number(minimum, maximum)
		return time.Duration(unitCount * float64(unit)), err
	})
}

func parseRowCount(value tomlfile.Value) (int, error) {
	rowCount, isInteger := value.Data.(int64)
	if !isInteger || rowCount < 0 || rowCount > tasks.MaxRunning {
		return 0, value.Errorf("must be an integer from 0 to %d, without quotes", tasks.MaxRunning)
	}
	return int(rowCount), nil
}

// parseOptionalString is Value.Text, except that it accepts the empty string.
func parseOptionalString(value tomlfile.Value) (string, error) {
	if value.Data == "" {
		return "", nil
	}
	return value.Text()
}

func parseStringMap(value tomlfile.Value) (map[string]string, error) {
	entries, err := value.Table()
	stringMap := map[string]string{}
	for _, entry := range entries {
		if stringMap[entry.Name()], err = entry.Text(); err != nil {
			break
		}
	}
	return stringMap, err
}

// parseControlKey normalizes a name such as "Ctrl+B" to "ctrl-b". It rejects Ctrl-C, Ctrl-D
// and Ctrl-Z, and the keys that have the same code as Backspace, Tab, Enter or Esc.
func parseControlKey(value tomlfile.Value) (string, error) {
	name, err := value.Text()
	if err != nil {
		return "", err
	}
	name = strings.Replace(strings.ToLower(name), "+", "-", 1)
	letter, hasPrefix := strings.CutPrefix(name, "ctrl-")
	if !hasPrefix || len(letter) != 1 || !strings.Contains(`abefgklnopqrstuvwxy\]^_`, letter) {
		return "", value.Errorf(`must be like "ctrl-b", with a letter other than c, d, h, i, j, m and z`)
	}
	return name, nil
}
