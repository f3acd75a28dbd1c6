package repl

import (
	"io"
	"strings"
	"time"

	"cortex/repl/commands"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/shell"
)

// A backgroundHint displays the background key below a long-running foreground task.
type backgroundHint struct {
	backgroundKey string
	shell         *shell.Shell
	screen        *screen.Screen
	async         asyncQueue

	inTmux     bool
	tmuxPrefix string    // such as "C-b"
	queriedAt  time.Time // when tmux was last asked for tmuxPrefix
}

// show displays the hint once currentTask has run for hintDelay, unless it reads raw input.
// tmux is queried once per task, at half of that delay.
func (h *backgroundHint) show(currentTask *foregroundTask) {
	elapsed := time.Since(currentTask.attachedAt)
	if elapsed < hintDelay/2 || currentTask.viewer == nil || currentTask.receivesAllKeys() {
		return
	}
	if h.inTmux && h.queriedAt.Before(currentTask.attachedAt) {
		h.queriedAt = time.Now()
		view := h.shell.View()
		assignAsync(h.async, &h.tmuxPrefix, func() string { return queryTmuxPrefix(view.ExecContext().Env) })
	}
	if elapsed < hintDelay || currentTask.run.Keyboard.Terminal().HasRawReader() {
		h.screen.ShowHint("")
		return
	}
	label := commands.FormatKeyLabel(h.backgroundKey)
	if h.inTmux && strings.EqualFold(h.tmuxPrefix, "C-"+strings.TrimPrefix(label, "Ctrl-")) {
		label += " " + label // tmux consumes the first press
	}
	h.screen.ShowHint("[" + label + "] Background")
}

// queryTmuxPrefix returns the prefix key of the tmux server named in env, or "" if the query fails.
func queryTmuxPrefix(env []string) string {
	var prefix commands.FirstLineWriter
	tmux, err := tasks.StartSubprocess(tasks.Command{
		Args:        []string{"tmux", "display-message", "-p", "#{prefix}"},
		ExecContext: tasks.ExecContext{Env: env},
		Stdout:      &prefix,
		Stderr:      io.Discard,
	})
	if err == nil {
		tmux.Wait(io.Discard)
	}
	return prefix.String()
}
