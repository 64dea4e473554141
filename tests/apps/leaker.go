// SPDX-License-Identifier: MIT

// As leaker.c. The compiler inlines os.Open into both functions.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

var kept []*os.File

func loadTemplate() {
	file, _ := os.Open("/dev/null") // the leak
	kept = append(kept, file)
}

func serveRequest() {
	file, _ := os.Open("/dev/zero")
	file.Close()
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	pause, _ := strconv.Atoi(os.Args[2])
	for ; count > 0; count-- {
		loadTemplate()
		for i := 0; i < 20; i++ {
			serveRequest()
		}
		time.Sleep(time.Duration(pause) * time.Microsecond)
	}
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
}
