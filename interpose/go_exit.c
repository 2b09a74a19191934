/* Writes a jump over the exit_group system call in Go's runtime, so that a Go program's reports are
 * written and its exit status can become 99. */
#include "interpose/go_exit.h"

#include "arch/stack.h"
#include "base/log.h"
#include "interpose/detect/executable.h"
#include "interpose/process/exit.h"
#include "interpose/rewrite/rewrite.h"

static void divert(void *context)
{
    exit_at_once((int)(intptr_t)context);
}

/* A goroutine's stack is small, and not aligned as C needs. */
ARCH_REALIGNS_STACK static void on_go_exit(int status)
{
    arch_call_on_new_stack(divert, (void *)(intptr_t)status);
}

void go_exit_divert(const struct loaded_object *object)
{
    const struct elf *elf = &object->elf;
    unsigned char *call = (unsigned char *)executable_cgo_exit(elf);
    if (!call)
        return;
    struct thunks thunks;
    struct diag diag;
    if (thunks_create(&thunks, 1, (void *)(elf->bias + elf_segment(elf, PT_LOAD)->p_vaddr), call,
                      &diag)) {
        struct patch_site site = thunks_add(&thunks, call, on_go_exit, EXTRA_NONE, NULL);
        site.wanted = true;
        int protection = elf_protection_at(elf, (uintptr_t)call - elf->bias);
        if (thunks_seal(&thunks, &diag) &&
            rewrite(&site, 1, protection, CONCURRENT_CALLS_NONE, &diag))
            return;
    }
    thunks_destroy(&thunks);
    log_message("cannot see how the Go code in %s exits: %s",
                *object->name ? object->name : program_invocation_name, diag.text);
}
