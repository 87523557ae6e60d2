// hot SECONDS
package main

import (
	"os"
	"time"
)

type engine struct{ state uint64 }

//go:noinline
func (e *engine) crunch() {
	for round := 0; round < 200000; round++ {
		e.state = e.state*6364136223846793005 + 1
	}
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	e := &engine{}
	for start := time.Now(); time.Since(start) < length; {
		e.crunch()
	}
}
