/* Runs a program of ours from inside the host, without the host's knowing: its wait() never returns
 * the child, and it gets no SIGCHLD. */
#pragma once

enum { CHILD_NOT_STARTED = 127, CHILD_SIGNALLED = 128 };

/* Waits until the program has ended. It gets `files` as its standard streams, no other descriptor,
 * an empty environment and every signal blocked, and it is killed if the host ends first. Returns
 * the status as a shell would give it: CHILD_SIGNALLED is added to a signal's number. */
int hidden_child_run(const char *path, const int files[static 3]);
