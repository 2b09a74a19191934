/* Abandons a compilation with longjmp(), from LLVM's fatal error handler or from a hook that counts
 * the code generator's work. */
#include "engine/jit/llvm/bailout.h"

#include <llvm-c/ErrorHandling.h>
#include <setjmp.h>
#include <stdint.h>

/* Kernels that compile normally have been seen to need up to about 10 for each instruction. */
enum { DELETIONS_PER_INSTRUCTION = 200 };

static struct {
    jmp_buf escape;
    struct diag *diag;
    uint64_t deletions_left;
} attempt;

static void abandon(const char *reason)
{
    diag_fail(attempt.diag, "LLVM: %s", reason);
    longjmp(attempt.escape, 1);
}

/* Two of the code generator's rewrites can undo each other for ever, as LLVM 19's do with logic on
 * AVX-512's masks. Every round deletes nodes, so the linker sends SelectionDAG::DeleteNode here to
 * be counted. Unlike a time limit, a count gives the same answer on a busy host. */
void delete_node(void *graph, void *node) __asm__("__real_" DELETE_NODE);
void count_deletion(void *graph, void *node) __asm__("__wrap_" DELETE_NODE);
void count_deletion(void *graph, void *node)
{
    if (!attempt.deletions_left--) {
        diag_fail(attempt.diag, "LLVM's code generator went round in circles");
        longjmp(attempt.escape, 1);
    }
    delete_node(graph, node);
}

static uint64_t count_instructions(LLVMModuleRef module)
{
    uint64_t count = 0;
    for (LLVMValueRef fn = LLVMGetFirstFunction(module); fn; fn = LLVMGetNextFunction(fn))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(fn); block;
             block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
                 at = LLVMGetNextInstruction(at))
                count++;
    return count;
}

bool run_with_bailout(LLVMModuleRef module, void (*work)(void *), void *argument, struct diag *diag)
{
    attempt.diag = diag;
    attempt.deletions_left = DELETIONS_PER_INSTRUCTION * count_instructions(module);
    if (setjmp(attempt.escape)) {
        LLVMResetFatalErrorHandler();
        return false;
    }
    LLVMInstallFatalErrorHandler(abandon);
    work(argument);
    LLVMResetFatalErrorHandler();
    return true;
}
