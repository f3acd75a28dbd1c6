package tasks

import (
	"io"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cortex/tasks/pty"
)

func TestTypeAheadSurvivesClosingTheTerminal(t *testing.T) {
	for name, input := range map[string]struct{ beforeClose, afterClose string }{"typed before": {"ls\n", ""}, "typed after": {"", "ls\n"}} {
		t.Run(name, func(t *testing.T) {
			var termios unix.Termios
			termios.Cflag = unix.CREAD | unix.CS8 | unix.B38400
			terminal, err := pty.NewTemplate(termios, unix.Winsize{}).Open(io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			table := NewTable(Options{Stdout: io.Discard, Stderr: io.Discard})
			run := table.Start(Spec{}, func(run *Run) (int, error) {
				run.SetController(ShellController{Pty: terminal})
				time.Sleep(100 * time.Millisecond) // exceeds typeAheadDelay
				run.Keyboard.SendKeys([]byte(input.beforeClose))
				terminal.Close()
				select {
				case <-terminal.Output.Done:
				case <-time.After(200 * time.Millisecond):
				}
				run.Keyboard.SendKeys([]byte(input.afterClose))
				return 0, nil
			}).Run()
			<-run.Done()
			if typeAhead := string(run.Keyboard.DrainTypeAhead()); typeAhead != "ls\n" {
				t.Errorf("type-ahead is %q, expected %q", typeAhead, "ls\n")
			}
			select {
			case <-terminal.Output.Done:
			case <-time.After(30 * time.Second):
				t.Error("the pty is still open after the run has ended")
			}
		})
	}
}
