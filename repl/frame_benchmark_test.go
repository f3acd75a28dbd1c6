package repl

import (
	"fmt"
	"io"
	"testing"

	"golang.org/x/sys/unix"

	"cortex/repl/commands"
	"cortex/repl/config"
	"cortex/repl/keys"
	"cortex/repl/remote"
	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/pty"
	"cortex/tasks/session"
	"cortex/tasks/shell"
)

// A fixedPS1Shell is a promptShell whose expanded PS1 never changes. If that is empty, PS1 is unset.
type fixedPS1Shell struct {
	promptShell
	ps1 string
}

func (s fixedPS1Shell) View() shell.View { return shell.View{Prompt: s.ps1, HasPrompt: s.ps1 != ""} }

// BenchmarkKeyFrame measures what the loop does for one typed character: the edit, and the next frame.
func BenchmarkKeyFrame(b *testing.B) {
	const debianPS1 = "\x01\x1b]0;ada@host: ~/shop\a\x02\x01\x1b[01;32m\x02ada@host\x01\x1b[00m\x02:\x01\x1b[01;34m\x02~/shop\x01\x1b[00m\x02$ "
	b.Run("default", func(b *testing.B) { measureKeyFrame(b, "", 0) })
	b.Run("PS1 and rows", func(b *testing.B) { measureKeyFrame(b, debianPS1, 5) })
}

func measureKeyFrame(b *testing.B, ps1 string, taskCount int) {
	const lineLength = 60
	b.Setenv("HOME", b.TempDir())
	settings := config.Default()
	settings.Bash = "/no/bash"
	settings.Journal = false
	options := tasks.Options{DisableWatchdog: true, Terminals: pty.NewTemplate(unix.Termios{}, unix.Winsize{})}
	executor := commands.NewExecutor(settings, session.Options{Tasks: options})
	for index := range taskCount {
		spec := tasks.Spec{Mode: tasks.Graph, Text: fmt.Sprint("server ", index), Background: true}
		job, _ := fakeMode{}.Prepare(spec) // fakeMode.Prepare returns no error
		b.Cleanup(executor.Session.Table.Start(spec, job).Kill)
	}
	l := newLoop(loopSpec{executor: executor, server: &remote.Server{}})
	l.prompt.shell = fixedPS1Shell{l.prompt.shell, ps1}
	l.connection.terminal = &fakeTerminal{}
	l.screen.Attach(screen.Terminal{Out: io.Discard})
	key := keys.DecodeKeys([]byte("x"))[0]
	b.ReportAllocs()
	for keyCount := 1; b.Loop(); keyCount++ {
		l.applyAction(l.prompt.handleKey(key))
		l.drawPrompt()
		if keyCount%lineLength == 0 {
			l.prompt.editor.Reset()
		}
	}
}
