// Package graph runs the steps of a TOML file or a Procfile in dependency order, as one task.
package graph

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"cortex/tasks"
	"cortex/tasks/agent"
)

// ErrNotLoaded is returned by Prepare before the first successful Load.
var ErrNotLoaded = errors.New("(no graph loaded)")

// Graph is the graph mode.
type Graph struct {
	Bash     string // the bash executable that runs the steps
	Agent    *agent.Agent
	OnRunEnd func([]StepResult) // receives the final results of each run

	mu          sync.Mutex
	plan        *plan
	lastRun     *run
	pathsByTask map[*tasks.Task]string // includes every active graph task
}

// Load validates the file at path, makes it the current graph, and returns a table row
// for each step. On error, the current graph is unchanged.
func (g *Graph) Load(path string) (rows [][]string, err error) {
	p, err := loadPlan(path)
	if err != nil {
		return nil, err
	}
	for _, s := range p.steps {
		rows = append(rows, s.formatRow())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.plan = p
	return rows, nil
}

// StartStack loads the file at path as Load does, and runs it in execContext as a background task
// of table, whose services run until they are killed. It fails if an active task runs that file.
func (g *Graph) StartStack(table *tasks.Table, path string, execContext tasks.ExecContext) (*tasks.Task, error) {
	p, err := loadPlan(path)
	if err != nil {
		return nil, err
	}
	if _, err := p.findBasePort(execContext.Env); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for task, taskPath := range g.pathsByTask {
		if info := task.Info(); tasks.IsActive(info) && isSameFile(path, taskPath) {
			return nil, fmt.Errorf("%s is already running as task %d; use /restart %[2]d or /kill %[2]d", path, info.Number)
		}
	}
	g.plan = p
	stack := *p
	stack.keepsServices = true
	spec := tasks.Spec{
		Mode: tasks.Graph, Label: filepath.Base(path), Dir: execContext.Dir, ExecContext: execContext.Resolve, Background: true,
	}
	task := table.Start(spec, g.newJob(&stack, nil))
	g.recordTask(task, path)
	return task, nil
}

// recordTask adds task to g.pathsByTask, and removes the tasks that have ended. g.mu must be held.
func (g *Graph) recordTask(task *tasks.Task, path string) {
	if g.pathsByTask == nil {
		g.pathsByTask = map[*tasks.Task]string{}
	}
	maps.DeleteFunc(g.pathsByTask, func(other *tasks.Task, _ string) bool { return !tasks.IsActive(other.Info()) })
	g.pathsByTask[task] = path
}

func isSameFile(path, otherPath string) bool {
	info, err := os.Stat(path)
	otherInfo, otherErr := os.Stat(otherPath)
	return err == nil && otherErr == nil && os.SameFile(info, otherInfo)
}

// ParseStatement implements tasks.Mode.
func (g *Graph) ParseStatement(text string) tasks.Statement { return tasks.ParseSingleLine(text) }

// Prepare implements tasks.Mode. The task's text becomes the variable INPUT.
func (g *Graph) Prepare(tasks.Spec) (tasks.Job, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.plan == nil {
		return nil, ErrNotLoaded
	}
	return g.newJob(g.plan, nil), nil
}

// Retry returns a task that runs the failed and skipped steps of the last run.
func (g *Graph) Retry() (tasks.Spec, tasks.Job, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastRun == nil {
		return tasks.Spec{}, nil, errors.New("no graph has run; /load FILE, then /run")
	}
	switch info := g.lastRun.task.Task.Info(); {
	case tasks.IsActive(info):
		return tasks.Spec{}, nil, errors.New("the graph is still running; wait for it or kill it first")
	case info.State == tasks.Done:
		return tasks.Spec{}, nil, errors.New("nothing failed in the last run; /run starts another")
	}
	spec := g.lastRun.task.Task.Spec
	spec.Background = false
	spec.Entry = nil
	return spec, g.newJob(g.lastRun.plan, g.lastRun), nil
}

// newJob returns a job that reloads p and runs it. If previousRun is not nil, the job's
// first run reuses its successful results.
func (g *Graph) newJob(p *plan, previousRun *run) tasks.Job {
	return func(task *tasks.Run) (int, error) {
		if !task.IsFirst {
			previousRun = nil
		}
		task.Task.SetRestartCheck(func() error {
			currentPlan, err := p.reload()
			if err == nil {
				_, err = currentPlan.findBasePort(nil) // the next run may have another environment
			}
			return err
		})
		currentPlan, err := p.reload()
		if err != nil {
			return 1, errors.Join(err, errors.New("the file has changed, and nothing was run"))
		}
		if p.sources[p.path] != nil && readRegularFile(p.path) == nil {
			task.Out.Noticef("cortex: %s is no longer readable; running the loaded version", p.path)
		}
		basePort, err := currentPlan.findBasePort(task.ExecContext().Env)
		if err != nil {
			return 1, err
		}
		r := &run{task: task, plan: currentPlan, agent: g.Agent, bash: g.Bash, basePort: basePort}
		r.initializeSteps(previousRun)
		previousRun = nil // the task retains this closure, and must not retain the old outputs
		g.mu.Lock()
		if g.plan == p {
			g.plan = currentPlan
		}
		g.lastRun = r
		g.recordTask(task.Task, p.path)
		g.mu.Unlock()
		defer func() { g.OnRunEnd(r.scheduler.listResults()) }()
		return r.execute()
	}
}

// Trace returns the step results of the latest run, which may be in progress.
func (g *Graph) Trace() []StepResult {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastRun == nil {
		return nil
	}
	return g.lastRun.scheduler.listResults()
}
