package commands

import (
	"fmt"
	"strings"
	"testing"

	"cortex/tasks"
	"cortex/widgets/styled"
)

func TestTaskTableFitsEveryWidth(t *testing.T) {
	table := tasks.NewTable(tasks.Options{DisableWatchdog: true})
	var rows []taskRow
	for _, text := range []string{"make", strings.Repeat("日本語 ", 80), "x\x1b[31m" + strings.Repeat("y", 300)} {
		task := table.Start(tasks.Spec{Mode: tasks.Shell, Text: text, Background: true}, func(run *tasks.Run) (int, error) {
			_, err := fmt.Fprintln(run.Out, "@"+text)
			return 1, err
		})
		<-task.Run().Done()
		row := newTaskRow(task, tasks.Usage{})
		row.Name = "a-long-name-for-a-task"
		row.Ports = []int{3000, 9229, 24678}
		row.Memory = 500 << 20
		rows = append(rows, row)
	}
	for width := 40; width <= 200; width++ {
		lines := formatTaskTable(rows, width)
		header, _, hasOutput := strings.Cut(lines[0], "OUTPUT")
		for i, line := range lines {
			prefix, _, _ := strings.Cut(line, "@")
			isAligned := i == 0 || !hasOutput || styled.MeasureWidth(prefix) == len(header)
			if styled.MeasureWidth(line) >= width || !isAligned || !hasOutput && width >= 80 || strings.Contains(line, "\x1b") {
				t.Fatalf("width %d: line %d is too wide, misaligned, unescaped or without output:\n%s", width, i, strings.Join(lines, "\n"))
			}
		}
	}
}
