package repl

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cortex/repl/config"
)

func TestSelectInterruptAction(t *testing.T) {
	var (
		idle         = interruptContext{}
		running      = interruptContext{taskRunning: true}
		rawInput     = interruptContext{taskRunning: true, rawInput: true}
		hasTasks     = interruptContext{hasTasks: true}
		hasText      = interruptContext{hasTasks: true, hasText: true}
		taskMenu     = interruptContext{hasTasks: true, taskMenuOpen: true}
		channelMenu  = interruptContext{hasTasks: true, channelMenuOpen: true}
		hasVariables = interruptContext{exitLosesState: true}
		shuttingDown = interruptContext{hasTasks: true, shuttingDown: true}
	)
	type press struct {
		offsetMillis int
		context      interruptContext
		expected     interruptAction
	}
	requireConfirmation := func(c *config.Config) { c.RequireDoubleCtrlC = true }
	disableKillAll := func(c *config.Config) { c.KillAllWindow = 0 }
	for name, test := range map[string]struct {
		configure func(*config.Config)
		presses   []press
	}{
		"every press reaches a task": {requireConfirmation, []press{{0, running, interruptTask}, {10, running, interruptTask}}},
		"three presses within the window": {nil, []press{
			{0, running, interruptTask}, {900, running, interruptTask},
			{1900, running, interruptAndOfferKill}, {2000, taskMenu, ignorePress},
		}},
		"three presses beyond the window": {nil, []press{
			{0, running, interruptTask}, {1500, running, interruptTask}, {2100, running, interruptTask},
		}},
		"each press extends a burst": {nil, []press{
			{0, running, interruptTask}, {900, idle, ignorePress}, {1800, idle, ignorePress}, {2801, idle, exitSession},
		}},
		"raw input":               {nil, slices.Repeat([]press{{0, rawInput, interruptTask}}, 4)},
		"text is cleared":         {nil, []press{{0, hasText, clearLine}, {100, hasTasks, ignorePress}}},
		"double press kills all":  {nil, []press{{0, hasTasks, openTaskMenu}, {399, taskMenu, killAllTasks}, {500, idle, ignorePress}}},
		"later press closes menu": {nil, []press{{0, hasTasks, openTaskMenu}, {401, taskMenu, closeMenu}, {500, hasTasks, ignorePress}}},
		"kill-all is disabled":    {disableKillAll, []press{{0, hasTasks, openTaskMenu}, {0, taskMenu, closeMenu}}},
		"channel menu":            {nil, []press{{0, channelMenu, closeMenu}}},
		"idle session":            {nil, []press{{0, idle, exitSession}}},
		"Python variables":        {nil, []press{{0, hasVariables, askConfirmation}, {100, hasVariables, exitSession}}},
		"during shutdown":         {nil, []press{{0, shuttingDown, skipGracePeriod}}},
		"confirmed exit":          {requireConfirmation, []press{{0, idle, askConfirmation}, {1999, idle, exitSession}}},
		"expired confirmation":    {requireConfirmation, []press{{0, idle, askConfirmation}, {2001, idle, askConfirmation}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			settings := config.Default()
			if test.configure != nil {
				test.configure(&settings)
			}
			var state interruptState
			start := time.Now()
			for i, press := range test.presses {
				time.Sleep(time.Until(start.Add(time.Duration(press.offsetMillis) * time.Millisecond)))
				var actual interruptAction
				actual, state = state.selectInterruptAction(press.context, &settings, time.Now())
				if actual != press.expected {
					t.Errorf("%s: press %d selected action %d, expected %d", name, i+1, actual, press.expected)
				}
			}
		})
	}
}

func TestLatePressAfterSlowCommandIsIgnored(t *testing.T) {
	for _, test := range []struct {
		duration, delay time.Duration
		expected        interruptAction
	}{
		{2 * time.Second, 400 * time.Millisecond, ignorePress},
		{2 * time.Second, 600 * time.Millisecond, exitSession},
		{time.Second / 2, 0, exitSession},
	} {
		synctest.Test(t, func(t *testing.T) {
			state := interruptState{}.recordCommandEnd(test.duration, time.Now())
			time.Sleep(test.delay)
			actual, _ := state.selectInterruptAction(interruptContext{}, new(config.Default()), time.Now())
			if actual != test.expected {
				t.Errorf("%v after a command of %v: action %d, expected %d", test.delay, test.duration, actual, test.expected)
			}
		})
	}
}

func TestKillOfferTriggersOnceAfterDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var task foregroundTask
		task.scheduleKillOffer()
		time.Sleep(runningPollInterval)
		if task.takeKillOffer() {
			t.Error("takeKillOffer returned true before runningPollInterval elapsed")
		}
		task.scheduleKillOffer() // a further press must not postpone the offer
		time.Sleep(time.Millisecond)
		if !task.takeKillOffer() || task.takeKillOffer() {
			t.Error("expected takeKillOffer to return true exactly once")
		}
	})
}
