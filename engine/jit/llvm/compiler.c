/* accel-compiler: plans one kernel, emits LLVM's IR for it, and runs LLVM's optimiser and code
 * generator. The process is short-lived, so it frees nothing, and any failure ends it. */
#include <err.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "base/file.h"
#include "engine/ir/serialise.h"
#include "engine/jit/llvm/emitter.h"
#include "engine/jit/llvm/link.h"

/* The code is already vectorised and in SSA form, so these few passes do what -O2 would. */
static const char passes[] = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
                             "loop-mssa(licm),early-cse,simplifycfg,adce)";

static void optimise(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    if (LLVMVerifyModule(module, LLVMPrintMessageAction, NULL))
        errx(EXIT_FAILURE, "LLVM was given invalid code");
    LLVMSetTarget(module, LLVMGetTargetMachineTriple(machine));
    LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, LLVMCreatePassBuilderOptions());
    if (error)
        errx(EXIT_FAILURE, "%s", LLVMGetErrorMessage(error));
}

static struct object_code generate(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    char *message;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &buffer))
        errx(EXIT_FAILURE, "%s", message);
    return link_object(LLVMGetBufferStart(buffer));
}

static void *compile(void *argument)
{
    const struct compile_request *request = argument;
    struct ir_kernel kernel = {0};
    struct diag diag;
    if (!ir_read(stdin, &kernel))
        errx(EXIT_FAILURE, "the kernel is cut short");
    const struct jit_plan *plan = plan_create(&kernel, request->specialisation, &diag);
    if (!plan)
        errx(EXIT_FAILURE, "%s", diag.text);

    const struct jit_target target = target_capabilities(request->simd);
    LLVMTargetMachineRef machine = target_create_machine(request->simd, LLVMCodeGenLevelLess);
    LLVMModuleRef module = emit_kernel(LLVMContextCreate(), plan, &target);
    optimise(module, machine);
    target_avoid_miscompilations(&target, module);
    if (request->dumps)
        LLVMDumpModule(module);
    struct object_code code = generate(module, machine);
    _exit(write_all(STDOUT_FILENO, code.bytes, code.size) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void limit_resources(uint32_t seconds)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    signal(SIGPROF, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

int main(void)
{
    /* With no input, --doctor is only asking whether the program starts. */
    struct compile_request request;
    if (fread(&request, sizeof request, 1, stdin) != 1)
        return EXIT_SUCCESS;
    limit_resources(request.seconds);

    /* LLVM recurses deeply, and the main thread's stack has whatever limit the host had. */
    enum { STACK_BYTES = 64 << 20 };
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, compile, &request) != 0)
        errx(EXIT_FAILURE, "no thread could be started");
    return pthread_join(thread, NULL);
}
