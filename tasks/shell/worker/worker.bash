# shellcheck shell=bash
# The bash side of the protocol in protocol.go. It must load in bash 3.2.
# - Every command outside a function contains __cx_, so the user's DEBUG trap skips it.
# - Arguments that look like assignments are quoted, or `set -k` would remove them.
# - Every return has an explicit status: in a trap, the default is the one before the trap.

exec 47<&2 49>&2 2>/dev/null
set +o history
history -c
unset MAILCHECK
[[ ${BASH_SOURCE[0]-} != __cx_ ]] || { unset BASH_SOURCE && BASH_SOURCE=(); } # see AssignableSourceEntry
__cx_saved_timeout=${TMOUT-}
[[ -z ${TMOUT-} ]] || TMOUT='' # bash would exit after that many seconds, even during a line
shopt -u promptvars
export -n PS1 HISTFILE
PS1='\s-\v\$ ' # rc files treat an empty PS1 as non-interactive
__cx_saved_editing=emacs __cx_saved_history=-o __cx_saved_promptvars=-s __cx_saved_hooks=()
__cx_phase=idle __cx_call_count=0 __cx_reported='' __cx_last_background_pid='' __cx_last_job=() __cx_redirected=''
__cx_terminals=() __cx_descriptors=()
for __cx_fd in {3..39} 60 63; do [[ -e /dev/fd/$__cx_fd ]] || __cx_descriptors+=("$__cx_fd"); done # coproc uses 60 and 63
for __cx_fd in 1 47 49; do [[ ! -t $__cx_fd ]] || __cx_terminals+=("$__cx_fd"); done

# Runs $1 from PROMPT_COMMAND, where bash considers itself non-interactive, so
# `set -o emacs` changes the option without switching the input to readline.
__cx_defer_command() { __cx_text=$1 PROMPT_COMMAND='\builtin unset PROMPT_COMMAND __cx_; \builtin eval -- "$__cx_text"'; }

__cx_enable_editing() { [[ -z $__cx_saved_editing || -o $__cx_saved_editing ]] || builtin set -o "$__cx_saved_editing"; }
__cx_disable_editing() { builtin set +o emacs +o vi; }

# Schedules a line. Arguments: request ID, task marker, $?, $_, text, and a nonempty
# value if the user typed it.
__cx_run_line() {
	__cx_request=$1 __cx_previous_status=$3 __cx_last_argument=$4 __cx_text=$5 __cx_typed=$6 __cx_status='' __cx_pipe_status=()
	builtin export "CORTEX_TASK=$2"
	# shellcheck disable=SC2154
	PROMPT_COMMAND=$__cx_driver
}

# Makes $1 the driver of the scheduled line. Before bash 4, it would be a syntax error.
__cx_replace_driver() { ((BASH_VERSINFO[0] < 4)) || PROMPT_COMMAND=$1; }

# Precedes a typed line that expands $$, and prints a notice if an earlier one got another value.
__cx_check_shell_pid() {
	[[ ${__cx_saved_shell_pid-$$} == "$$" ]] ||
		builtin printf 'cortex: the prompt has a new bash, so $$ has changed from %s to %s\n' "$__cx_saved_shell_pid" "$$" >&49
	__cx_saved_shell_pid=$$
}

# Precedes a program, which needs none of the user's settings. Arguments: request ID,
# task marker, and the next value of $_.
__cx_begin_program() {
	__cx_request=$1 __cx_last_argument=$3 __cx_status='' __cx_pipe_status=()
	builtin export "CORTEX_TASK=$2"
	builtin printf '\0\036\035started\0%s\0\036\035\0' "$1" >&50
}

# Enables the user's settings that are off while internal commands run.
__cx_apply_user_settings() {
	case ${#__cx_saved_hooks[@]} in
	0) ;;
	1) PROMPT_COMMAND=${__cx_saved_hooks[0]} ;;
	*) PROMPT_COMMAND=("${__cx_saved_hooks[@]}") ;;
	esac
	builtin shopt "$__cx_saved_promptvars" promptvars
	[[ -z $__cx_saved_timeout ]] || TMOUT=$__cx_saved_timeout
	__cx_enable_editing
	HISTFILE=/dev/null/none builtin set "$__cx_saved_history" history # enabling it would read $HISTFILE
	__cx_phase=running
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	builtin printf '\0\036\035started\0%s\0\036\035\0' "$__cx_request" >&50
	[[ -z $__cx_typed || -z ${PS0-} ]] || __cx_expand_prompt "$PS0" >&49 2>&49
}

# Evaluates the definition $1, in which aliases are already expanded.
__cx_define_function() {
	builtin shopt -q expand_aliases || { builtin eval -- "$1"; return "$?"; }
	builtin shopt -u expand_aliases
	builtin eval -- "$1"
	builtin shopt -s expand_aliases
}

