/* What libaccel-jit.so exports: compiling a plan to an object file with LLVM's optimiser and code
 * generator, and loading an object file with ORC. */
#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/jit/llvm/bailout.h"
#include "engine/jit/llvm/emitter.h"

/* The code is already vectorised and in SSA form, so these few passes do what -O2 would. */
static const char passes[] = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                             "loop-mssa(licm),early-cse,simplifycfg,adce)";

/* The linker sends LLVM's calls to __cxa_atexit() here. LLVM's destructors must not run when the
 * host exits, because our thread may still be compiling, and the host should not have to wait. */
int __wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library);
int __wrap___cxa_atexit(UNUSED void (*destroy)(void *), UNUSED void *object, UNUSED void *library)
{
    return 0;
}

static bool succeeded(LLVMErrorRef error, struct diag *diag)
{
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    diag_fail(diag, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static bool took_message(bool failed, char *message, struct diag *diag)
{
    if (failed)
        diag_fail(diag, "LLVM: %s", message);
    LLVMDisposeMessage(message);
    return failed;
}

static bool optimise(LLVMModuleRef module, LLVMTargetMachineRef machine, struct diag *diag)
{
    char *message = NULL;
    bool is_invalid = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    if (took_message(is_invalid, message, diag))
        return false;
    char *triple = LLVMGetTargetMachineTriple(machine);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(module, triple);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    LLVMDisposeMessage(triple);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    bool ok = succeeded(LLVMRunPasses(module, passes, machine, options), diag);
    LLVMDisposePassBuilderOptions(options);
    return ok;
}

static bool generate(LLVMModuleRef module, LLVMTargetMachineRef machine, struct object_code *object,
                     struct diag *diag)
{
    char *message = NULL;
    LLVMMemoryBufferRef buffer;
    bool failed =
        LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &buffer);
    if (took_message(failed, message, diag))
        return false;
    object->size = LLVMGetBufferSize(buffer);
    object->bytes = memcpy(xcalloc(object->size, 1), LLVMGetBufferStart(buffer), object->size);
    LLVMDisposeMemoryBuffer(buffer);
    return true;
}

struct translation {
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    const struct jit_target *target;
    bool dump, succeeded;
    struct object_code *object;
    struct diag *diag;
};

static void translate(void *argument)
{
    struct translation *t = argument;
    bool is_sound = optimise(t->module, t->machine, t->diag);
    if (is_sound)
        target_avoid_miscompilations(t->target, t->module);
    if (t->dump)
        LLVMDumpModule(t->module);
    t->succeeded = is_sound && generate(t->module, t->machine, t->object, t->diag);
}

static bool compile(const struct jit_plan *plan, enum simd simd, bool dump,
                    struct object_code *object, struct diag *diag)
{
    static LLVMTargetMachineRef machine;
    machine = machine ?: target_create_machine(simd, LLVMCodeGenLevelLess);
    if (!machine)
        return diag_fail(diag, "LLVM has no target for this host");
    const struct jit_target target = target_capabilities(simd);
    LLVMContextRef context = LLVMContextCreate();
    struct translation translation = {
        .module = emit_kernel(context, plan, &target),
        .machine = machine,
        .target = &target,
        .dump = dump,
        .object = object,
        .diag = diag,
    };
    if (!run_with_bailout(translation.module, translate, &translation, diag)) {
        machine = NULL;
        return false;
    }
    LLVMDisposeModule(translation.module);
    LLVMContextDispose(context);
    return translation.succeeded;
}

/* Every kernel's function has the same name, so each gets a JITDylib of its own, which is reused
 * after the kernel is unloaded. */
struct jit_dylib {
    LLVMOrcJITDylibRef dylib;
    struct jit_dylib *next;
};

static _Atomic LLVMOrcLLJITRef linker;
static struct jit_dylib *spare_libraries;

static void unload(const struct loaded_code *loaded)
{
    struct jit_dylib *library = loaded->handle;
    LLVMConsumeError(LLVMOrcJITDylibClear(library->dylib));
    library->next = spare_libraries;
    spare_libraries = library;
}

static void ignore_error(UNUSED void *context, LLVMErrorRef error)
{
    LLVMConsumeError(error);
}

/* No lock is held while ORC calls dlopen(), since a thread that waited for that lock might hold the
 * dynamic loader's. */
static bool start(struct diag *diag)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, target_initialise);
    LLVMOrcLLJITRef made;
    if (!succeeded(LLVMOrcCreateLLJIT(&made, NULL), diag))
        return false;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(made), ignore_error,
                                            NULL);
    if (!atomic_compare_exchange_strong(&linker, &(LLVMOrcLLJITRef){NULL}, made))
        LLVMConsumeError(LLVMOrcDisposeLLJIT(made));
    return true;
}

static struct jit_dylib *take_library(void)
{
    static unsigned made;
    struct jit_dylib *library = spare_libraries;
    if (library) {
        spare_libraries = library->next;
        return library;
    }
    char name[32];
    snprintf(name, sizeof name, "kernel-%u", made++);
    library = xcalloc(1, sizeof *library);
    library->dylib =
        LLVMOrcExecutionSessionCreateBareJITDylib(LLVMOrcLLJITGetExecutionSession(linker), name);
    return library;
}

struct lookup_result {
    struct loaded_code *loaded;
    LLVMErrorRef error;
};

static void receive_address(LLVMErrorRef error, LLVMOrcCSymbolMapPairs symbols, UNUSED size_t count,
                            void *context)
{
    struct lookup_result *result = context;
    result->error = error;
    if (!error)
        result->loaded->run = (compiled_block *)symbols->Sym.Address;
}

static bool load(const struct object_code *object, struct loaded_code *loaded, struct diag *diag)
{
    struct jit_dylib *library = loaded->handle = take_library();
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object->bytes, object->size, ENTRY_NAME);
    struct lookup_result result = {loaded,
                                   LLVMOrcLLJITAddObjectFile(linker, library->dylib, buffer)};
    if (!result.error) {
        /* ORC has no threads of its own here, so the lookup calls receive_address() before it
         * returns. */
        LLVMOrcCJITDylibSearchOrderElement where = {library->dylib,
                                                    LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
        LLVMOrcCLookupSetElement what = {LLVMOrcLLJITMangleAndIntern(linker, ENTRY_NAME),
                                         LLVMOrcSymbolLookupFlagsRequiredSymbol};
        LLVMOrcExecutionSessionLookup(LLVMOrcLLJITGetExecutionSession(linker),
                                      LLVMOrcLookupKindStatic, &where, 1, &what, 1, receive_address,
                                      &result);
        LLVMOrcReleaseSymbolStringPoolEntry(what.Name);
    }
    if (succeeded(result.error, diag))
        return true;
    unload(loaded);
    return false;
}

__attribute__((visibility("default")))
const struct jit_compiler accel_compiler = {start, compile, load, unload};
