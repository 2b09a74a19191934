/* Explains the mistake when host code touches device memory, before the program gets its
 * SIGSEGV. */
#pragma once

/* Subscribes to the faults of host code. Call it once. It installs no signal handler: storage.c
 * does that when memory is first allocated. */
void host_faults_watch(void);
