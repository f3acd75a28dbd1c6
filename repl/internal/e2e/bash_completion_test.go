package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"cortex/repl/internal/ptytest"
)

// recordLineRC binds Ctrl-X Ctrl-L to append the input line to ~/.recorded, with ‸ at the cursor, and
// to clear the line.
const recordLineRC = `
PS1='$ '
record() {
	((BASH_VERSINFO > 4)) || local LC_ALL=C
	printf '%s‸%s\n' "${READLINE_LINE:0:READLINE_POINT}" "${READLINE_LINE:READLINE_POINT}" >>~/.recorded
	READLINE_LINE= READLINE_POINT=0
}
for keymap in emacs vi-insert vi-command; do bind -m $keymap -x '"\C-x\C-l": record'; done
`

// startBash starts the interactive bash that is the reference for cortex.
func startBash(f *fixture) *fixture {
	f.t.Helper()
	var err error
	f.Terminal, err = ptytest.Start(f.newCommand("bash", "-i"))
	f.requireNoError(err)
	f.expectScreen(`^\$$`)
	return f
}

// recordLine types keys, and returns the resulting input line.
func recordLine(f *fixture, keys string) string {
	f.t.Helper()
	f.writeFile(".recorded", "")
	if strings.HasSuffix(keys, "\t") { // the next key would cancel a slow completer
		f.SendText(keys)
		f.requireNoError(ptytest.WaitForIdle(f.Terminal))
		keys = ""
	}
	f.SendText(keys + "\x18\x0c")
	f.requireNoError(f.WaitForCondition(fmt.Sprintf("the input line after %q", keys),
		func() bool { return strings.HasSuffix(f.readFile(".recorded"), "\n") }))
	f.requireNoError(f.WaitForCondition("an empty line", func() bool {
		row, _ := f.Cursor()
		return row == "$"
	}))
	return strings.TrimSuffix(f.readFile(".recorded"), "\n")
}

// replaceBash backgrounds a command with Ctrl-B, so that cortex replaces the interactive shell.
func replaceBash(f *fixture) {
	f.t.Helper()
	f.SendText("echo running; sleep 100\r")
	f.expectScreen(`^running$`)
	f.finishLine("ctrl-b")
	f.runLine(":")
}

const completionRC = `
. /usr/share/bash-completion/bash_completion
alias gco='git checkout' ll='ls -l'
my_function() { :; }
my_variable=1 my_directory=~/src
complete -W 'alpha alpine beta "two\ words" key=value host:port' words
complete -C 'printf "%s\n" from-command; :' external
complete -o nospace -W 'tight=' tight
complete -d directories
complete -f -X '!*.txt' texts
complete -P '<' -S '>' -W inner wrapped
complete -o default -W '' fallback
_opt() { compopt -o nospace; COMPREPLY=("$2-no-space"); }; complete -F _opt opt
_context() { COMPREPLY=("$COMP_CWORD.$COMP_POINT.$COMP_KEY.$COMP_TYPE.${#COMP_WORDS[@]}"); }; complete -F _context context
_quoted() { compopt -o filenames; COMPREPLY=('a b&c'); }; complete -F _quoted quoted
_failing() { COMPREPLY=(partial); return 1; }; complete -F _failing failing
_noisy() { echo noise; echo more >&2; COMPREPLY=(quiet); }; complete -F _noisy noisy
`

var completionFiles = map[string]string{
	".ssh/config": "Host webserver\nHost database\nHost dataflow\n", "Makefile": "build:\nbundle:\nclean:\ninstall-all:\n",
	"src/main.c": "", "src/util.c": "", "src/deep/er/file.go": "", "notes.txt": "", "notes.md": "", "README": "",
	"my files/in side.txt": "",
	"it's.txt":             "", "a$b.txt": "", "x&y (1).txt": "", "host:file": "", "k=v.conf": "", "café.txt": "", "日本語.txt": "",
	"star*.txt":  "",
	`back\slash`: "", "bang!.txt": "", `dq"uote`: "", "-dash": "", ".hidden": "", "user@home": "",
}

