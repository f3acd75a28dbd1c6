package outputlog

import (
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"cortex/tasks/proc"
)

// blockSize is the unit in which a SpillFile allocates disk space.
const blockSize = 2 * memorySize

// store is the one temporary file that holds the blocks of every SpillFile. Its
// mutex also guards their block maps.
var store struct {
	sync.Mutex
	file *os.File // nil while no block is allocated
	size int64
	free []int64 // offsets of the unallocated blocks below size, ascending
}

// DiskUsage returns the number of bytes that all SpillFiles have allocated.
func DiskUsage() int64 {
	store.Lock()
	defer store.Unlock()
	return store.size - int64(len(store.free))*blockSize
}

// A SpillFile is temporary disk storage that needs no file descriptor of its own.
type SpillFile struct {
	blocks map[int64]int64 // block index to offset in store.file
}

// NewSpillFile returns an empty file. Garbage collection discards it.
func NewSpillFile() *SpillFile {
	f := &SpillFile{blocks: map[int64]int64{}}
	runtime.AddCleanup(f, freeBlocks, f.blocks)
	return f
}

// WriteAt implements io.WriterAt.
func (f *SpillFile) WriteAt(data []byte, offset int64) (int, error) {
	return f.transferBlocks(data, offset, allocateBlock, (*os.File).WriteAt)
}

// ReadAt implements io.ReaderAt for a range that has been written.
func (f *SpillFile) ReadAt(data []byte, offset int64) (int, error) {
	return f.transferBlocks(data, offset, func() (int64, error) { return 0, io.EOF }, (*os.File).ReadAt)
}

// Discard frees the file's blocks.
func (f *SpillFile) Discard() { freeBlocks(f.blocks) }

// transferBlocks calls transfer for each block that data covers at offset. For a
// block that f lacks, it first calls allocate.
func (f *SpillFile) transferBlocks(
	data []byte, offset int64, allocate func() (int64, error), transfer func(*os.File, []byte, int64) (int, error),
) (total int, err error) {
	store.Lock()
	defer store.Unlock()
	for total < len(data) && err == nil {
		position := offset + int64(total)
		start, isAllocated := f.blocks[position/blockSize]
		if !isAllocated {
			start, err = allocate()
			if err != nil {
				break
			}
			f.blocks[position/blockSize] = start
		}
		count := min(len(data)-total, int(blockSize-position%blockSize))
		count, err = transfer(store.file, data[total:total+count], start+position%blockSize)
		total += count
	}
	return total, err
}

// allocateBlock returns the offset of the lowest free block. It is called with
// store locked.
func allocateBlock() (offset int64, err error) {
	if len(store.free) > 0 {
		offset = store.free[0]
		store.free = store.free[1:]
		return offset, nil
	}
	if store.file == nil {
		store.file, err = os.CreateTemp("", "cortex-")
		if err != nil {
			return 0, proc.AddErrorHint(err)
		}
		_ = os.Remove(store.file.Name()) // it is private, and usable either way
	}
	store.size += blockSize
	return store.size - blockSize, nil
}

// freeBlocks empties blocks, and truncates the store after its last allocated block.
func freeBlocks(blocks map[int64]int64) {
	store.Lock()
	defer store.Unlock()
	if len(blocks) == 0 {
		return
	}
	for _, offset := range blocks {
		store.free = append(store.free, offset)
	}
	clear(blocks)
	slices.Sort(store.free)
	for len(store.free) > 0 && store.free[len(store.free)-1] == store.size-blockSize {
		store.free = store.free[:len(store.free)-1]
		store.size -= blockSize
	}
	_ = store.file.Truncate(store.size) // a failure only wastes space
	if store.size == 0 {
		proc.CloseFiles(store.file)
		store.file = nil
	}
}
