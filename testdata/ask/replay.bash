#!/usr/bin/env bash
# A mock agent CLI that replays the stream named in the prompt. A stream is a file of the
# scenario, or a recording of Claude Code 2.1.358 against a stub API.
# If ~/old exists, the mock rejects the options that old CLI versions lack.
set -eu
echo "$@" >~/args

read_message() {
	IFS= read -r message || exit 0
	printf '%s\n' "$message" >>~/received
}

send_reply() {
	[[ $message =~ \"id\":([0-9]+) ]]
	printf '{"id":%s,%s}\n' "${BASH_REMATCH[1]}" "$1"
}

open_thread() {
	while read_message; do
		case $message in
		*'"turn/start"'*) return ;;
		*'"initialize"'*) send_reply '"result":{"userAgent":"cortex/'"${REPLAY_VERSION:-0.182.0}"' (Linux)"}' ;;
		*'"configRequirements/read"'*) send_reply '"result":{"requirements":{"cliAuthCredentialsStore":"'"${REPLAY_STORE:-}"'"}}' ;;
		*'"account/login/start"'*) send_reply '"result":{"type":"apiKey"}' ;;
		*'"config/read"'*) send_reply "\"result\":$(cat ~/layers.json)" ;;
		*'"thread/resume"'*)
			if [[ -e ~/thread-deleted ]]; then
				send_reply '"error":{"code":-32600,"message":"no rollout found for thread id T1"}'
				continue
			fi
			;;&
		*'"thread/'*) send_reply '"result":{"thread":{"id":"T1","path":"'"$HOME"'/rollout"},"approvalPolicy":"on-request","sandbox":{"type":"'"${REPLAY_SANDBOX:-readOnly}"'"}}' ;;
		esac
	done
}

# Prints the stream file $1. After a request it blocks until the reply arrives.
# A line that starts with "$ " is evaluated instead of printed.
replay_stream() {
	while IFS= read -r line <&3; do
		if [[ $line == '$ '* ]]; then
			eval "${line#$ }"
			continue
		fi
		printf '%s\n' "$line"
		if [[ $line =~ (\"control_request\"|requestApproval\"|/request\") ]]; then
			read_message
		fi
	done 3<"$1"
}

if [[ -e ~/old && $* =~ (app-server|--permission-prompt-tool|--setting-sources) ]]; then
	echo "error: unknown option '${BASH_REMATCH[1]}'" >&2
	exit 1
fi
if [[ $* =~ --settings\ ([^ ]+) ]]; then
	cp "${BASH_REMATCH[1]}" ~/settings
fi
case $1 in
execpolicy)
	[[ $* != *invalid.rules* ]] || exit 1
	[[ $* != *'-- rm '* ]] || echo '{"decision":"forbidden"}'
	exit 0
	;;
app-server) open_thread ;;
*) read_message ;;
esac
printf '%s\n' "$message" >~/prompt

name=$(grep -oE '(claude|codex)-[a-z0-9-]+' <<<"$message" | tail -n 1)
if [[ $message == *'after noise'* ]]; then
	printf '%s\n' 'not JSON' '{"type":"new-kind","message":7}' '[]'
	printf '{"type":"user","message":"%s"}\n' "$(head -c 3000000 /dev/zero | tr '\0' x)"
fi
if [[ -e ~/$name ]]; then
	replay_stream ~/"$name"
else
	replay_stream ~/streams/"$name".jsonl
fi
cat >/dev/null # like the real CLIs, it runs until EOF on stdin
case $name in *-nologin | *-401 | *-unknown) exit 1 ;; esac