// completionInputs are the completion inputs. Tab is pressed at ‸, by default at the end of the line.
const completionInputs = `git chec
git checkout fea
git checkout feature/o
git checkout 
git sta
git stat
git commit --am
git log --onel
git log --pretty=ful
git log --date=rel
git diff main..fea
git show main:src/ma
git add not
git push ori
git push origin main:fea
git config user.em
git -C . swit
git branch -d rel
git remote ad
git stash po
gco not
make 
make cl
make bu
make bui
make inst
make -f Makef
make -C sr
make --dry
ssh we
ssh da
ssh datab
ssh me@we
ssh -o StrictH
ssh -o StrictHostKeyChecking=a
ssh -F .ssh/con
scp notes.t
scp notes.txt webs
rsync --dry
tar xf arch
tar xf archive.tar sr
tar --extr
tar czf out.tgz sr
tar --file=arch
ls --col
ls --color=al
ls --almo
grep --incl
dd if=notes.t
dd conv=notr
find . -ty
find . -type 
find sr
cat host:f
cat host\:f
cat k=
cat k\=v
cat user@
PATH=/usr/bin:~/sr
X=notes.t
cat my
cat my\ f
cat my\ files/in
cat "my f
cat 'my f
cat "my files/in
cat it
cat "it
cat 'it
cat a\$
cat x
cat "x
cat caf
cat 日
cat café.txt 日本
cat sta
cat back
cat bang
cat "bang
cat dq
cat ./-d
cat .hid
cat src/deep/e
cat src/
cat ~/REA
cat $HOME/REA
cat $my_directory/ma
cat REA*
cat nothing-here
cd sr
cd ~/src/d
cd /us
cd ~roo
echo $my_v
echo ${my_v
echo "$my_v
my_fu
unam
./sr
/usr/bin/unam
sudo git chec
sudo make cl
sudo unam
env X=1 git chec
X=1 git chec
time make cl
true; git chec
true;make cl
true && make cl
ls | grep --incl
echo $(git chec
echo $(unam
echo "$(cat REA
echo ` + "`unam" + `
(cd sr
{ make cl
if make cl
cat <REA
echo >notes.m
echo 2>>notes.m
git chec‸ main
git chec‸kout
cat REA‸ | wc
cat caf‸ 日本語.txt
make cl‸; ls
cat "my f‸" x
  make cl
type my_fu
unset my_v
export my_v
unalias gc
shopt -s autoc
set -o pipef
kill -TER
words al
words b
words tw
words key
words host:
external 
tight t
directories s
texts notes
wrapped i
fallback REA
opt x
context one tw
context é‸ two
quoted 
failing 
noisy `

func TestTabCompletionMatchesBash(t *testing.T) {
	requirePrograms(t, "git", "make", "ssh", "tar")
	if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); err != nil {
		t.Skip(err)
	}
	lines := strings.Split(completionInputs, "\n")
	for name, inputrc := range map[string]string{"plain": "", "replaced": "set completion-ignore-case on\nset show-all-if-ambiguous on\nset colored-stats on\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, completionFiles)
			f.writeFile(".bashrc", completionRC+recordLineRC)
			f.writeFile(".inputrc", inputrc)
			f.writeFile(configFile, "[tui]\nsuggestions = false\n")
			f.requireNoError(f.newCommand("sh", "-ec", `git init -qb main; git add src; git -c user.name=a -c user.email=a@b commit -qm first
				git branch feature/one; git branch release; git remote add origin .; tar cf archive.tar src`).Run())
			lines := lines
			if inputrc != "" {
				lines = slices.Concat(lines, []string{"cat rea", "cat NOTES", "cd MY", "cd SRC/D"})
			}
			var expected []string
			startBash(f)
			for _, line := range lines {
				expected = append(expected, recordLine(f, buildTabKeys(line)))
			}
			f.Close()
			f.startCortex().runLine(":")
			if name == "replaced" {
				replaceBash(f)
			}
			for i, line := range lines {
				expectCompletion(f, line, expected[i])
			}
		})
	}
}

func buildTabKeys(line string) string {
	textBeforeCursor, textAfterCursor, _ := strings.Cut(line, "‸")
	return textBeforeCursor + textAfterCursor + strings.Repeat("\x02", utf8.RuneCountInString(textAfterCursor)) + "\t"
}

// expectCompletion types line and Tab, and compares the result with expected. It waits for the
// completion first, because the next key would cancel a slow completer.
func expectCompletion(f *fixture, line, expected string) {
	f.t.Helper()
	f.SendText(buildTabKeys(line))
	f.requireNoError(ptytest.WaitForIdle(f.Terminal))      // the row does not show a completion that adds only a space, or nothing
	_ = f.WaitForCondition("the completion", func() bool { // the comparison below reports a timeout
		row, _ := f.Cursor()
		return row == strings.TrimRight("$ "+strings.Replace(expected, "‸", "", 1), " ")
	})
	if actual := recordLine(f, ""); actual != expected {
		f.t.Errorf("completion of %q is %q, expected %q as in bash", line, actual, expected)
	}
}
