package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"cortex/repl/config"
	"cortex/tasks"
	"cortex/tasks/chanutil"
	"cortex/tasks/proc"
	"cortex/tasks/sanitize"
	"cortex/widgets"
	"cortex/widgets/styled"
)

// addConfiguredWidgets adds the widgets that e.Config lists to the status line.
func (e *Executor) addConfiguredWidgets() {
	for _, name := range e.Config.Widgets {
		if command, ok := e.Config.WidgetCommands[name]; ok {
			e.Widgets.AddWidget(name, command, nil, e.newCommandWidget(command))
		} else {
			_ = e.Widgets.AddBuiltin(name) // config.Load has validated the name
		}
	}
}

// manageWidgets implements /widget.
func manageWidgets(_ context.Context, invocation *Invocation) error {
	action, rest := cutFirstWord(invocation.Text)
	name, command := cutFirstWord(rest)
	switch {
	case invocation.Text == "":
		return invocation.printTable(invocation.Widgets.DescribeWidgets()...)
	case action == "remove" && name != "" && command == "":
		if !invocation.Widgets.RemoveWidget(name) {
			return fmt.Errorf("there is no widget %s; /widget lists them", name)
		}
	case action == "add" && name != "" && command == "":
		return invocation.Widgets.AddBuiltin(name)
	case action == "add" && name != "":
		invocation.Widgets.AddWidget(name, command, nil, invocation.newCommandWidget(command))
	default:
		return errors.New("use /widget, /widget add NAME [COMMAND] or /widget remove NAME")
	}
	return nil
}

// newCommandWidget returns a source that runs command in the shell's directory and
// environment, and yields the first line of its output.
func (e *Executor) newCommandWidget(command string) widgets.Source {
	return func() (styled.Line, error) {
		timeout := chanutil.CloseAfter(widgets.SourceTimeout)
		execContext := tasks.ExecContext{Env: os.Environ()}
		if e.Session.Shell != nil {
			execContext = e.Session.CaptureExecContext()(chanutil.CloseAfter(widgets.SourceTimeout / 2))
		}
		var stdout, stderr FirstLineWriter
		process, err := tasks.StartSubprocess(tasks.Command{
			Args:        []string{config.ExpandHome(e.Config.Bash), "-c", command},
			ExecContext: execContext, Stdout: &stdout, Stderr: &stderr,
		})
		if err != nil {
			return nil, err
		}
		release := e.Session.Table.Watchdog.Watch(proc.Selector{Leader: process.ID})
		defer release()
		select {
		case <-process.Exited:
		case <-timeout:
		}
		if syscall.Kill(-process.Pid, 0) == nil { // it timed out, or its process group has other members
			process.Terminate(context.Background(), 500*time.Millisecond)
		}
		if status := process.Wait(io.Discard); status != 0 {
			return nil, fmt.Errorf("exit %d: %s", status, cmp.Or(stderr.String(), "no message"))
		}
		return styled.NewPlainLine(stdout.String()), nil
	}
}

// FirstLineWriter retains the first 1,024 bytes written to it.
type FirstLineWriter []byte

// Write implements io.Writer, and returns no error.
func (w *FirstLineWriter) Write(chunk []byte) (int, error) {
	*w = append(*w, chunk[:min(len(chunk), 1024-len(*w))]...)
	return len(chunk), nil
}

// String returns the first line as plain text, without surrounding whitespace.
func (w *FirstLineWriter) String() string {
	return strings.TrimSpace(append(sanitize.RenderLines(*w), "")[0])
}

// toolbar adapts a widgets.Set to python.Toolbar.
type toolbar struct{ set *widgets.Set }

func (t toolbar) Add(name string, owner any, render func() ([][2]string, error)) {
	t.set.AddWidget(name, "Python", owner, func() (line styled.Line, err error) {
		pairs, err := render()
		for _, pair := range pairs {
			line = append(line, styled.Span{Style: styled.ParseStyle(pair[0]), Text: pair[1]})
		}
		return line, err
	})
	t.set.RefreshSources()
}

func (t toolbar) Remove(name string) {
	t.set.RemoveWidget(name)
	t.set.OnChange()
}

func (t toolbar) RemoveAll(owner any) { t.set.RemoveWidgetsByOwner(owner) }

func (t toolbar) Names() []string { return t.set.Names() }
