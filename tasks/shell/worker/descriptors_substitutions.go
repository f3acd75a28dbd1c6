package worker

import (
	"context"
	"strings"
	"time"

	"cortex/tasks/proc"
)

// A substitutionGuard keeps process substitutions alive, since the next bash may still use them.
// When bash terminates, the kernel sends SIGHUP to the terminal's foreground process group.
// That is normally bash's own, which includes them, so the guard kills bash from another group.
type substitutionGuard struct {
	worker     *Worker
	checkpoint *Checkpoint // see PrepareForExec
}

// killFromSubshell kills an idle bash whose descriptors have been copied.
func (g *substitutionGuard) killFromSubshell() {
	w := g.worker
	if !w.IsAlive() || w.exiting || w.hungUp.Load() || !w.wasCopied.Load() {
		return
	}
	w.conn.beginRequest()
	w.conn.sendText(`__cx_= \builtin set -m; ( __cx_= \builtin kill -KILL $$ )` + "\n")
	select {
	case <-w.Process.Exited:
	case <-time.After(time.Second):
	}
}

// PrepareForExec precedes a line that may call exec. ctx must be done when the line has ended.
func (g *substitutionGuard) PrepareForExec(ctx context.Context) {
	w := g.worker
	pid, _ := w.Query(ctx, FormatForkQuery("0 1 2")) // waits until it has released every descriptor
	g.checkpoint = NewCheckpoint(strings.Join(pid, ""))
	context.AfterFunc(ctx, g.checkpoint.Close)
	go g.closeChannelAfterExec(ctx, proc.ReadCommandLine(w.Pid()))
}

// closeChannelAfterExec closes the channel once the process no longer has commandLine. Run
// detects exec by the channel's EOF, which a process substitution's subshell would prevent.
func (g *substitutionGuard) closeChannelAfterExec(ctx context.Context, commandLine string) {
	w := g.worker
	for delay := time.Millisecond; ctx.Err() == nil; delay = min(2*delay, 50*time.Millisecond) {
		time.Sleep(delay)
		if current := proc.ReadCommandLine(w.Pid()); current != "" && current != commandLine && w.IsAlive() {
			w.conn.channel.Disconnect()
			return
		}
	}
}

// KillAfterExec kills the shell that has replaced bash, if its descriptors have been copied
// and PrepareForExec has preceded the line.
func (g *substitutionGuard) KillAfterExec() {
	w := g.worker
	if g.checkpoint != nil && w.wasCopied.Load() {
		// The interactive bash takes the terminal. It also kills itself, since exit would return that.
		const command = `"$BASH" --norc -ic "builtin kill -KILL $$ \$\$" </dev/tty 2>/dev/tty`
		g.checkpoint.Consume(func(query func(string) []string) { query(command) })
	}
}
