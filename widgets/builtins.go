package widgets

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"

	"cortex/tasks/outputlog"
	"cortex/widgets/styled"
)

// State is the session state that the built-in widgets display.
type State struct {
	Mode         string
	ViState      string // "insert" or "command", or empty in emacs mode
	TaskCount    int    // the number of active tasks
	WaitingCount int    // the number of tasks that are blocked on input
	FailedCount  int    // the number of failed tasks that the user has not viewed
	Cost         string
	LastStatus   int
	LastDuration time.Duration
	Venv         string // the path of the virtualenv, or empty
	Dir, Home    string

	excessWidth int // the number of cells to remove from the start of Dir
}

// A builtin has one of two functions: render runs for each frame, and sample for each SampleMetrics.
type builtin struct {
	render func(State) styled.Line
	sample Source
}

var builtins = map[string]builtin{
	"mode":  {render: renderMode},
	"tasks": {render: renderTaskCount},
	"load":  {sample: sampleLoad},
	"cost":  {render: func(state State) styled.Line { return styled.Success.FormatLine(state.Cost) }},
	"last":  {render: renderLastResult},
	"venv":  {render: renderVirtualenv},
	"cwd":   {render: renderDirectory},
	"mem":   {sample: sampleMemory},
}

// ListBuiltins returns the sorted names of the built-in widgets.
func ListBuiltins() []string { return slices.Sorted(maps.Keys(builtins)) }

func renderMode(state State) styled.Line {
	line := styled.Mode.FormatLine(state.Mode)
	if state.ViState != "" {
		line = append(line, styled.Span{Style: styled.Bold, Text: " [" + state.ViState + "]"})
	}
	return line
}

func renderTaskCount(state State) styled.Line {
	var style styled.Style
	if state.TaskCount == 0 {
		style = styled.Dim
	}
	line := style.FormatLine(FormatCount(state.TaskCount, "task"))
	if state.WaitingCount > 0 {
		line = append(line, styled.Span{Style: styled.Attention, Text: fmt.Sprintf("  %d waiting", state.WaitingCount)})
	}
	if state.FailedCount > 0 {
		line = append(line, styled.Span{Style: styled.Failure, Text: fmt.Sprintf("  %d failed", state.FailedCount)})
	}
	return line
}

func sampleLoad() (styled.Line, error) {
	average, err := load.Avg()
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("load %.2f", average.Load1)
	if percentages, err := cpu.Percent(0, false); err == nil && len(percentages) > 0 { // needs cgo on macOS
		text = fmt.Sprintf("cpu %.0f%% %s", percentages[0], text)
	}
	return styled.Dim.FormatLine(text), nil
}

func sampleMemory() (styled.Line, error) {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return nil, err
	}
	return styled.Dim.FormatLine("mem " + outputlog.FormatBytes(int64(memory.Used))), nil
}

// renderLastResult returns the exit status if it is nonzero, and the duration if it is at least 1 s.
func renderLastResult(state State) (line styled.Line) {
	separator := ""
	if state.LastStatus != 0 {
		line = styled.Failure.FormatLine(fmt.Sprint("exit ", state.LastStatus))
		separator = " "
	}
	if state.LastDuration >= time.Second {
		line = append(line, styled.Span{Style: styled.Warning, Text: separator + FormatDuration(state.LastDuration)})
	}
	return line
}

func renderVirtualenv(state State) styled.Line {
	if state.Venv == "" {
		return nil
	}
	return styled.Venv.FormatLine("(" + filepath.Base(state.Venv) + ")")
}

func renderDirectory(state State) styled.Line {
	directory := state.Dir
	if relativePath, ok := strings.CutPrefix(directory+"/", state.Home+"/"); ok && state.Home != "" {
		directory = strings.TrimSuffix("~/"+relativePath, "/")
	}
	if state.excessWidth > 0 {
		directory = ansi.TruncateLeft(directory, state.excessWidth+1, "…")
	}
	return styled.Directory.FormatLine(directory)
}

// FormatCount returns count and noun, pluralized unless count is 1: "1 task" or "3 tasks".
func FormatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// FormatDuration rounds duration to 0.1 s below a minute ("3.2s"), and otherwise to 1 s ("4m5s").
func FormatDuration(duration time.Duration) string {
	if duration < time.Minute {
		return fmt.Sprintf("%.1fs", duration.Seconds())
	}
	return duration.Round(time.Second).String()
}
