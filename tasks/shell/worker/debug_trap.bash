# shellcheck shell=bash disable=SC2154,SC2034,SC2016
# The wrapper of the user's DEBUG trap: __cx_debug_guard, the user's action, and esac. It skips
# internal commands, and evaluates __cx_debug_dispatch for a command that has a marker of
# syntax.MarkRewrittenCommands, and for the first command after __cx_debug_pause is set.
__cx_debug_guard='\command eval -- "$__cx_debug_dispatch"; { __cx_end_dispatch "$__cx_debug_argument" && : "$_"; } 2>/dev/null'
__cx_debug_guard='case $BASH_COMMAND${FUNCNAME-} in *__cx_as_typed+?\\x*) '$__cx_debug_guard';; *__cx_*) ;; ${__cx_debug_pause:+*}) '$__cx_debug_guard';; *) '

# Evaluates the trap with the typed BASH_COMMAND, and then the pending pause. It is not a function,
# which would hide the DEBUG and ERR traps and the positional parameters.
__cx_debug_dispatch='{ __cx_begin_dispatch "$?" "$(builtin trap -p DEBUG)" "$_" && : "$_"; } 2>/dev/null
BASH_COMMAND=$__cx_debug_command \command eval -- "$__cx_debug_action"
{ \command eval -- "$__cx_debug_next"; } 2>/dev/null'

# Sets the variables of __cx_debug_dispatch. Arguments: $?, which it returns, the output of `trap -p DEBUG`, and $_.
__cx_begin_dispatch() {
	builtin eval "builtin set -- $1 $2" # $?, trap, --, the text, the name
	__cx_debug_action=${4-}$'\n{ __cx_debug_status=$? __cx_debug_argument=$_; } 2>/dev/null'
	__cx_debug_command=$BASH_COMMAND __cx_debug_next=${__cx_debug_pause-} __cx_debug_pause=''
	[[ $__cx_phase == running ]] && ! __cx_in_subshell || __cx_debug_next=''
	if [[ $BASH_COMMAND == *__cx_as_typed+?\\x* ]]; then
		__cx_debug_command=${BASH_COMMAND##*__cx_as_typed+\'} # the last marker is that of the outermost command
		builtin printf -v __cx_debug_command %b "${__cx_debug_command%%\'*}"
	fi
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	builtin return "$1"
}

# Returns the status of the user's action, with which extdebug can skip the command.
__cx_end_dispatch() {
	__cx_debug_next=''
	[[ $- != *a* ]] || builtin export -n "${!__cx_@}"
	builtin return "$__cx_debug_status"
}