__cx_restore_status() { return "$__cx_previous_status"; }

# Saves $? and PIPESTATUS before a pause, and returns the former. Arguments: $?, PIPESTATUS..., $_.
__cx_save_pipe_status() {
	__cx_kept_status=$1 __cx_kept_statuses=("${@:2:$#-2}") __cx_kept_argument=${!#}
	return "$1"
}

# Prints the expansion of the prompt string $1. It prints nothing before bash 4.4.
__cx_expand_prompt() {
	{ if local -; then builtin set +x; fi; } 2>/dev/null
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || return 0
	__cx_restore_status && :
	__cx_expanded=${1@P}
	builtin printf %s "${__cx_expanded//[$'\001\002']/}"
}

# The epilogue of each text. Arguments: $?, $_, the output of `trap -p` if the text may
# have set a DEBUG trap, and PIPESTATUS. It also saves stdin and stderr, for `exec 2>log`.
__cx_end_line() {
	__cx_status=$1 __cx_last_argument=$2
	[[ -z $3 ]] || { __cx_wrap_traps "$3" && builtin unset COMP_POINT; }
	shift 3
	__cx_pipe_status=("$@")
	exec 40<&0 42>&49 && __cx_has_saved_descriptors=1
	return 0
}

# Saves what __cx_apply_user_settings enables. It is idempotent, since Ctrl-C can abort it.
__cx_save_user_settings() {
	__cx_saved_hooks=(${PROMPT_COMMAND[@]+"${PROMPT_COMMAND[@]}"})
	__cx_saved_timeout=${TMOUT-}
	if [[ -o history ]]; then __cx_saved_history=-o; else __cx_saved_history=+o; fi
	if builtin shopt -q promptvars; then __cx_saved_promptvars=-s; else __cx_saved_promptvars=-u; fi
	if [[ -o vi ]]; then __cx_saved_editing='vi'; elif [[ -o emacs ]]; then __cx_saved_editing=emacs; else __cx_saved_editing=''; fi
	case $- in # before bash 5, `set -u` rejects even ${!-}
	*u*) builtin set +u && __cx_last_background_pid=$! && builtin set -u ;;
	*) __cx_last_background_pid=$! ;;
	esac
	__cx_phase=idle
	[[ -z ${__cx_has_saved_descriptors-} ]] || exec 47<&40 49>&42 40<&- 42>&-
	__cx_has_saved_descriptors='' __cx_redirected=''
	for __cx_fd in "${__cx_terminals[@]}"; do # 47 and 49 are the user's 0 and 2
		[[ -t $__cx_fd ]] || __cx_redirected+="$((__cx_fd % 47)) "
	done
}

# Sends the report of request $1 once. $2 is $?, and $3 is "finished" unless the driver
# was aborted.
__cx_send_report() {
	[[ $__cx_reported != "$1" ]] || return 0
	: "${__cx_status:=$2}" # bash waits here for a command interrupted during its fork
	local "__cx_outcome=${3-aborted}" '__cx_hooks_read_only='
	if [[ $__cx_outcome == aborted && $__cx_phase == running ]]; then
		# The history has recorded this command; -p removes it.
		[[ ! -o history ]] || builtin history -p '' >/dev/null
		# From bash 5 on, an editing option prevents PROMPT_COMMAND from running here.
		[[ ${BASH_VERSINFO[0]} -gt 4 && (-o emacs || -o vi) ]] || __cx_outcome=aborted-with-hooks
	fi
	[[ $__cx_phase == idle ]] || ((BASH_VERSINFO[0] > 4)) || __cx_delete_epilogue_entry
	[[ $__cx_phase == idle ]] || __cx_save_user_settings
	builtin set +o history +o emacs +o vi
	builtin shopt -u promptvars
	builtin unset PROMPT_COMMAND || __cx_hooks_read_only=1
	[[ -z ${TMOUT-} ]] || builtin printf -v TMOUT %s '' || :
	[[ -z ${TMOUT-} ]] || __cx_hooks_read_only=1 # a new worker has TMOUT without that attribute
	builtin unset __cx_text __cx_debug_pause __cx_debug_next
	if ((__cx_status > 130)) || builtin jobs %+ >/dev/null; then
		{ __cx_begin_record jobs "$1" && __cx_send_jobs -l && __cx_end_record; } >&50
	fi
	builtin printf '%s\0' '' $'\036\035report' "$1" "$__cx_status" "${__cx_last_argument-}" "$__cx_outcome" "${PWD-}" "${VIRTUAL_ENV-}" "$__cx_last_background_pid" "$__cx_hooks_read_only" \
		${__cx_pipe_status[@]+"${__cx_pipe_status[@]}"} $'\036\035' >&50
	__cx_reported=$1
}

