package proc

import "slices"

// FindUnmarkedDaemons returns the daemons started after since that cortex has inherited, and
// that no selector matches because they overwrote their environment, as redis and nginx do.
func FindUnmarkedDaemons(since ID) []Process {
	table := ReadTable()
	startLock.Lock()
	defer startLock.Unlock()
	children.Lock()
	defer children.Unlock()
	return slices.DeleteFunc(slices.Clone(table.byParent[selfID().Pid]), func(p Process) bool {
		_, hasLeader := table.byPid[p.Session]
		return !p.startedAfter(since) || children.byPid[p.Pid] != nil || hasLeader && p.Session != p.Pid || readMarker(p.Pid) != "" || !p.IsAlive()
	})
}
