/* What the rest of the device tells --check. Each call is cheap when that is off. */
#pragma once

#include "engine/check/check.h"
#include "shim/device/memory/memory.h"
#include "shim/device/stream/command.h"

/* options()->checks, where one load can reach it. */
extern unsigned checks_on;

/* Unused bytes to leave after a block, so that a kernel which overruns it is not in the next. */
static inline size_t check_gap_after(size_t size)
{
    return checks_on & CHECK_MEMORY ? size / 8 + 1 : 0;
}

/* Allocations, which are recorded and forgotten with the memory's lock held. */
void check_allocated(const struct allocation *allocation);
void check_freed(const void *start);
void check_name_variable(const void *start, const char *name);
/* Another process may write it. */
void check_shared_with_others(const struct allocation *allocation);
/* A block that a kernel has from malloc(). The heap itself counts for nothing. */
void check_heap_created(const void *start);
void check_heap_allocated(struct device *device, void *start, size_t size);

/* What has been refused. `action` is such as "copy to". */
void check_bad_free(const void *pointer);
void check_bad_range(enum finding_kind kind, const char *action, const void *start, size_t size);

/* Host code has faulted in the storage. True if it can carry on. It needs a large stack. */
bool check_host_access(uintptr_t address, bool writes, const void *instruction);

/* Only while checks are on. */
void check_command_begins(const struct command *command);
void check_command_ends(const struct command *command);

/* For a running command that is no copy, fill or launch. */
void check_work_reads(const char *name, const void *start, size_t size);
void check_work_writes(void *start, size_t size);

/* Stands for kernel_launch(). `workspace` is the grid's own, outside device memory. */
bool check_launch(struct kernel *kernel, struct launch launch, void *workspace,
                  size_t workspace_bytes, struct fault *fault);

/* Where the running command was submitted, or else where this thread is. */
struct backtrace *command_backtrace(void);

/* Reports what the program still holds, on a device or for NULL on any. */
void check_leaks(const struct device *device);

/* The process is ending. */
void check_finish(void);
