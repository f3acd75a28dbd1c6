package repl

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cortex/repl/keys"
	"cortex/repl/screen"
	"cortex/tasks"
)

// newTestMenu returns a menu of taskCount running tasks, each with output in its log. It measures no usage.
func newTestMenu(t *testing.T, taskCount int, output string) *taskMenu {
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true})
	menu := &taskMenu{list: checklist{keys: keys.NewReader()}, ticker: newTicker(), nextMeasurement: time.Now()}
	for range taskCount {
		spec := tasks.Spec{Mode: tasks.Shell, Text: strings.Repeat("日本語", 40), Background: true}
		task := table.Start(spec, func(*tasks.Run) (int, error) {
			<-t.Context().Done()
			return 0, nil
		})
		_, _ = task.Log.Write([]byte(output))
		menu.tasks = append(menu.tasks, task)
		menu.list.addRow(task.Info().Number, false)
	}
	return menu
}

func TestTaskMenuFitsTerminal(t *testing.T) {
	for _, taskCount := range []int{1, 100} {
		menu := newTestMenu(t, taskCount, "first\r\nlast\r\n")
		for _, width := range []int{1, 12, 39, 40, 41, 69, 70, 71, 72, 80} {
			for height := range 26 {
				var frame screen.Frame
				menu.draw(&frame, width, height) // it must not panic at any size
				if width < 40 || height < 10 {
					continue
				}
				text := fmt.Sprint(frame.FooterLines)
				if len(frame.FooterLines) > height-2 || !strings.Contains(text, "│ first │ last") {
					t.Fatalf("at %dx%d the menu has %d rows: %s; expected at most %d rows, including the output preview", width, height, len(frame.FooterLines), text, height-2)
				}
				for _, line := range frame.FooterLines {
					if line.Width() >= width && !strings.HasPrefix(line.String(), "┌") {
						t.Fatalf("%q exceeds %d cells", line, width-1)
					}
				}
			}
		}
	}
}

func TestTaskMenuWritesOnlyAfterChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		menu := newTestMenu(t, 2, "first\r\n")
		var output bytes.Buffer
		display := screen.New(screen.Terminal{Out: &output})
		drawMenu := func() string {
			var frame screen.Frame
			menu.draw(&frame, display.Cols, display.Rows)
			output.Reset()
			display.DrawFrame(frame)
			display.Flush()
			return output.String()
		}
		drawMenu()
		time.Sleep(usagePollInterval / 2)
		if actual := drawMenu(); actual != "" {
			t.Errorf("redrawing an unchanged menu wrote %q, expected no output", actual)
		}
		_, _ = menu.tasks[0].Log.Write([]byte("second\r\n"))
		if actual := drawMenu(); !strings.Contains(actual, "second") || strings.Contains(actual, "first") {
			t.Errorf("the menu wrote %q, expected only the new line", actual)
		}
	})
}

func TestTaskMenuCancelsScheduledRestart(t *testing.T) {
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true})
	task := table.Start(tasks.Spec{Mode: tasks.Graph, Background: true}, func(*tasks.Run) (int, error) { return 1, nil })
	<-task.Run().Done()
	task.Update(func(info *tasks.Info) { info.HasScheduledRestart = true })
	menu := &taskMenu{tasks: []*tasks.Task{task}, list: checklist{selectedRows: []bool{true}}}
	menu.killSelectedTasks()
	if task.Info().HasScheduledRestart {
		t.Error("the restart is still scheduled")
	}
}
