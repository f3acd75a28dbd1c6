package python

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"

	"cortex/tasks/chanutil"
)

// A controlClient sends queries to the interpreter's control thread, which replies even while lines run.
type controlClient struct {
	socket *os.File
	closed chan struct{}

	mu             sync.Mutex
	lastID         int
	pendingReplies map[int]chan message
}

var errInterpreterExited = errors.New("the Python interpreter has exited")

func newControlClient(socket *os.File) *controlClient {
	c := &controlClient{socket: socket, closed: make(chan struct{}), pendingReplies: map[int]chan message{}}
	go func() {
		defer close(c.closed)
		receiveMessages(socket, c.deliverReply)
	}()
	return c
}

func (c *controlClient) deliverReply(reply message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	chanutil.TrySend(c.pendingReplies[reply.ID], reply)
	delete(c.pendingReplies, reply.ID)
}

// sendQuery sends controlQuery, waits for the reply until ctx is done, and decodes it into result.
func (c *controlClient) sendQuery(ctx context.Context, controlQuery query, result any) error {
	replies := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	controlQuery.ID = c.lastID
	c.pendingReplies[controlQuery.ID] = replies
	c.mu.Unlock()
	go sendMessage(c.socket, controlQuery)
	select {
	case reply := <-replies:
		if reply.Error != "" {
			return errors.New(reply.Error)
		}
		return json.Unmarshal(reply.Value, result)
	case <-c.closed:
		return errInterpreterExited
	case <-ctx.Done():
		return ctx.Err()
	}
}
