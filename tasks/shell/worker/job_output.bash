# shellcheck shell=bash disable=SC2154,SC2034
# The bash side of jobs.Outputs.

# Selects the descriptors for the stdout and stderr of the next job. Each that is the worker's
# terminal is replaced by 44, which the caller opens on __cx_job_path.
# Arguments: $?, which it returns, $_, the terminal's path, PIPESTATUS and $_. The user's stderr is on 44.
__cx_begin_job_output() {
	__cx_job_argument=$2 __cx_job_path=/dev/null __cx_job_stdout=1 __cx_job_stderr=2 __cx_job_statuses=("${@:4:$#-4}")
	__cx_in_subshell || __cx_call_job_outputs __cx_open_output
	if [[ $__cx_job_path != /dev/null ]]; then
		[[ ! /dev/fd/1 -ef $3 ]] || __cx_job_stdout=44
		[[ ! /dev/fd/44 -ef $3 ]] || __cx_job_stderr=44
	fi
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	return "$1"
}

# Sends the pid of the job, and expects no reply. It returns the first element of the saved PIPESTATUS.
__cx_end_job_output() {
	[[ $__cx_job_path == /dev/null ]] || __cx_begin_record call 0 __cx_assign_output "$!" '' '' '' $'\036\035'
	return "${__cx_job_statuses[0]-0}"
}

# Sends the call $1 and evaluates the reply, unless the channel is at EOF: a disowned line outlives cortex.
__cx_call_job_outputs() {
	local __cx_reply "__cx_call=${BASHPID:-$$}.$((++__cx_call_count))"
	! builtin read -r -t 0 -u 50 || return 0
	__cx_begin_record call "$__cx_call" "$1" '' '' '' $'\036\035'
	if __cx_wait_for_reply_or_trap "$__cx_call"; then builtin eval -- "$__cx_reply"; fi
}

# Evaluates $1, the reply to the job builtin in the other arguments, then has the jobs' output forwarded.
__cx_evaluate_and_flush() {
	local '__cx_wait_status=0'
	__cx_evaluate_reply "$@" || __cx_wait_status=$?
	__cx_call_job_outputs __cx_flush_outputs
	return "$__cx_wait_status"
}

__cx_evaluate_reply() { builtin eval -- "{ builtin shift; $1"$'\n} || return "$?"'; }
