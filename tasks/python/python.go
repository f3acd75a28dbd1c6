// Package python runs lines in one long-lived process of the user's python3. Concurrent
// lines run on separate threads, and share the global variables.
package python

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"cortex/tasks"
	"cortex/tasks/chanutil"
)

// ExitTimeout is how long Python may take to exit after a restart or an interrupt.
const ExitTimeout = 2 * time.Second

// A Toolbar is the status line, which Python code changes through the `toolbar` built-in.
type Toolbar interface {
	// Add adds or replaces a widget that displays the (style, text) pairs that render returns.
	Add(name string, owner any, render func() ([][2]string, error))
	// Remove removes the widget called name.
	Remove(name string)
	// RemoveAll removes the widgets that were added with owner.
	RemoveAll(owner any)
	// Names returns the widget names in display order.
	Names() []string
}

// Python is the py mode.
type Python struct {
	Table              *tasks.Table
	Command            string
	ResolveExecContext tasks.ExecContextFunc
	Toolbar            Toolbar
	Stdin              *os.File // the interpreter's stdin if there is no terminal

	startMutex sync.Mutex // serializes ensureInterpreter

	mu               sync.Mutex // never held during a blocking call
	interpreter      *interpreter
	lastExecution    *execution      // the predecessor of the next execution
	executions       []*execution    // the active executions
	exitDone         <-chan struct{} // closes when the interpreter that beginExit discarded has exited
	pendingVariables map[string]any
}

// Prepare implements tasks.Mode.
func (p *Python) Prepare(tasks.Spec) (tasks.Job, error) {
	firstExecution := p.enqueueExecution()
	return func(run *tasks.Run) (int, error) {
		e := firstExecution
		if !run.IsFirst {
			e = p.enqueueExecution()
		}
		p.mu.Lock()
		e.run = run
		p.executions = append(p.executions, e)
		p.mu.Unlock()
		defer p.removeExecution(e)
		return e.execute()
	}, nil
}

// enqueueExecution returns an execution that starts after all earlier ones.
func (p *Python) enqueueExecution() *execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastExecution = newExecution(p, p.lastExecution)
	return p.lastExecution
}

func (p *Python) removeExecution(e *execution) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.executions = slices.DeleteFunc(p.executions, func(other *execution) bool { return other == e })
}

// listOtherExecutions returns the active executions except e.
func (p *Python) listOtherExecutions(e *execution) []*execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.executions), func(other *execution) bool { return other == e })
}

func (p *Python) currentInterpreter() *interpreter {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.interpreter
}

// ensureInterpreter returns the running interpreter, or starts one in env. It calls onCrash
// if the previous interpreter exited while idle.
func (p *Python) ensureInterpreter(env environment, onCrash func(error)) (*interpreter, error) {
	p.startMutex.Lock()
	defer p.startMutex.Unlock()
	in := p.currentInterpreter()
	if in != nil && !chanutil.IsClosed(in.child.Exited) {
		return in, nil
	}
	if in != nil {
		onCrash(p.discardInterpreter(in))
	}
	p.waitForExit()
	in, err := p.startInterpreter(env)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interpreter = in
	return in, nil
}

// discardInterpreter frees in, which has exited, and returns an error that describes the exit.
func (p *Python) discardInterpreter(in *interpreter) error {
	p.mu.Lock()
	if p.interpreter == in {
		p.interpreter = nil
	}
	p.mu.Unlock()
	in.kill()
	return fmt.Errorf("the Python interpreter exited with status %d, and its variables are lost; the next line starts a new one",
		in.child.Status)
}

// HasVariables reports whether the interpreter holds user-defined variables. It does not block.
func (p *Python) HasVariables() bool {
	in := p.currentInterpreter()
	return in != nil && in.hasVariables.Load() && !chanutil.IsClosed(in.child.Exited)
}

// Restart discards the interpreter and its variables. It does not block; the next line waits for the exit.
func (p *Python) Restart() error {
	if activeExecutions := p.listOtherExecutions(nil); len(activeExecutions) > 0 {
		number := activeExecutions[0].run.Task.Info().Number
		return fmt.Errorf("Python is still running task %[1]d; wait for it, /fg %[1]d or /kill %[1]d", number)
	}
	p.beginExit(chanutil.CloseAfter(ExitTimeout))
	return nil
}

// beginExit discards the interpreter, if there is one, and closes it asynchronously with deadline.
func (p *Python) beginExit(deadline <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in := p.interpreter; in != nil {
		p.interpreter = nil
		p.exitDone = chanutil.RunAsync(func() { in.close(deadline) })
	}
}

// waitForExit blocks until the interpreter that beginExit discarded has released its files and ports.
func (p *Python) waitForExit() {
	p.mu.Lock()
	exitDone := p.exitDone
	p.mu.Unlock()
	if exitDone != nil {
		<-exitDone
	}
}

// Close makes the interpreter exit, and waits for its threads until deadline closes. After that,
// the interpreter has ExitTimeout to close its files.
func (p *Python) Close(deadline <-chan struct{}) {
	p.beginExit(deadline)
	p.waitForExit()
}

// SetVariable defines the global variable name before the next line runs. value must be JSON-encodable.
func (p *Python) SetVariable(name string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pendingVariables = map[string]any{name: value}
}

func (p *Python) takePendingVariables() map[string]any {
	p.mu.Lock()
	defer p.mu.Unlock()
	variables := p.pendingVariables
	p.pendingVariables = nil
	return variables
}

// ListVariables returns "name: type" for each public global variable. It returns nil if the
// interpreter is not running, or does not reply within 500 ms.
func (p *Python) ListVariables() (variables []string) {
	if in := p.currentInterpreter(); in != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		in.resume()
		_ = in.control.sendQuery(ctx, query{Kind: "variables"}, &variables)
	}
	return variables
}
