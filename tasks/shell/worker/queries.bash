# shellcheck shell=bash disable=SC2154,SC2034
# Queries that cortex runs between lines. Each sends the fields of its response.

# Only single builtins write to the channel, since a trap may print between two commands.
__cx_send_output() { builtin "$@" >&50; }
__cx_send_field() { builtin "$@" >&50; builtin printf '\0' >&50; }

# Sends the readline settings and the bindings of each keymap in "$@".
__cx_send_bindings() {
	local __cx_keymap __cx_kind
	__cx_send_output bind -v
	for __cx_keymap; do
		for __cx_kind in -p -s -X; do
			__cx_end_field
			__cx_send_output bind -m "$__cx_keymap" "$__cx_kind"
		done
	done
} <&47

# Sends the expansion of the prompt string $2, with $? set to $1.
__cx_send_prompt() {
	__cx_previous_status=$1 __cx_expanded=''
	builtin export 'CORTEX_TASK='
	builtin shopt "$__cx_saved_promptvars" promptvars
	__cx_expand_prompt "$2" >/dev/null <&47 2>&49
	builtin shopt -u promptvars
	__cx_disable_editing
	__cx_send_output printf %s "$__cx_expanded"
}

# Switches the input to readline, which then receives the keys in complete.go. Arguments:
# request ID, line, cursor, the settings to restore afterwards, and the menu-complete keys.
__cx_start_completion() {
	__cx_request=$1 __cx_line=$2 __cx_point=$3 __cx_readline_settings=$4 __cx_ps1=${PS1-} __cx_options=$-
	builtin export 'CORTEX_TASK='
	builtin printf -v PS1 %s '' || :
	builtin set +e -o emacs
	HISTFILE=/dev/null/none builtin set "$__cx_saved_history" history # determines whether ! is quoted
	builtin bind 'set completion-query-items 1' 'set page-completions off' 'set completion-display-width 0' 'set horizontal-scroll-mode on'
	[[ ${__cx_keys_bound-} ]] || __cx_bind_keys
	[[ -z $5 ]] || builtin bind 'set show-all-if-ambiguous off' '"\e[9000~": "\e[901~'"$5"'\e[904~"'
}

# Binds macros, so that no keys remain in the input for a completion function to read.
# The y confirms readline's prompt before a list.
__cx_bind_keys() {
	builtin bind -x '"\e[901~": __cx_set_line'
	builtin bind -x '"\e[904~": { __cx_send_completed_line; } 2>/dev/null'
	builtin bind -x '"\e[905~": READLINE_LINE="__cx_stop_completion || : __cx_"'
	builtin bind '"\e[902\t": complete' '"\e[903\t": possible-completions' '"\e[906~": accept-line' '"\e[907y": set-mark' \
		'"\e[9001\t": menu-complete' '"\e[9002\t": menu-complete-backward' \
		'"\e[908~": "\e[901~\e[902\t\e[907y\e[904~"' '"\e[909~": "\e[901~\e[903\t\e[907y\e[904~"'
	__cx_keys_bound=1
}

__cx_set_line() {
	READLINE_LINE=$__cx_line READLINE_POINT=$__cx_point
	exec 2>&49
}

__cx_send_completed_line() { __cx_begin_record completed "$__cx_request" "$READLINE_LINE" "$READLINE_POINT" $'\036\035'; }

__cx_stop_completion() {
	exec 2>/dev/null
	[[ ! -o history ]] || builtin history -p '' >/dev/null # removes this command's entry
	builtin printf -v PS1 %s "$__cx_ps1"
	builtin eval "builtin bind $__cx_readline_settings"
	builtin set +o emacs +o history
	[[ $__cx_options != *e* ]] || builtin set -e
}

# Sends the results of `compgen $1` for the prefix $2, quoted and followed by a space or /.
__cx_send_completions() {
	local __cx_word __cx_suffix __cx_tilde
	builtin compgen "$1" -- "$2" | while IFS='' builtin read -r __cx_word; do
		__cx_suffix=' ' __cx_tilde=${__cx_word%%[!~]*}
		[[ $1 != -f || ! -d ${__cx_word/#\~/$HOME} ]] || __cx_suffix=/
		__cx_send_output printf '%s%q%s\0' "$__cx_tilde" "${__cx_word#"$__cx_tilde"}" "$__cx_suffix"
	done
}

# Sends and unsets READLINE_LINE and READLINE_POINT after a `bind -x` command.
__cx_send_readline_line() {
	__cx_send_output printf '%s\0%s' "${READLINE_LINE-}" "${READLINE_POINT-}"
	builtin unset READLINE_LINE READLINE_POINT
}

# Implements shell-expand-line on READLINE_LINE.
__cx_expand_line() {
	local - 'IFS= ' __cx_words
	builtin set -f
	builtin eval "__cx_words=($READLINE_LINE"$'\n)' || return "$?"
	READLINE_LINE=${__cx_words[*]-} READLINE_POINT=${#READLINE_LINE}
}
