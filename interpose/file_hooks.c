/* Overrides the C library's functions that examine, open and list files, to add the files of
 * driver_files.h. Each calls the function that it overrides first, and looks further only if that
 * found no such file. */

/* These would rename or wrap the functions that are defined here. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/macros.h"
#include "interpose/driver_files.h"
#include "interpose/process/libc_next.h"

/* Exports a function under a second name. On a 64-bit host, the C library's functions with "64" in
 * their names are such aliases too. */
#define ALIAS(name, function) EXPORT __typeof__(function) name __attribute__((alias(#function)))
/* The same, where the headers give that name's structures other tags. */
#define RETYPED_ALIAS(name, function) EXPORT __typeof__(name) name __attribute__((alias(#function)))

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wattribute-alias"
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif

/* Whether a call has just failed for lack of one of the driver's files. If so, errno gets back the
 * value from before the call. */
static bool missed(int errno_before, int directory, const char *path, struct driver_file *file)
{
    if (errno != ENOENT || !driver_file_find(directory, path, file))
        return false;
    errno = errno_before;
    return true;
}

/* Makes a call about `path`. If that is one of the driver's files, it makes the call again about
 * the file's model, and after a success evaluates `amend`, which may use `file`. */
#define ASK(directory, path, call, amend)                                 \
    ({                                                                    \
        struct driver_file file;                                          \
        int errno_before = errno;                                         \
        __auto_type answer = (call);                                      \
        if (answer < 0 && missed(errno_before, directory, path, &file)) { \
            (path) = driver_file_model(file);                             \
            if ((answer = (call)) >= 0)                                   \
                (amend);                                                  \
        }                                                                 \
        answer;                                                           \
    })
#define ASK_MODEL(directory, path, call) ASK(directory, path, call, (void)0)

/* Examining. */

static void amend_status(struct stat *status, struct driver_file file)
{
    status->st_ino = driver_file_inode(file);
    status->st_rdev = driver_file_device(file);
    status->st_nlink = 1; /* of a directory, this says that its subdirectories are not counted */
}

static void amend_statx(struct statx *status, struct driver_file file)
{
    status->stx_ino = driver_file_inode(file);
    status->stx_rdev_major = major(driver_file_device(file));
    status->stx_rdev_minor = minor(driver_file_device(file));
    status->stx_nlink = 1;
}

EXPORT int stat(const char *path, struct stat *status)
{
    return ASK(AT_FDCWD, path, LIBC_NEXT(stat)(path, status), amend_status(status, file));
}
RETYPED_ALIAS(stat64, stat);

EXPORT int lstat(const char *path, struct stat *status)
{
    return ASK(AT_FDCWD, path, LIBC_NEXT(lstat)(path, status), amend_status(status, file));
}
RETYPED_ALIAS(lstat64, lstat);

EXPORT int fstatat(int directory, const char *path, struct stat *status, int flags)
{
    return ASK(directory, path, LIBC_NEXT(fstatat)(directory, path, status, flags),
               amend_status(status, file));
}
RETYPED_ALIAS(fstatat64, fstatat);

EXPORT int statx(int directory, const char *path, int flags, unsigned mask, struct statx *status)
{
    return ASK(directory, path, LIBC_NEXT(statx)(directory, path, flags, mask, status),
               amend_statx(status, file));
}

/* Programs that were built for glibc before 2.33, as wheels and conda's packages are, call the next
 * three. Later versions of glibc hide them from dlsym(), so these make the system call. */

EXPORT int __fxstatat(int version, int directory, const char *path, struct stat *status, int flags);
EXPORT int __xstat(int version, const char *path, struct stat *status);
EXPORT int __lxstat(int version, const char *path, struct stat *status);

static int old_status(int directory, const char *path, struct stat *status, int flags)
{
    return (int)ASK(directory, path, syscall(SYS_newfstatat, directory, path, status, flags),
                    amend_status(status, file));
}

int __fxstatat(UNUSED int version, int directory, const char *path, struct stat *status, int flags)
{
    return old_status(directory, path, status, flags);
}
ALIAS(__fxstatat64, __fxstatat);

