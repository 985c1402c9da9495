// One way to end for each first byte of the input. A capital is the same kind in another place.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

var (
	nothing *int
	sink    int
)

//go:noinline
func load() { sink = *nothing }

//go:noinline
func store() { *nothing = 1 }

//go:noinline
func index(input []byte) { sink = int(input[len(input)+int(input[1])]) }

//go:noinline
func giveUp(input []byte) { panic("two\nlines: " + string(input)) }

//go:noinline
func repeat() { sink = len(strings.Repeat("x", sink-1)) }

//go:noinline
func repeatAgain() { sink = len(strings.Repeat("y", sink-2)) }

//go:noinline
func wait() { <-make(chan int) }

//go:noinline
func lockTwice() {
	var lock sync.Mutex
	lock.Lock()
	lock.Lock()
}

//go:noinline
func even(depth int) int { return odd(depth+1) + 1 }

//go:noinline
func odd(depth int) int { return even(depth+1) + 1 }

//go:noinline
func scribble(table map[int]int) {
	for i := 0; ; i++ {
		table[i%1000] = i
	}
}

func misbehave(input []byte) {
	switch input[0] {
	case 'n':
		load()
	case 'N':
		store()
	case 'i':
		index(input)
	case 'p':
		giveUp(input)
	case 's':
		repeat()
	case 'S':
		repeatAgain()
	case 'd':
		wait()
	case 'D':
		lockTwice()
	case 'r':
		debug.SetMaxStack(1 << 20)
		sink = even(0)
	case 'm':
		runtime.GOMAXPROCS(4)
		table := map[int]int{}
		go scribble(table)
		scribble(table)
	case '2':
		fmt.Fprintln(os.Stderr, "panic: only a word")
		os.Exit(2)
	}
}

func main() {
	input, _ := os.ReadFile(os.Args[1])
	input = append(input, 0, 0)
	switch input[1] {
	case 'G':
		go misbehave(input)
		select {}
	case 'R':
		defer func() { panic(recover()) }()
	case 'J':
		func() {
			defer func() { recover() }()
			store()
		}()
	}
	misbehave(input)
}
