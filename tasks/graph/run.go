package graph

import (
	"fmt"
	"strings"

	"cortex/tasks"
	"cortex/tasks/agent"
	"cortex/tasks/proc"
)

// maxListedSteps limits the step names in one message.
const maxListedSteps = 5

// A run is one execution of a plan. It connects a scheduler to a task, implements observer, and
// executes the steps. It passes INPUT and the output of dependencies as data, and never
// interpolates them into a command.
type run struct {
	task      *tasks.Run
	plan      *plan
	agent     *agent.Agent
	bash      string
	basePort  int // the PORT of a Procfile's first service
	scheduler *scheduler
	outputs   map[string]*spool // by step name
}

// initializeSteps sets r.scheduler and r.outputs. It reuses the successful results of previousRun, which may be nil.
func (r *run) initializeSteps(previousRun *run) {
	p := r.plan
	var reusedResults map[*step]StepResult
	if previousRun != nil {
		reusedResults = selectReusableResults(p, previousRun.plan, previousRun.scheduler.listResults())
	}
	r.scheduler = newScheduler(p, reusedResults)
	r.outputs = map[string]*spool{}
	for _, s := range p.steps {
		r.outputs[s.name] = &spool{}
		if _, isReused := reusedResults[s]; isReused {
			r.outputs[s.name] = previousRun.outputs[s.name]
		}
	}
	names := findSkippedSetupSteps(p, reusedResults)
	if len(names) > maxListedSteps {
		names = append(names[:maxListedSteps], "others")
	}
	if len(names) > 0 {
		r.task.Out.Noticef("cortex: services restart without running %s again; if they depend on those steps, use /run", strings.Join(names, ", "))
	}
}

// execute runs the steps, and returns the task's exit status.
func (r *run) execute() (int, error) {
	execContext := r.task.ExecContext()
	if path, err := proc.LookPath(r.bash, execContext.Env, execContext.Dir); err == nil {
		r.bash = path // avoids a PATH search for each step
	}
	var serviceNames []string
	for _, s := range r.plan.steps {
		if s.isService() {
			serviceNames = append(serviceNames, s.name)
		}
	}
	tasks.DeclareChildren(r.task.Task, serviceNames)
	defer r.reportDaemons(proc.Now())
	stopSupervising := r.task.Commands.SuperviseProcesses()
	defer stopSupervising()
	failures := r.scheduler.runSteps(r.task.Context(), r.startStep, r)
	switch {
	case r.task.Context().Err() != nil:
		return tasks.StatusInterrupted, nil
	case len(failures) > 0:
		summary := strings.Join(failures[:min(len(failures), maxListedSteps)], ", ")
		return 1, fmt.Errorf("failed: %s; /trace shows every step, and /retry runs these again", summary)
	}
	for _, output := range r.outputs { // from here on, only a retry reads the outputs
		output.discard()
	}
	return 0, nil
}

func (r *run) reportProgress(completedCount int) {
	if r.plan.keepsServices && completedCount == len(r.plan.steps) { // from now on, each service's task row displays its state
		r.task.Task.Update(func(info *tasks.Info) { info.Progress = "" })
		return
	}
	progress := fmt.Sprintf("%d/%d steps", completedCount, len(r.plan.steps))
	r.task.Task.Update(func(info *tasks.Info) { info.Progress = progress })
}

func (r *run) reportFailure(description string) {
	r.task.Out.Noticef("cortex: failed: %s", description)
	if info := r.task.Task.Info(); info.State == tasks.Background {
		r.task.Table.Events.Noticef("[%d] is still running, but a step has failed: %s", info.Number, description)
	}
}

// reportDaemons lists the daemons that started after since. It does not terminate them,
// because they may belong to another task.
func (r *run) reportDaemons(since proc.ID) {
	for _, daemon := range proc.FindUnmarkedDaemons(since) {
		r.task.Out.Noticef("cortex: %v became a daemon during this run; kill %d terminates it", daemon, daemon.Pid)
	}
}
