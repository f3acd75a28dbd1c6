# shellcheck shell=bash
# Completion of cortex's flags and verbs, for bash.

# Prints the first column of a listing, without the brackets around a task's number.
_cortex_numbers() {
	local first
	command cortex "$@" 2>/dev/null | while read -r first _; do
		first=${first//[][]/}
		if [[ $first == [0-9]* ]]; then
			printf '%s\n' "$first"
		fi
	done
}

# Prints the last column of the list of sessions, which follows the task count.
_cortex_session_names() {
	command cortex sessions 2>/dev/null | sed -nE 's/.* [0-9]+ tasks? +([A-Za-z][A-Za-z0-9_-]*)$/\1/p'
}

_cortex() {
	local current=${COMP_WORDS[COMP_CWORD]} verb='' flag='' session=() words='' i word
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $flag && $word == = ]]; then # bash cuts --flag=value into three words
			continue
		elif [[ $flag ]]; then
			[[ $flag == --session ]] && session=(--session "$word")
			flag=''
		elif [[ $word =~ ^--(session|mode|config|name|port|text|timeout)$ || $word == -n ]]; then
			flag=$word
		elif [[ $word == -* ]]; then
			continue
		elif [[ $verb == start ]]; then # the rest belongs to the command
			compopt -o default 2>/dev/null
			return
		elif [[ ! $verb ]]; then
			verb=$word
		fi
	done
	[[ $flag && $current == = ]] && current=''

	case ${flag:-$verb} in
	--session | attach) words="$(_cortex_numbers sessions) $(_cortex_session_names)" ;;
	--mode) words='sh py ask graph' ;;
	-n | --name | --port | --text | --timeout | sessions | ask) ;;
	tasks) words='--json --session' ;;
	logs) words='all -f -n --session' ;;
	kill) words='all --session' ;;
	name) words='--session' ;;
	restart) words='all --current-env --session' ;;
	wait) words='--port --text --timeout --session' ;;
	start)
		words='--name --session'
		[[ $current == -* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
		;;
	'')
		words='attach sessions tasks logs kill start restart wait name ask up'
		words+=' --command --config --errexit --help --interactive --login --mode --nounset --session --version --xtrace'
		compopt -o default 2>/dev/null
		;;
	*) compopt -o default 2>/dev/null ;; # a file for --config, or a script's arguments
	esac
	if [[ ! $flag && $verb =~ ^(logs|kill|restart|wait|name)$ && $current != -* ]]; then
		words+=" $(_cortex_numbers "${session[@]}" tasks)"
		words+=" $(command cortex "${session[@]}" tasks --json 2>/dev/null | grep -o '"name":"[A-Za-z0-9_-]*"' | cut -d '"' -f 4)"
	fi
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _cortex cortex