# Wraps the user's DEBUG and EXIT traps. $1 is the output of `trap -p DEBUG EXIT`.
__cx_wrap_traps() {
	local '__cx_user_exit_trap=' $'__cx_newline=\n' __cx_prologue
	__cx_prologue='__cx_begin_exit_trap "$?" && : __cx_'
	builtin eval "local -a __cx_words; __cx_words=($1)"
	# shellcheck disable=SC2154
	builtin set -- ${__cx_words[@]+"${__cx_words[@]}"}
	# shellcheck disable=SC2154
	while (($# >= 4)); do # trap, --, the text, the name
		if [[ -z $3 || $3 == - ]]; then # POSIX mode also lists those that are not set
			:
		elif [[ $4 == EXIT ]]; then
			__cx_user_exit_trap=$3
		elif [[ $3 != "$__cx_debug_guard"*$'\n'esac ]]; then
			builtin trap -- "$__cx_debug_guard$3"$'\n'esac DEBUG
		fi
		shift 4
	done
	[[ $__cx_user_exit_trap != "$__cx_prologue"* ]] || return 0
	# The user may have prepended commands to the output of `trap -p`.
	__cx_user_exit_trap=${__cx_user_exit_trap//"$__cx_prologue$__cx_newline"/}
	__cx_user_exit_trap=${__cx_user_exit_trap//"$__cx_prologue"/:}
	__cx_user_exit_trap=${__cx_user_exit_trap//"${__cx_newline}__cx_end_exit_trap"/}
	builtin trap -- "$__cx_prologue${__cx_user_exit_trap:+$__cx_newline$__cx_user_exit_trap${__cx_newline}__cx_end_exit_trap}" EXIT
}

# Delays the user's EXIT trap until cortex confirms the exit or disconnects. $1 is $?.
__cx_begin_exit_trap() {
	{ __cx_exit_command=$BASH_COMMAND __cx_debug_pause=''; } 2>/dev/null # before bash 5, a query would overwrite it
	{ ! __cx_in_subshell || return "$1"; } 2>/dev/null # a child inherits the trap until its words are expanded
	{ builtin set +o history; } 2>/dev/null # cortex saves the history, so bash must not
	{ if local -; then builtin set +x; fi; } 2>/dev/null
	builtin trap '' HUP
	__cx_wait_to_exit "$1" 2>/dev/null
	__cx_is_disconnected=1 # cortex's reply may clear it
	builtin eval -- "${__cx_exit_reply-}"
	return "$1"
}

# Makes __cx_end_exit_trap accept queries, even after an exit in the user's EXIT trap.
__cx_enable_exit_queries() {
	__cx_has_exit_queries=1 __cx_is_disconnected=''
	builtin declare -F exit >/dev/null || builtin eval 'function exit { local "__cx_previous_status=$?"; __cx_in_subshell || __cx_end_exit_trap; builtin exit "${1-$__cx_previous_status}"; }'
}

# Follows the user's EXIT trap, so that cortex can read its changes to the history.
__cx_end_exit_trap() {
	{ if local -; then builtin set +x; fi; } 2>/dev/null
	[[ -z ${__cx_has_exit_queries-} ]] || __cx_exit_reply='' __cx_wait_to_exit 0 2>/dev/null
}

# Sends an exit record with the status $1, and serves queries until the exit reply.
# shellcheck disable=SC2154
__cx_wait_to_exit() {
	local '__cx_message=' 'TMOUT=' || :
	builtin trap '' PIPE
	__cx_begin_record exit "${__cx_request-}" "$1" "$-" $'\036\035' || :
	builtin trap - PIPE
	while [[ -z ${__cx_exit_reply-} ]] && { __cx_read_message || (($? >= 128)); }; do
		[[ $__cx_message != 'query '* ]] || builtin eval -- "${__cx_message#* }"
	done
	return 0
}

# Blocks until the next request, with the terminal as the stderr of traps.
__cx_wait_for_request() {
	{ if local -; then builtin set +x; fi; } 2>/dev/null
	__cx_wait_for_reply_or_trap idle 2>&49
}

# Calls __cx_wait_for_reply again if a signal that has no trap, or SIGCHLD, interrupts it.
__cx_wait_for_reply_or_trap() {
	local '__cx_read_status=' 'TMOUT=' 2>/dev/null || :
	until __cx_wait_for_reply "$1"; do
		__cx_read_status=$?
		((__cx_read_status == 128)) || [[ $(builtin kill -l "$__cx_read_status") == CHLD ]] || return "$__cx_read_status"
	done
	return 0
}

__cx_in_subshell() { ((BASH_SUBSHELL > 0 || ${BASHPID:-$$} != $$)); }

# Succeeds if the job builtin "$@" in a subshell refers to cortex's tasks. In a background
# task, as in `wait %1 && make &`, it does until that task starts a job. In a line, it does
# in $( ), which has the shell's process group, and for `jobs` in a top-level pipeline.
__cx_refers_to_tasks() {
	{ if local -; then builtin set +u; fi; } 2>/dev/null
	if [[ -n ${__cx_is_task-} ]]; then
		[[ (-z $! || $__cx_is_task == without-jobs) && ($* == *%* || $* == wait*\ [1-9]*) ]]
		return "$?"
	fi
	[[ $* == *%* || ($1 != kill && $1 != wait) ]] || return 1
	[[ $1$BASH_SUBSHELL != jobs1 ]] || return 0
	local __cx_pid __cx_group
	__cx_pid=${BASHPID:-$$}
	if { IFS='' builtin read -r __cx_group <"/proc/$__cx_pid/stat"; } 2>/dev/null; then
		__cx_group=${__cx_group##*) } __cx_group=${__cx_group#* * } __cx_group=${__cx_group%% *}
	else
		__cx_group=$(builtin command -p ps -o pgid= -p "$__cx_pid")
	fi
	((__cx_group == $$))
}

# Sends the job builtin "$@" to cortex, and evaluates the reply.
# In bash 4.4, the return after `local -` adds the rest of a sourced file to the history.
__cx_run_job_builtin() {
	{ if [[ $- == *x* ]] && local -; then builtin set +x; fi; } 2>/dev/null
	local __cx_reply __cx_call __cx_error_status
	__cx_call=${BASHPID:-$$}.$((++__cx_call_count)) __cx_error_status=0
	if [[ -n ${__cx_is_disconnected-} ]] || { __cx_in_subshell && ! __cx_refers_to_tasks "$@"; }; then
		builtin "$@"
		return "$?"
	fi
	if ! __cx_in_subshell || { [[ -z ${__cx_is_task-} ]] && __cx_has_job %+; }; then
		__cx_begin_record call "$__cx_call" "$@"
		__cx_send_jobs -lr
		builtin jobs -ls
		__cx_end_record
	else # a single write, since a job's shell may write concurrently
		__cx_begin_record call "$__cx_call" "$@" '' '' '' $'\036\035'
	fi >&50
	# A trap interrupts read, as it does wait, only in POSIX mode. Before bash 5, leaving that mode is incomplete.
	if [[ $1 == wait && ! -o posix && ${BASH_VERSINFO[0]} -gt 4 ]]; then
		__cx_wait_for_reply_in_posix_mode "$__cx_call" || __cx_error_status=$?
	else
		__cx_wait_for_reply_or_trap "$__cx_call" || __cx_error_status=$?
	fi
	((__cx_error_status <= 128)) || return "$__cx_error_status"
	[[ $__cx_error_status == 0 || -z ${__cx_is_task-} ]] || builtin exit 1 # cortex has exited, so the queued command must not start
	[[ -n ${__cx_reply+set} ]] || __cx_reply='builtin "$@"'
	# `builtin eval` applies `set -e` even if its caller is a condition.
	builtin eval -- "{ builtin :; $__cx_reply"$'\n} || return "$?"'
}

# A POSIXLY_CORRECT=1 prefix would instead break relative paths for `.`.
__cx_wait_for_reply_in_posix_mode() {
	local -
	builtin set -o posix
	__cx_wait_for_reply_or_trap "$1"
}

jobs() { __cx_run_job_builtin jobs "$@"; }
fg() { __cx_run_job_builtin fg "$@"; }
bg() { __cx_run_job_builtin bg "$@"; }
disown() { __cx_run_job_builtin disown "$@"; }
wait() { __cx_run_job_builtin wait "$@"; }
kill() { __cx_run_job_builtin kill "$@"; }

# Runs a slash command. The jobs that bash has forked become tasks only when the line ends.
__cx_run_command() {
	{ if [[ $- == *x* ]] && local -; then builtin set +x; fi; } 2>/dev/null
	__cx_run_client "$@" && return 0
	local "__cx_error_status=$?"
	[[ $__cx_error_status != 1 ]] || ! __cx_has_job %+ ||
		builtin echo "cortex: run /$1 on the next line; a job in a loop, function or group becomes a task when its line ends" >&2
	return "$__cx_error_status"
}

# Succeeds if the job spec $1 is in bash's job table, even if that job has exited.
__cx_has_job() { builtin jobs -x builtin test "$1" -gt 0 2>/dev/null; }
