# shellcheck shell=bash disable=SC2154,SC2034
# The bash side of checkpoint.go.

# As in channel.bash, the descriptors become close-on-exec.
[[ ! -e /dev/fd/18 ]] || { { exec 51>&10; } 18>&-; { exec 52<&10; } 17<&-; exec 17<&- 18>&-; }

# Forks a checkpoint and prints its pid. It runs in a command substitution, so that the worker
# has neither a job nor a new $!. The checkpoint shares the worker's process group.
# $1 is nonempty if the user has opened or redirected a descriptor.
__cx_fork_checkpoint() {
	builtin trap - DEBUG ERR RETURN
	builtin trap '' HUP INT QUIT TERM TSTP TTIN TTOU USR1 USR2 ALRM
	builtin set +efuC
	__cx_run_checkpoint "$1" &
	builtin printf %s "$!"
}

# Blocks until SIGURG, which makes it serve queries, or until cortex exits.
__cx_run_checkpoint() {
	[[ -z ${TMOUT-} ]] || builtin printf -v TMOUT %s '' # keeps its attributes
	__cx_release_resources "$1"
	builtin trap __cx_serve_checkpoint_queries URG
	while builtin read -r -u 52 __cx_message || (($? > 128)); do :; done
}

__cx_serve_checkpoint_queries() {
	builtin trap '' URG
	# shellcheck disable=SC2016
	[[ -n $BASHPID ]] || __cx_pid=$(exec /bin/sh -c 'echo $PPID') # bash 3.2
	while __cx_wait_for_reply "${BASHPID:-$__cx_pid}"; do builtin eval -- "$__cx_reply"; done
	builtin exit
}

# Releases the working directory and the user's descriptors, which would block umount, retain
# locks and delay EOF. The worker waits until stdout closes. $1 is as for __cx_fork_checkpoint.
__cx_release_resources() {
	local GLOBIGNORE PWD OLDPWD '__cx_redirections='
	builtin cd / || :
	[[ -n $1${__cx_descriptors[*]-} ]] || exec >/dev/null # without /proc, $1 is incomplete
	for __cx_fd in /dev/fd/*; do
		case ${__cx_fd##*/} in
		[012] | 5[12]) ;;
		*) __cx_redirections+=" ${__cx_fd##*/}>&-" ;;
		esac
	done
	builtin eval "exec $__cx_redirections"
	exec 50>&51 51>&- 0<>/dev/null 1>&0 2>&0 47<&0
}

# Arguments: $?, $_, the number of the pause, and the output of `trap -p` as for __cx_end_line.
__cx_begin_pause() {
	__cx_pause_status=$1 __cx_pause_argument=$2 __cx_pause_number=$3
	[[ -z $4 ]] || __cx_wrap_traps "$4" || :
}

# Ends the previous record, sets __cx_reply to the next query, and begins the record of its response.
__cx_read_query() {
	if [[ -n $__cx_pause_number ]]; then
		local __cx_phase __cx_last_background_pid '__cx_has_saved_descriptors='
		__cx_save_user_settings
		__cx_begin_pause_record __cx_pause
		__cx_send_output printf %s "$__cx_pause_number"
		__cx_pause_number=''
	fi
	__cx_send_output printf '\0\0\0\0\036\035\0' # an empty job listing
	__cx_wait_for_reply_or_trap "$__cx_pause_call" || builtin return 1
	[[ $__cx_reply != __cx_resume* ]] || builtin return 1
	__cx_begin_pause_record __cx_answer
}

__cx_begin_pause_record() {
	__cx_pause_call=$$.$((++__cx_call_count))
	__cx_begin_record call "$__cx_pause_call" "$1"
}

__cx_end_pause() {
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	return "$__cx_pause_status"
}
