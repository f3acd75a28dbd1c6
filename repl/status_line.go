package repl

import (
	"os"
	"time"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks/session"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// A statusLine is the last row of the prompt's frame.
type statusLine struct {
	widgets         *widgets.Set
	refreshInterval time.Duration
	session         *session.Session
	screen          *screen.Screen
	ticker          *ticker

	nextRefresh time.Time
}

// render returns the row: confirmation until its deadline, and otherwise the widgets,
// which a dumb terminal omits.
func (s *statusLine) render(
	mode, viState string, counts map[widgets.Condition]int, lastResult lineResult, confirmation exitConfirmation,
) []styled.Line {
	if remainingTime := time.Until(confirmation.deadline); remainingTime > 0 {
		s.ticker.scheduleTickWithin(remainingTime)
		return []styled.Line{styled.Attention.FormatLine(commands.FormatExitConfirmation(confirmation.key))}
	}
	if s.screen.Dumb {
		return nil
	}
	view := s.session.Shell.View()
	return []styled.Line{s.widgets.Render(widgets.State{
		Mode: mode, ViState: viState, LastStatus: lastResult.status, LastDuration: lastResult.duration,
		TaskCount: s.session.Table.ActiveCount(), WaitingCount: counts[widgets.Waiting], FailedCount: counts[widgets.Failed],
		Cost: s.session.Agent.Cost(), Venv: view.VirtualEnv, Dir: view.Dir, Home: os.Getenv("HOME"),
	}, s.screen.Cols-1)}
}

// pollWidgets refreshes the widgets once per refreshInterval, and reports whether it did.
func (s *statusLine) pollWidgets() bool {
	isDue := s.ticker.advanceDeadline(&s.nextRefresh, s.refreshInterval)
	if isDue {
		s.widgets.SampleMetrics()
		s.widgets.RefreshSources()
	}
	return isDue
}
