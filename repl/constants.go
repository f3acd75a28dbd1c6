package repl

import "time"

// Polling intervals.
const (
	runningPollInterval = 100 * time.Millisecond // for the hint and the kill offer of a foreground task
	channelPollInterval = 100 * time.Millisecond // for the output of background tasks
	usagePollInterval   = time.Second            // for CPU and memory in the task menu
	previewPollInterval = 50 * time.Millisecond  // for the log preview in the task menu
	firstUsageWindow    = 100 * time.Millisecond // the CPU sampling window when the task menu opens
	unownedOutputDelay  = 20 * time.Millisecond  // batches the writes of one line of unowned output
)

// Timing of Ctrl-C.
const (
	burstTimeout        = time.Second            // a pause this long ends a burst of presses
	slowCommandDuration = time.Second            // after a longer command, latePressWindow applies
	latePressWindow     = 500 * time.Millisecond // a press this soon after a slow command is ignored
	killOfferWindow     = 2 * time.Second
	killOfferPressCount = 3 // this many presses within killOfferWindow open the task menu
)

// Timeouts and delays.
const (
	maxKeyInterval   = 400 * time.Millisecond // the longest pause between two keys of continuous typing
	keyBufferTimeout = 150 * time.Millisecond // how long keys are buffered during a completion
	queuedKeyTimeout = time.Second            // replaces keyBufferTimeout when keys are already queued
	hintDelay        = time.Second            // the run time at which the background hint appears
	bellDuration     = 10 * time.Second       // a background task that ran longer rings the bell
	jobStartTimeout  = 5 * time.Second        // how long an exit waits for jobs that are starting
	stallTimeout     = 10 * time.Second       // how long a stalled terminal blocks a persistent session
	livenessTimeout  = time.Second            // how long after a key the terminal is assumed to be connected
)

// Size limits. Output that exceeds a limit is truncated at the start.
const (
	maxChannelBytes    = 8 << 10 // per task and tick
	maxChannelLines    = 50      // per task and tick
	floodChannelLines  = 5       // shown per tick when a channel exceeds either limit
	maxUnownedBytes    = 32 << 10
	maxReplayBytes     = 1 << 20  // per task, after a period without a terminal
	maxAttachBytes     = 64 << 10 // rendered for the last screen of a task that moves to the foreground
	maxQueuedNotices   = 10_000
	noticeContextLines = 5 // lines of output in the notice of an ended task
)
