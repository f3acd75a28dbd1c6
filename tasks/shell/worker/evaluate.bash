# shellcheck shell=bash disable=SC2154,SC2034,SC2016
# The bash side of syntax.RewriteSourceCommands.

# Sets __cx_code to the text that replaces the code of an eval or source command, or to '' if
# it can run unchanged. Arguments: $?, which it returns, $_, the interactive shell's $$, and the command.
__cx_load_code() {
	{ if [[ $- == *x* ]] && local -; then builtin set +x; fi; } 2>/dev/null
	__cx_code_argument=$2 __cx_code='' __cx_code_words=("${@:5}")
	__cx_request_rewrite "${@:3}"
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	return "$1"
}

# Arguments: the interactive shell's $$, the name of the builtin, and its operands.
__cx_request_rewrite() {
	local "__cx_path=${3-}" '__cx_contents=' '__cx_pid=0' __cx_job_pid __cx_directory __cx_call __cx_reply 'IFS=:'
	if [[ $2 == eval ]]; then
		[[ ${3-} != -- ]] || builtin set -- "$1" "$2" "${@:4}"
		builtin printf -v __cx_contents ' %s' "${@:3}"
		__cx_path='eval'
	else
		if [[ $__cx_path != */* ]] && builtin shopt -q sourcepath; then
			for __cx_directory in ${PATH-}; do
				[[ ! -f $__cx_directory/$__cx_path ]] || { __cx_path=$__cx_directory/$__cx_path && break; }
			done
		fi
		[[ $__cx_path != /dev/stdin && $__cx_path != /dev/fd/* ]] || return 0 # reading could consume it
		[[ ! -f $__cx_path || ! -r $__cx_path ]] || IFS='' builtin read -r -d '' __cx_contents <"$__cx_path" || :
	fi
	[[ $1 == "$$" ]] || __cx_pid=$1
	if ! __cx_may_need_rewrite "$__cx_contents"; then
		[[ $__cx_pid == 0 || $__cx_contents != *'$$'* ]] || __cx_begin_record call none __cx_report_stale_pids "$__cx_path" '' '' '' $'\036\035'
		return 0
	fi
	__cx_find_job_pid
	__cx_call=${BASHPID:-$$}.$((++__cx_call_count))
	# A job's shell may write concurrently, and printf makes a separate write for each line.
	if [[ $2 == eval ]]; then __cx_contents=${__cx_contents//$'\n'/$'\037'}; else __cx_contents=$__cx_path; fi
	__cx_begin_record call "$__cx_call" __cx_rewrite "$2" "$__cx_contents" "$__cx_pid" "$__cx_job_pid" "${PWD-}" "${HOME-}" '' '' '' $'\036\035'
	if __cx_wait_for_reply_or_trap "$__cx_call" && [[ $__cx_reply == __cx_code=* ]]; then builtin eval -- "$__cx_reply"; fi
}

# Succeeds if cortex must inspect the code $1. Concurrent subshells would read each other's
# replies, so one other than a task's calls only for the $! of a job of another bash.
__cx_may_need_rewrite() {
	[[ -z ${__cx_is_disconnected-} && $1 != *$'\037'* ]] || return 1
	if ! __cx_in_subshell || [[ -n ${__cx_is_task-} && $BASH_SUBSHELL == 1 ]]; then
		case $1 in *'$!'* | *'${!'* | *'$$'* | *'${$}'* | *jobs* | *source* | *'. '* | *eval*) return 0 ;; esac
		return 1
	fi
	[[ $1 == *'$!'* || $1 == *\$\{\![:\}-]* ]] && __cx_find_job_pid && [[ -n $__cx_job_pid ]]
}

# Sets __cx_job_pid to the value for $! if another bash has started that job, and otherwise to ''.
__cx_find_job_pid() {
	if [[ $- == *u* ]] && local - 2>/dev/null; then builtin set +u; fi # before bash 5, `set -u` rejects even ${!-}
	__cx_job_pid=${__cx_last_job[${!:-0}]-}
}
