# shellcheck shell=bash
# bash's side of the channel. Each line is a complete command, because package script
# joins them on the first line of a script.

# Moves descriptor 19 to 50. bash cannot set close-on-exec, but it copies the
# flag from the duplicate (10) that it keeps while a redirection is in force.
{ exec 50>&10; } 19>&- || exit 99; exec 19>&-

# A record is its kind, its fields and an end marker, each terminated by NUL.
__cx_begin_record() { builtin printf '%s\0' '' $'\036\035'"$1" "${@:2}" >&50; }
__cx_end_field() { builtin printf '\0' >&50; }
__cx_end_record() { builtin printf '\0\036\035\0' >&50; }
__cx_send_jobs() { builtin jobs -rp; __cx_end_field; builtin jobs -sp; __cx_end_field; builtin jobs "$@"; }

# Reads one message. The reply for the EXIT trap may arrive early, so it is saved.
__cx_read_message() { builtin read -r -d '' -u 50 __cx_message && if [[ $__cx_message == 'exit '* ]]; then __cx_exit_reply=${__cx_message#* }; fi; }
# Sets __cx_reply to the reply to call $1, skipping replies to interrupted calls.
__cx_wait_for_reply() { local '__cx_message='; until [[ $__cx_message == "$1 "* ]]; do __cx_read_message || return "$?"; done; __cx_reply=${__cx_message#* }; }
