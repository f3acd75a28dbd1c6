package agent

import (
	"context"
	"fmt"
	"io"

	"cortex/tasks"
	"cortex/tasks/sanitize"
)

// AskPiped sends question, with stdin as context, in a new conversation, and returns the exit
// status. It prints no tool activity, and denies every permission request. The CLI runs in an
// internal task, which sets question.Run and has no journal record. Cancelling ctx or a failed
// write to question.Stdout kills that task. findLastTask resolves %% for the caller.
func (a *Agent) AskPiped(ctx context.Context, question Question, stdin io.Reader, findLastTask func() (*tasks.Task, error)) (int, error) {
	question.isPiped = true
	input, inputSize, err := readTail(ctx, stdin, MaxContextSize)
	if err != nil {
		return 1, fmt.Errorf("cannot read standard input: %w", err)
	}
	attachments, err := a.resolveAttachments(question.Text, findLastTask) // after stdin, so that their output is current
	if err != nil {
		return 1, err
	}
	question.addAttachments(attachments)
	label := "Standard input"
	if inputSize > MaxContextSize {
		label = fmt.Sprintf("The last %d of the %d bytes of standard input", MaxContextSize, inputSize)
		_, _ = fmt.Fprintf(question.Stderr, "[truncated] standard input has %d bytes; only the last %d KiB are sent\n",
			inputSize, MaxContextSize>>10)
	}
	if inputSize > 0 { // it is not rendered as terminal output, in which a CR would hide text
		question.Context = append(question.Context, FormatDataBlock(label, sanitize.EscapeControls(string(input))))
	}
	return a.runInternalTask(ctx, question)
}

// runInternalTask calls AskOnce in a new internal task, and waits until its processes have exited.
func (a *Agent) runInternalTask(ctx context.Context, question Question) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := question.Stdout
	question.Stdout = tasks.WriterFunc(func(text []byte) (int, error) {
		byteCount, err := stdout.Write(text)
		if err != nil {
			cancel(err)
		}
		return byteCount, err
	})
	task := a.Table.Start(tasks.Spec{Mode: tasks.Ask, Kind: tasks.KindCommand}, func(run *tasks.Run) (int, error) {
		finish := run.Commands.SuperviseProcesses()
		defer finish()
		question.Run = run
		status, err = a.AskOnce(question)
		return status, nil
	})
	defer task.Log.Discard()
	defer context.AfterFunc(ctx, task.Kill)()
	<-task.Run().Done()
	if ctx.Err() != nil {
		return 1, context.Cause(ctx)
	}
	if err != nil {
		return max(status, 1), err
	}
	return status, nil
}

// readTail reads reader to EOF, and returns its last limit bytes and its total size. If ctx is
// done first, it returns without waiting for a blocked read.
func readTail(ctx context.Context, reader io.Reader, limit int) ([]byte, int64, error) {
	var tail []byte
	var totalSize int64
	result := make(chan error, 1)
	go func() {
		var err error
		totalSize, err = io.Copy(tasks.WriterFunc(func(chunk []byte) (int, error) {
			tail = append(tail, chunk...)
			tail = tail[max(len(tail)-limit, 0):]
			return len(chunk), nil
		}), reader)
		result <- err
	}()
	select {
	case err := <-result:
		return tail, totalSize, err
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
}