int __xstat(UNUSED int version, const char *path, struct stat *status)
{
    return old_status(AT_FDCWD, path, status, 0);
}
ALIAS(__xstat64, __xstat);

int __lxstat(UNUSED int version, const char *path, struct stat *status)
{
    return old_status(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALIAS(__lxstat64, __lxstat);

EXPORT int access(const char *path, int mode)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(access)(path, mode));
}

EXPORT int euidaccess(const char *path, int mode)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(euidaccess)(path, mode));
}
ALIAS(eaccess, euidaccess);

EXPORT int faccessat(int directory, const char *path, int mode, int flags)
{
    return ASK_MODEL(directory, path, LIBC_NEXT(faccessat)(directory, path, mode, flags));
}

/* `ls -l` asks for extended attributes, and complains if the file is then missing. */

EXPORT ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(getxattr)(path, name, value, size));
}

EXPORT ssize_t lgetxattr(const char *path, const char *name, void *value, size_t size)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(lgetxattr)(path, name, value, size));
}

EXPORT ssize_t listxattr(const char *path, char *list, size_t size)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(listxattr)(path, list, size));
}

EXPORT ssize_t llistxattr(const char *path, char *list, size_t size)
{
    return ASK_MODEL(AT_FDCWD, path, LIBC_NEXT(llistxattr)(path, list, size));
}

/* Opening. */

/* A call that may create its file is checked beforehand, or it would make a real file in /dev. The
 * headers promise that no path is null, but the kernel only returns an error for one. */
static bool would_create(int directory, const char *volatile path, struct driver_file *file)
{
    KEEP_ERRNO;
    return path && driver_file_find(directory, path, file) &&
           syscall(SYS_faccessat, directory, path, F_OK) != 0;
}

#define OPEN(directory, path, flags, call)                                               \
    ({                                                                                   \
        struct driver_file file;                                                         \
        int errno_before = errno, descriptor = -1;                                       \
        bool is_ours =                                                                   \
            (((flags)&O_CREAT) && would_create(directory, path, &file)) ||               \
            ((descriptor = (call)) < 0 && missed(errno_before, directory, path, &file)); \
        is_ours ? driver_file_open(file, flags) : descriptor;                            \
    })

