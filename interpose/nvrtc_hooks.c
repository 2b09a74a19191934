/* Redirects functions of NVRTC and nvJitLink to our wrappers. A wrapper must be able to call the
 * original function, so no jump is written over it. Instead this changes the library's dynamic
 * symbol table, which serves every later look-up, and the imports that are already bound. */
#include "interpose/nvrtc_hooks.h"

#include <sys/mman.h>

#include "base/log.h"
#include "base/text.h"
#include "interpose/process/core_library.h"
#include "interpose/rewrite/rewrite.h"

struct rebinding {
    const Elf64_Sym *symbol;
    uintptr_t original, replacement;
};

typedef VEC(struct rebinding) rebindings;

bool rtc_symbol_is(const char *symbol, const char *name)
{
    return starts_with(symbol, "__")
               ? starts_with(symbol + 2, name) && symbol[2 + strlen(name)] == '_'
               : strcmp(symbol, name) == 0;
}

static void replace_word(const struct elf *elf, uintptr_t address, uint64_t value)
{
    struct patch_site site = {(void *)address, .replacement = value, .size = sizeof value,
                              .wanted = true};
    struct diag diag;
    if (!rewrite(&site, 1, elf_protection_at(elf, address - elf->bias), CONCURRENT_CALLS_NONE,
                 &diag))
        log_message("cannot wrap a run-time compiler: %s", diag.text);
}

struct importer {
    const struct elf *elf;
    const rebindings *changes;
};

static bool rebind_import(const struct elf_import *import, void *context)
{
    const struct importer *importer = context;
    const void *slot = elf_at(importer->elf, import->slot, sizeof(uintptr_t));
    VEC_EACH (change, importer->changes)
        if (slot && memcmp(slot, &change->original, sizeof(uintptr_t)) == 0)
            replace_word(importer->elf, (uintptr_t)slot, change->replacement);
    return false;
}

static void rebind(const struct elf *library, const rebindings *changes)
{
    VEC_EACH (change, changes)
        replace_word(library, (uintptr_t)&change->symbol->st_value,
                     change->replacement - library->bias);
    loaded_objects objects = loader_objects();
    VEC_EACH (object, &objects)
        elf_find_import(&object->elf, rebind_import, &(struct importer){&object->elf, changes});
    VEC_FREE(&objects);
}

static void wrap(const struct elf *elf, const struct rtc_hook *hooks)
{
    static VEC(struct rtc_library *) compilers; /* never freed */
    struct rtc_library *compiler = *VEC_PUSH(&compilers, xcalloc(1, sizeof *compiler));
    struct elf_symbols symbols = elf_dynsym(elf);
    struct thunks thunks;
    struct diag diag;
    rebindings changes = {0};
    bool ready = thunks_create(&thunks, symbols.count, (void *)elf->bias, (void *)elf->bias, &diag);
    for (const Elf64_Sym *s = symbols.items; ready && s < symbols.items + symbols.count; s++) {
        const char *name = elf_symbol_name(&symbols, s);
        for (enum rtc_call call = 0; call < RTC_CALL_COUNT; call++) {
            if (s->st_shndx == SHN_UNDEF || !rtc_symbol_is(name, hooks[call].name))
                continue;
            uintptr_t original = elf->bias + s->st_value, thunk = (uintptr_t)thunks.next;
            if (!compiler->original[call] || !starts_with(name, "__"))
                compiler->original[call] = (int (*)())original;
            if (hooks[call].wrapper) {
                thunks_add(&thunks, (void *)original, hooks[call].wrapper, EXTRA_INSERTED,
                           compiler);
                VEC_PUSH(&changes, (struct rebinding){s, original, thunk});
            }
        }
    }
    if (ready && thunks_seal(&thunks, &diag))
        rebind(elf, &changes);
    else
        log_message("cannot wrap a run-time compiler: %s", diag.text);
    VEC_FREE(&changes);
}

bool is_rtc_library(const struct loaded_object *object)
{
    const char *soname = elf_dynamic_string(&object->elf, DT_SONAME, 0);
    return soname && (starts_with(soname, "libnvrtc") || starts_with(soname, "libnvJitLink")) &&
           !strstr(soname, "builtins");
}

void rtc_library_wrap(const struct loaded_object *object)
{
    static VEC(const Elf64_Phdr *) wrapped;
    if (!is_rtc_library(object))
        return;
    VEC_EACH (earlier, &wrapped)
        if (*earlier == object->elf.segments)
            return;
    VEC_PUSH(&wrapped, object->elf.segments);
    loader_pin(object);
    const struct core *core = core_library_load();
    if (core)
        wrap(&object->elf, core->rtc_hooks);
}
