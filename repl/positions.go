package repl

import (
	"slices"

	"cortex/repl/screen"
	"cortex/tasks"
	"cortex/tasks/outputlog"
)

// A logPosition records how much of a log has been displayed, in the foreground or on a channel.
type logPosition struct {
	displayedOffset int64           // the offset up to which output has been displayed
	parsedOffset    int64           // the offset up to which program has parsed the output
	program         *screen.Program // the terminal modes that the output has set
}

// logPositions stores one logPosition for each log in use.
type logPositions struct {
	table *tasks.Table
	byLog map[*outputlog.Log]*logPosition
}

func newLogPositions(table *tasks.Table) *logPositions {
	return &logPositions{table: table, byLog: map[*outputlog.Log]*logPosition{}}
}

// getPosition returns the position in log, which starts at offset 0.
func (p *logPositions) getPosition(log *outputlog.Log) *logPosition {
	if p.byLog[log] == nil {
		p.byLog[log] = &logPosition{program: screen.NewProgram()}
	}
	return p.byLog[log]
}

// deleteUnusedPosition deletes the position in log once no live task writes to it.
func (p *logPositions) deleteUnusedPosition(log *outputlog.Log) {
	usesLog := func(task *tasks.Task) bool { return task.Log == log }
	if p.byLog[log] != nil && log != p.table.UnownedOutput && !slices.ContainsFunc(p.table.ListLiveTasks(), usesLog) {
		delete(p.byLog, log)
	}
}
