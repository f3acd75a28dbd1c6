package repl

import (
	"slices"
	"time"

	"cortex/repl/config"
)

// An interruptContext is the state of the front end when Ctrl-C arrives, as a key or as SIGINT.
type interruptContext struct {
	taskRunning     bool // a task is in the foreground
	rawInput        bool // that task reads Ctrl-C as an ordinary key
	taskMenuOpen    bool
	channelMenuOpen bool
	hasText         bool
	hasTasks        bool
	exitLosesState  bool // Python has variables, or cortex is the user's shell
	shuttingDown    bool
}

// An interruptAction is the effect of one press of Ctrl-C.
type interruptAction int

const (
	ignorePress interruptAction = iota
	interruptTask
	interruptAndOfferKill // opens the task menu if this press does not end the task either
	clearLine
	openTaskMenu
	killAllTasks
	closeMenu
	askConfirmation
	exitSession
	skipGracePeriod
)

// An exitConfirmation asks the user to press key again before deadline.
type exitConfirmation struct {
	key      string
	deadline time.Time
}

// An interruptState records the recent presses of Ctrl-C. Any other key resets it to the zero value.
type interruptState struct {
	taskPresses  []time.Time // the times of presses that did not end the foreground task
	menuOpenedAt time.Time
	ignoreUntil  time.Time // the end of the current burst
	confirmation exitConfirmation
}

// selectInterruptAction returns the effect of Ctrl-C at time now, and the next state. It is a pure function.
func (s interruptState) selectInterruptAction(
	context interruptContext, settings *config.Config, now time.Time,
) (interruptAction, interruptState) {
	inBurst := interruptState{ignoreUntil: now.Add(burstTimeout)}
	switch {
	case context.shuttingDown:
		return skipGracePeriod, inBurst
	case context.taskRunning && context.rawInput:
		return interruptTask, inBurst
	case context.taskRunning:
		hasExpired := func(pressedAt time.Time) bool { return now.Sub(pressedAt) > killOfferWindow }
		inBurst.taskPresses = append(slices.DeleteFunc(slices.Clone(s.taskPresses), hasExpired), now)
		if len(inBurst.taskPresses) >= killOfferPressCount {
			return interruptAndOfferKill, inBurst
		}
		return interruptTask, inBurst
	case now.Before(s.ignoreUntil):
		return ignorePress, inBurst
	case context.taskMenuOpen && now.Sub(s.menuOpenedAt) < settings.KillAllWindow:
		return killAllTasks, inBurst
	case context.taskMenuOpen || context.channelMenuOpen:
		return closeMenu, inBurst
	case context.hasText:
		return clearLine, inBurst
	case context.hasTasks:
		return openTaskMenu, interruptState{menuOpenedAt: now}
	}
	return s.requestExit("Ctrl+C", settings.RequireDoubleCtrlC || context.exitLosesState, settings, now)
}

// requestExit returns exitSession, or askConfirmation if mustConfirm is set and no confirmation
// is pending. Ctrl-C and Ctrl-D share the state, so either key confirms the other.
func (s interruptState) requestExit(
	key string, mustConfirm bool, settings *config.Config, now time.Time,
) (interruptAction, interruptState) {
	if mustConfirm && !now.Before(s.confirmation.deadline) {
		return askConfirmation, interruptState{confirmation: exitConfirmation{key, now.Add(settings.ConfirmTimeout)}}
	}
	return exitSession, interruptState{}
}

// recordCommandEnd returns the state after a command that ran for duration. After a slow command,
// presses are ignored for latePressWindow, since they were intended for that command.
func (s interruptState) recordCommandEnd(duration time.Duration, now time.Time) interruptState {
	if deadline := now.Add(latePressWindow); duration > slowCommandDuration && deadline.After(s.ignoreUntil) {
		return interruptState{ignoreUntil: deadline}
	}
	return interruptState{ignoreUntil: s.ignoreUntil}
}
