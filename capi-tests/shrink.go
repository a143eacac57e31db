// shrink LIBRARY FILE: what shrink.c does, in Go. Go's own faults must still become panics.
package main

/*
#include <dlfcn.h>
#include <stddef.h>

static void *library, *journal;

static int open_file(const char *name, const char *path) {
	library = dlopen(name, RTLD_NOW);
	int (*open_files)(void **, const char **, int) = dlsym(library, "sd_journal_open_files");
	return open_files(&journal, (const char *[]){path, NULL}, 0);
}

static int next(void) { return ((int (*)(void *))dlsym(library, "sd_journal_next"))(journal); }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	path := os.Args[2]
	if C.open_file(C.CString(os.Args[1]), C.CString(path)) != 0 {
		panic("cannot open " + path)
	}
	size := must(os.Stat(path)).Size()
	own := must(syscall.Mmap(int(must(os.Open(path)).Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED))
	entries := 0
	for C.next() > 0 {
		if entries++; entries == 10 {
			must(0, os.Truncate(path, size/2))
		}
	}

	debug.SetPanicOnFault(true)
	defer func() {
		if recover() != nil {
			fmt.Println(entries)
		}
	}()
	os.Exit(1 + int(own[size-1]))
}
