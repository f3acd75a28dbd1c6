# shellcheck shell=bash disable=SC2154,SC2317 # channel.bash sets __cx_reply, which returns
# The functions that Input.EnableCallbacks defines, after those of channel.bash. Each line
# is a complete command, because they are joined into one line of the script. Callers
# discard the `set -x` trace, and save the script's stderr on descriptor 47.

__cx_main_pid=$$
__cx_is_main_shell() { [[ ${BASHPID:-$$} == "$__cx_main_pid" ]]; }

# Removes the export attribute that `set -a` gives to the __cx_ variables.
__cx_unexport_variables() { [[ $- != *a* ]] || builtin export -n "${!__cx_@}"; }

# Evaluates replies from cortex until one of them executes `return`.
__cx_serve_requests() { while __cx_wait_for_reply 0; do __cx_unexport_variables; builtin eval -- "$__cx_reply"; done; builtin exit; }

# Tests whether $! has changed. Under `set -u`, bash 4.4 rejects even ${!:-}.
__cx_has_new_job() { local "flags=$-" last; builtin set +u; last=$!; [[ $flags != *u* ]] || builtin set -u; [[ $last != "${__cx_last_listed_pid-}" ]]; }

# As the first command of a pipeline, `jobs` uses a copy of the job table, so the script
# can still wait for the jobs that have exited.
__cx_send_new_jobs() { __cx_has_new_job || return 0; { __cx_last_listed_pid=$!; __cx_begin_record jobs; builtin jobs -p; __cx_end_field; jobs -l >&50 | :; __cx_end_record; } >&50; }
__cx_report_status() { jobs -x __cx_send_status "$1" | :; }
__cx_send_status() { local 'status=0'; __cx_begin_record status "$1"; builtin wait "$1" 2>&1 || status=$?; __cx_end_field; builtin echo "$status"; __cx_end_record; } >&50

__cx_send_exec_context() { builtin umask -p; builtin export -p; __cx_end_field; builtin export -pf; }
# Sends a call and blocks for the reply. With an argument and $? = 0, it omits the ExecContext.
__cx_call() { if [[ $?$# == 01 ]]; then __cx_begin_record call $'\036\035'; else __cx_send_new_jobs; __cx_begin_record call "$PWD"; __cx_send_exec_context; __cx_end_record; fi >&50; __cx_serve_requests; }

# __cx_begin_job and __cx_end_job enclose a job that writes to descriptors 48 and 49. The
# reply to __cx_begin_job opens those, and exports CORTEX_TASK to mark the job's processes.
__cx_send_state() { builtin umask -p; builtin declare -p; builtin declare -f; __cx_end_field; builtin alias -p; builtin shopt -p; builtin set +o; }
__cx_begin_job() { local "__cx_previous_status=$?"; if __cx_is_main_shell; then __cx_send_new_jobs; __cx_marker=${CORTEX_TASK-}; { __cx_begin_record job "$1" "$PWD"; __cx_send_state; builtin printf '\0%s' "$0" "${@:2}"; __cx_end_record; } >&50; __cx_serve_requests; else exec 48>&1 49>&47; fi; return "$__cx_previous_status"; }
__cx_end_job() { exec 48>&- 49>&-; __cx_is_main_shell || return 0; CORTEX_TASK=$__cx_marker; [[ $CORTEX_TASK ]] || builtin unset CORTEX_TASK; { __cx_last_listed_pid=$!; __cx_unexport_variables; __cx_begin_record forked "$!"; builtin jobs -p %% || :; __cx_end_record; } >&50; __cx_serve_requests; }

# `wait` returns once the jobs' output has been forwarded. Without arguments, the builtin
# discards their statuses, so those are sent first. A trap interrupts `command wait`, but
# in bash 4.4 not `builtin wait`. Without arguments it first reports exited jobs, since a running
# one may be in /wait for them.
__cx_wait_for_each_job() { local $'IFS=\n' pids pid status; pids=$(builtin jobs -rp); __cx_sync_jobs || :; for pid in $pids; do status=0; command wait "$pid" || status=$?; ! builtin kill -0 "$pid" || return "$status"; __cx_begin_record status "$pid" '' "$status" $'\036\035'; done; }
__cx_wait_for_jobs() { local '__cx_previous_status=0'; __cx_send_new_jobs; if (($#)); then command wait "$@" 2>&47; else __cx_wait_for_each_job; fi || __cx_previous_status=$?; __cx_begin_record waited $'\036\035'; __cx_serve_requests; (($# || __cx_previous_status)) || builtin wait; return "$__cx_previous_status"; }
wait() { if __cx_is_main_shell; then __cx_wait_for_jobs "$@"; else command wait "$@" 2>&47; fi; } 47>&2 2>/dev/null

# Lets cortex adopt new jobs, collect exit statuses and forward output. It preserves $?.
__cx_sync_jobs() { local "__cx_previous_status=$?"; if __cx_is_main_shell; then __cx_send_new_jobs; __cx_begin_record waited $'\036\035'; __cx_serve_requests; fi; return "$__cx_previous_status"; }

# Runs a slash command. The main shell must answer requests for its jobs' statuses meanwhile,
# so the client runs asynchronously, started by a command substitution to preserve $!.
# It is started again if stdin or stdout is closed.
# The main shell cannot answer while it waits for a subshell; see SubshellVariable.
__cx_start_client() { : "$({ builtin set +x; builtin trap : INT; __cx_run_client "$@" <&46 >&48 2>&47 46<&- 47>&- 48>&- && :; __cx_begin_record finished "$?" "${BASHPID-}" $'\036\035'; } >/dev/null &)"; } 46<&0 48>&1
__cx_run_command() { if __cx_is_main_shell; then __cx_sync_jobs; __cx_start_client "$@" || __cx_start_client "$@" </dev/null || __cx_start_client "$@" </dev/null >/dev/null; __cx_serve_requests; else CORTEX_IN_SUBSHELL=1 __cx_run_client "$@" 2>&47; fi; } 47>&2 2>/dev/null