/* The argument after the flags, which is there only if a file may be made. */
#define MODE_AFTER(flags)                                                      \
    ({                                                                         \
        va_list rest;                                                          \
        va_start(rest, flags);                                                 \
        bool has_mode = ((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE; \
        mode_t given = has_mode ? va_arg(rest, mode_t) : 0;                    \
        va_end(rest);                                                          \
        given;                                                                 \
    })

EXPORT int open(const char *path, int flags, ...)
{
    return OPEN(AT_FDCWD, path, flags, LIBC_NEXT(open)(path, flags, MODE_AFTER(flags)));
}
ALIAS(open64, open);

EXPORT int openat(int directory, const char *path, int flags, ...)
{
    return OPEN(directory, path, flags,
                LIBC_NEXT(openat)(directory, path, flags, MODE_AFTER(flags)));
}
ALIAS(openat64, openat);

EXPORT int __open_2(const char *path, int flags)
{
    return OPEN(AT_FDCWD, path, flags, LIBC_NEXT(__open_2)(path, flags));
}
ALIAS(__open64_2, __open_2);

EXPORT int __openat_2(int directory, const char *path, int flags)
{
    return OPEN(directory, path, flags, LIBC_NEXT(__openat_2)(directory, path, flags));
}
ALIAS(__openat64_2, __openat_2);

static FILE *open_stream(struct driver_file file, const char *mode)
{
    bool writes = mode[0] != 'r' || strchr(mode, '+');
    int flags = (writes ? O_RDWR : O_RDONLY) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
    int descriptor = driver_file_open(file, flags);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}

EXPORT FILE *fopen(const char *path, const char *mode)
{
    struct driver_file file;
    int errno_before = errno;
    if (mode[0] != 'r' && would_create(AT_FDCWD, path, &file))
        return open_stream(file, mode);
    FILE *stream = LIBC_NEXT(fopen)(path, mode);
    return !stream && missed(errno_before, AT_FDCWD, path, &file) ? open_stream(file, mode)
                                                                  : stream;
}
ALIAS(fopen64, fopen);

/* Listing. The driver's files come after a directory's real entries. */

enum { MAX_LISTINGS = 32 };

/* The streams that have got past the real entries of a directory with some of the files. */
static DIR *_Atomic streams[MAX_LISTINGS];
static struct listing {
    struct driver_file directory;
    int position;
    struct dirent entry;
} listings[MAX_LISTINGS];

static struct listing *listing_of(DIR *stream)
{
    for (int i = 0; i < MAX_LISTINGS; i++)
        if (streams[i] == stream)
            return &listings[i];
    return NULL;
}

static struct listing *start_listing(DIR *stream)
{
    struct driver_file directory;
    if (!driver_directory_of(dirfd(stream), &directory))
        return NULL;
    for (int i = 0; i < MAX_LISTINGS; i++)
        if (atomic_compare_exchange_strong(&streams[i], &(DIR *){NULL}, stream)) {
            listings[i] = (struct listing){.directory = directory};
            return &listings[i];
        }
    errno = EMFILE;
    return NULL;
}

static void end_listing(DIR *stream)
{
    struct listing *listing = listing_of(stream);
    if (listing)
        streams[listing - listings] = NULL;
}

EXPORT DIR *opendir(const char *path)
{
    struct driver_file file;
    int errno_before = errno;
    DIR *stream = LIBC_NEXT(opendir)(path);
    if (stream || !missed(errno_before, AT_FDCWD, path, &file))
        return stream;
    if ((stream = LIBC_NEXT(opendir)(driver_file_model(file))))
        driver_directory_mark(dirfd(stream), file);
    return stream;
}

EXPORT struct dirent *readdir(DIR *stream)
{
    struct dirent *entry = LIBC_NEXT(readdir)(stream);
    struct listing *listing = entry ? NULL : listing_of(stream) ?: start_listing(stream);
    if (listing && driver_directory_next(listing->directory, &listing->position, &listing->entry))
        return &listing->entry;
    return entry;
}
RETYPED_ALIAS(readdir64, readdir);

EXPORT void rewinddir(DIR *stream)
{
    struct driver_file directory;
    bool has_files = driver_directory_of(dirfd(stream), &directory);
    end_listing(stream);
    LIBC_NEXT(rewinddir)(stream);
    if (has_files)
        driver_directory_mark(dirfd(stream), directory);
}

EXPORT int closedir(DIR *stream)
{
    end_listing(stream);
    return LIBC_NEXT(closedir)(stream);
}

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **first, const struct dirent **second);

/* Adds the directory's files to a list from scandir(), and returns the new count. If memory runs
 * out, it frees the list and returns -1. */
static int add_entries(struct driver_file directory, struct dirent ***list, int count,
                       entry_filter *filter)
{
    struct dirent entry;
    for (int position = 0; driver_directory_next(directory, &position, &entry);) {
        if (filter && !filter(&entry))
            continue;
        struct dirent **longer = reallocarray(*list, (size_t)count + 1, sizeof(struct dirent *));
        *list = longer ?: *list;
        if (!longer || !(longer[count] = malloc(sizeof entry))) {
            while (count-- > 0)
                free((*list)[count]);
            free(*list);
            return -1;
        }
        *longer[count++] = entry;
    }
    return count;
}

static int compare_entries(const void *first, const void *second, void *order)
{
    return ((entry_order *)order)((const struct dirent **)first, (const struct dirent **)second);
}

/* The C library's scandir() does not go through the hooks above. */
EXPORT int scandir(const char *path, struct dirent ***list, entry_filter *filter,
                   entry_order *order)
{
    struct driver_file directory;
    int errno_before = errno, count = LIBC_NEXT(scandir)(path, list, filter, order);
    if (count >= 0 ? !driver_directory_find(path, &directory)
                   : !missed(errno_before, AT_FDCWD, path, &directory))
        return count;
    if (count < 0)
        *list = NULL;
    count = add_entries(directory, list, MAX(count, 0), filter);
    if (order && count > 1)
        qsort_r(*list, (size_t)count, sizeof(struct dirent *), compare_entries, order);
    return count;
}
RETYPED_ALIAS(scandir64, scandir);
