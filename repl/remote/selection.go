package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
)

// ErrMultipleSessions means that a session ID is required.
var ErrMultipleSessions = errors.New("there are several sessions; select one with --session ID")

// findSession returns the responsive session whose ID or name is selector, which must not be
// empty. If there is none, it returns nil, and an error if an unresponsive session may match.
func findSession(selector string) (*SessionInfo, error) {
	id := selector
	if isSessionName(selector) {
		id = ""
	}
	sessions, err := probeSessions(id)
	for _, session := range sessions {
		if id != "" || session.Name == selector {
			return session, nil
		}
	}
	return nil, err
}

// connectSelectedSession connects to the session whose ID or name is selector, or to the only
// session if selector is empty. Only a name requires a request to each session.
func connectSelectedSession(selector string) (*connection, error) {
	id := selector
	if isSessionName(selector) {
		session, err := findSession(selector)
		if session == nil {
			return nil, cmp.Or(err, newNoSessionError(selector))
		}
		id = session.ID
	}
	paths, err := listSockets(id)
	var selected *connection
	for _, path := range paths {
		conn, connectErr := connectSession(path)
		switch {
		case errors.Is(connectErr, errNoListener):
		case selected != nil || err != nil:
			return nil, ErrMultipleSessions
		default:
			selected = conn
			err = connectErr
		}
	}
	if selected == nil {
		return nil, cmp.Or(err, newNoSessionError(selector))
	}
	return selected, nil
}

func newNoSessionError(selector string) error {
	switch selector {
	case "":
		return errors.New("there is no session; run cortex in a terminal to start one")
	case os.Getenv(SessionVariable):
		return fmt.Errorf("there is no session %s, the value of %s; unset that variable, or use --session ID", selector, SessionVariable)
	}
	return fmt.Errorf("there is no session %s; run cortex sessions to list them", selector)
}

// findLatestDetachedSession returns the most recently detached session.
func findLatestDetachedSession() (latest *SessionInfo, err error) {
	sessions, err := ListSessions()
	advice := "run cortex to start a new one"
	for _, session := range sessions {
		switch {
		case session.Attached && session.ID != os.Getenv(SessionVariable):
			advice = "to take over an attached session, specify its ID, as in cortex attach " + session.Specifier()
		case !session.Attached && (latest == nil || session.DetachedAt > latest.DetachedAt):
			latest = session
		}
	}
	if latest == nil {
		return nil, cmp.Or(err, errors.New("there is no detached session; "+advice))
	}
	return latest, nil
}
