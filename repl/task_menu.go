package repl

import (
	"fmt"
	"strings"
	"time"

	"cortex/repl/keys"
	"cortex/tasks"
	"cortex/tasks/shell/syntax"
)

// A taskMenu is the overlay of Ctrl-C. It kills the selected tasks, and previews, attaches,
// restarts or pages the highlighted one.
type taskMenu struct {
	list            checklist
	tasks           []*tasks.Task
	preselectedTask *tasks.Task // the task that Ctrl-C did not end, or nil
	ticker          *ticker
	async           asyncQueue

	hasReceivedKey  bool
	pendingLetter   string // a first key that may instead start a typed command, such as the r of rm
	keyError        error  // replaces the preview until the next key
	usage           map[*tasks.Task]tasks.Usage
	nextMeasurement time.Time
}

// newTaskMenu returns a menu of taskList, which must not be empty. If preselectedTask is not nil,
// it starts selected, and Esc returns it to the foreground.
func newTaskMenu(taskList []*tasks.Task, preselectedTask *tasks.Task, reader *keys.Reader, ticker *ticker, async asyncQueue) *taskMenu {
	list := checklist{keys: reader, title: "Running Tasks"}
	for index, task := range taskList {
		list.addRow(task.Info().Number, task == preselectedTask)
		if task == preselectedTask {
			list.cursor = index
		}
	}
	menu := &taskMenu{list: list, tasks: taskList, preselectedTask: preselectedTask, ticker: ticker, async: async}
	menu.pollUsage()
	return menu
}

func (m *taskMenu) handleKey(key keys.Key) (bool, action) {
	m.keyError = nil
	isFirstKey := !m.hasReceivedKey
	m.hasReceivedKey = true
	switch {
	case m.pendingLetter != "" && key.Name == keys.Text:
		m.list.keys.UnreadInput([]byte(m.pendingLetter + key.Text))
		return false, nil
	case m.pendingLetter != "":
		m.list.keys.UnreadInput(key.Raw)
		return m.applyPendingLetter()
	case key.Name == keys.Text && strings.ContainsAny(key.Text[:1], "frl"):
		m.list.keys.UnreadInput([]byte(key.Text[1:])) // several presses can arrive as one key
		m.pendingLetter = key.Text[:1]
		if !isFirstKey {
			return m.applyPendingLetter()
		}
		time.AfterFunc(maxKeyInterval, func() { m.async <- func() action { return menuLetterAction{m} } })
		return true, nil
	}
	result := m.list.handleKey(key)
	if result == checklistCancelled && m.preselectedTask != nil {
		return false, reattachAction{m.preselectedTask}
	}
	if result == checklistAccepted {
		m.killSelectedTasks()
	}
	return result == checklistOpen, nil
}

// applyPendingLetter applies m.pendingLetter, which is f, r or l, to the highlighted task.
func (m *taskMenu) applyPendingLetter() (staysOpen bool, next action) {
	letter := m.pendingLetter[0]
	m.pendingLetter = ""
	task := m.tasks[m.list.cursor]
	switch info := task.Info(); {
	case letter == 'l':
		return true, openPagerAction{task}
	case letter == 'r':
		restartResult := task.Restart()
		go func() {
			if err := <-restartResult; err != nil {
				m.async <- func() action { return showMenuErrorAction{m, err} }
			}
		}()
		return true, nil
	case info.State.HasEnded():
		return true, showMenuErrorAction{m, fmt.Errorf("task %s has ended; r restarts it, and l opens its log", info.Specifier())}
	}
	return false, attachAction{task}
}

// killSelectedTasks kills the selected tasks that are active or about to restart, and dismisses the others.
func (m *taskMenu) killSelectedTasks() {
	var selectedTasks []*tasks.Task
	for index, task := range m.tasks {
		if m.list.selectedRows[index] {
			selectedTasks = append(selectedTasks, task)
		}
	}
	for _, task := range tasks.OmitCoveredChildren(selectedTasks) {
		if info := task.Info(); tasks.IsActive(info) || info.HasScheduledRestart {
			task.Kill()
		} else {
			task.Acknowledge()
		}
	}
}

// pollUsage measures the tasks' CPU and memory asynchronously, once per usagePollInterval.
func (m *taskMenu) pollUsage() {
	var window time.Duration // 0 measures the time since the previous measurement
	if m.nextMeasurement.IsZero() {
		window = firstUsageWindow
	}
	if m.ticker.advanceDeadline(&m.nextMeasurement, usagePollInterval) {
		assignAsync(m.async, &m.usage, func() map[*tasks.Task]tasks.Usage { return tasks.MeasureUsage(m.tasks, window) })
	}
}

// menuLetterAction applies the pending letter of menu, if no other key has followed it.
type menuLetterAction struct{ menu *taskMenu }

func (a menuLetterAction) apply(l *loop) {
	if l.prompt.overlay != a.menu || a.menu.pendingLetter == "" {
		return
	}
	staysOpen, next := a.menu.applyPendingLetter()
	if !staysOpen {
		l.prompt.closeOverlay()
	}
	l.applyAction(next)
}

// openPagerAction pipes the log of task to the user's pager, as a key binding that keeps the prompt's text.
type openPagerAction struct{ task *tasks.Task }

func (a openPagerAction) apply(l *loop) {
	const format = `/logs %s | LESS="${LESS-} +G" \builtin eval "${PAGER:-less}" || \builtin :` // +G starts less at the end
	l.applyAction(runBindingAction{command: fmt.Sprintf(format, syntax.QuoteAll([]string{a.task.Info().Label()})), buffer: getBuffer(l.prompt.editor)})
}

// showMenuErrorAction shows err in menu, or above the prompt if menu has closed.
type showMenuErrorAction struct {
	menu *taskMenu
	err  error
}

func (a showMenuErrorAction) apply(l *loop) {
	if l.prompt.overlay == a.menu {
		a.menu.keyError = a.err
	} else {
		l.notifier.addError(a.err)
	}
}
