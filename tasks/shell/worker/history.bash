# shellcheck shell=bash disable=SC2154,SC2034
# The worker's history is off between lines, so cortex adds each typed line itself.

__cx_add_history_entry() { [[ $__cx_saved_history == +o ]] || builtin history -s -- "$1"; }

# Adds each argument to the list. Sends the last entry first and after each argument.
__cx_add_history_entries() {
	local __cx_entry
	__cx_send_output history 1
	for __cx_entry; do
		__cx_add_history_entry "$__cx_entry"
		__cx_end_field
		__cx_send_output history 1
	done
}

# Deletes the last entry if it is internal. bash records the epilogue if the text has enabled
# the history, and before bash 5 also after eval or source, and in the EXIT trap.
__cx_delete_epilogue_entry() {
	local __cx_last_entry
	__cx_last_entry=$(HISTTIMEFORMAT='' builtin history 1)
	[[ $__cx_last_entry != *'  { __cx_end_line '* && $__cx_last_entry != *'  __cx_begin_exit_trap '* ]] || builtin history -d $((${__cx_last_entry%%  [\{_]*}))
}

# Sends the entries that the history file lacks. The subshell keeps them marked as unsaved.
__cx_send_unsaved_history() { __cx_send_output printf %s "$(builtin history -a /dev/stdout)"; }

# Sends HISTFILE, HISTFILESIZE, HISTSIZE, the unsaved entries, and the list in file format.
__cx_send_history() {
	__cx_delete_epilogue_entry
	__cx_send_output printf '%s\0' "${HISTFILE-}" "${HISTFILESIZE-}" "${HISTSIZE-}"
	__cx_send_unsaved_history
	__cx_send_output printf '\0%s' "$(builtin history -w /dev/stdout)"
}

# Replaces the list by the file $1, or $HISTFILE if $1 is empty, followed by the other
# arguments as unsaved entries.
__cx_set_history() {
	local HISTIGNORE "HISTCONTROL=${HISTCONTROL-}" __cx_entry
	[[ $HISTCONTROL == *erasedups* ]] && HISTCONTROL=erasedups || HISTCONTROL=''
	builtin history -c
	[[ -z $1${HISTFILE-} ]] || builtin history -r "${1:-$HISTFILE}" || : # there may be no file yet
	for __cx_entry in "${@:2}"; do builtin history -s -- "$__cx_entry"; done
	return 0
}

# Runs history expansion in a subshell, so the list is unchanged. Each argument is a step:
#   =TEXT   appends TEXT to the current statement
#   !TEXT   also starts a field, which is = and the expansion of TEXT unless that fails
#   ?EVENT  appends ? to the field if the expansion failed although EVENT exists
#   .       adds the current statement to the list
__cx_expand_history() {
	[[ $- != *H* || $__cx_saved_history != -o ]] || (
		__cx_entry=''
		for __cx_step; do
			__cx_line=${__cx_step:1}
			case $__cx_step in
			'='*) __cx_entry+=$__cx_line ;;
			'!'*)
				__cx_end_field
				__cx_expanded=$(builtin history -p -- "$__cx_line") && builtin printf '=%s' "$__cx_expanded"
				__cx_error_status=$?
				__cx_entry+=${__cx_expanded:-$__cx_line}
				;;
			'?'*) ((__cx_error_status == 0)) || ! builtin history -p -- "$__cx_line" >/dev/null || builtin printf '?' ;;
			*) builtin history -s -- "${__cx_entry%$'\n'}" && __cx_entry='' ;;
			esac
		done
	) >&50
}

# Within eval, fc would treat its own entry as the previous command.
# shellcheck disable=SC2016
fc() { builtin eval '[[ ! -o history ]] || HISTFILE=/dev/null/none builtin set -o history; builtin fc "$@"'; }
