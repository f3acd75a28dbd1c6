# shellcheck shell=bash disable=SC2154

# Sends the part of a snapshot whose cost is independent of the number of variables and
# functions, except the traps, some of which a function cannot list. $1 is the key of the previous
# snapshot's options, and the other arguments are the positional parameters. The options take a
# write each, so they are listed only if the key has changed. Before bash 4.1, it is empty.
__cx_send_summary() {
	local "__cx_word=${BASH_CMDS[*]-}" # expanding BASH_CMDS refreshes what declare prints
	local "__cx_key=${BASHOPTS:+$BASHOPTS,$SHELLOPTS}" "__cx_numbers=${__cx_debug_next:+temporary }$__cx_redirected" '__cx_stack=' '__cx_parameters='
	if [[ -z $__cx_key || $__cx_key != "$1" ]]; then
		__cx_send_output shopt -p # in bash 4.4, -s can omit an enabled option
		__cx_send_output set +o
	fi
	for __cx_word in ${__cx_descriptors[@]+"${__cx_descriptors[@]}"}; do [[ ! -e /dev/fd/$__cx_word ]] || __cx_numbers+="$__cx_word "; done
	[[ -z ${DIRSTACK[1]+set} ]] || builtin printf -v __cx_stack '%q\n' "${DIRSTACK[@]:1}"
	(($# == 1)) || builtin printf -v __cx_parameters '%q ' set -- "${@:2}"
	builtin printf '%s\0' '' "$__cx_key" "${PWD-}" "${SECONDS-0}" "$__cx_stack" "$__cx_parameters" "$__cx_numbers" >&50
	builtin umask -p >&50
	builtin alias -p >&50
	builtin printf '\0' >&50
}

# Sends the rest of a snapshot. It runs in a checkpoint, since bash takes quadratic time to
# list variables and functions.
__cx_send_contents() {
	if ((BASH_VERSINFO[0] > 3)); then
		__cx_send_output declare -p
	else
		for __cx_word in $(builtin compgen -v); do __cx_send_output declare -p "$__cx_word"; done
	fi
	__cx_end_field
	__cx_send_field declare -f
	__cx_send_field ulimit -Sa
	__cx_send_field ulimit -Ha
	__cx_send_field enable -a
	__cx_send_output complete -p
}

# Sends a list of builtins that includes those among "$@". bash can be built without compgen.
__cx_send_builtins() {
	local __cx_word
	builtin compgen || { __cx_send_output enable -a; return 0; }
	for __cx_word; do __cx_send_output compgen -b -- "$__cx_word"; done
}

# Sends the output of `declare $1` for each name in the other arguments.
__cx_send_declarations() {
	local __cx_word
	for __cx_word in "${@:2}"; do __cx_send_field declare "$1" -- "$__cx_word"; done
}
