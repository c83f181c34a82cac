// An ability script with no SDK: a WASI preview 1 module that follows the canonical ABI by hand. Its one system makes
// garbage, and now and then prints the time, random numbers and the order of a map.
package main

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"runtime"
	"time"
	"unsafe"
)

var (
	name     = []byte("chatter")
	system   [20]uint32
	manifest [16]uint32
	written  [2]uint32
	// What the host has asked for in this call, which the collector must leave alone.
	lent  [][]uint64
	heaps = map[uint32][]byte{}
)

func address[T any](value *T) uint32 { return uint32(uintptr(unsafe.Pointer(value))) }

//go:wasmexport cabi_realloc
func realloc(_, _, _, size uint32) uint32 {
	lent = append(lent, make([]uint64, size/8+1))
	return address(&lent[len(lent)-1][0])
}

//go:wasmexport retick:rules/systems@1.0.0#describe
func describe() uint32 {
	const act = 2
	system[0], system[1], system[2] = address(&name[0]), uint32(len(name)), act
	manifest[14], manifest[15] = address(&system), 1
	return address(&manifest)
}

//go:wasmexport retick:rules/systems@1.0.0#run
func run(_, tick, _, _, _, _ uint32) uint32 {
	lent = nil
	heaps[tick%16] = make([]byte, 10_000)
	if tick%100 == 10 {
		var first uint32
		for first = range heaps {
			break
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		_, err := os.ReadFile("notes.txt")
		fmt.Println(time.Now().UnixMilli(), err != nil, memory.NumGC > 0, first, mathrand.Uint32(), rand.Text())
	}
	return address(&written)
}

func main() {}
