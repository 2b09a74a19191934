/* The table of the driver's files, with their contents. Every process comes through here, perhaps
 * in a signal handler or on a small stack, so a search takes no lock and allocates nothing. */
#include "interpose/driver_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/driver_version.h"
#include "base/run/gpu_identity.h"
#include "base/run/options.h"
#include "interpose/process/libc_next.h"
#include "interpose/registration_log.h"

enum { NAME_BYTES = 24, MAX_PARENT_BYTES = 256 };

/* Linux assigns 195 to NVIDIA's driver. The other number differs from one machine to the next. */
enum { NVIDIA_MAJOR = 195, UVM_MAJOR = 510 };

/* The directories come first in the table, so that rows can name their parents. */
enum { DEV, PROC_DRIVER, SYS_MODULE, REAL_COUNT, PROC_NVIDIA = REAL_COUNT, GPUS, GPU, SYS_NVIDIA };

/* An emulated directory is opened as this one, at an offset far past its last entry. The offset is
 * FIRST_MARK plus the file's number, so it says which directory is meant, even after dup(). */
#define DIRECTORY_MODEL "/proc/driver"
enum { FIRST_MARK = 1 << 24 };

static void write_banner(int descriptor, UNUSED int gpu)
{
    struct utsname host;
    uname(&host);
    dprintf(descriptor,
            "NVRM version: NVIDIA UNIX %s Kernel Module  " DRIVER_VERSION
            "  (emulated by accel-run)\nGCC version:  none\n",
            host.machine);
}

static void write_version(int descriptor, UNUSED int gpu)
{
    dprintf(descriptor, DRIVER_VERSION "\n");
}

static void write_state(int descriptor, UNUSED int gpu)
{
    dprintf(descriptor, "live\n");
}

static void write_information(int descriptor, int gpu)
{
    char uuid[GPU_UUID_TEXT_BYTES];
    gpu_uuid_text(gpu, uuid);
    dprintf(descriptor,
            "Model: \t\t " DEVICE_NAME "\nGPU UUID: \t %s\nBus Type: \t PCIe\n"
            "Bus Location: \t 0000:%02x:00.0\nDevice Minor: \t %d\nGPU Excluded:\t No\n",
            uuid, gpu_pci_bus(gpu), gpu);
}

static void name_by_index(char name[NAME_BYTES], int gpu)
{
    snprintf(name, NAME_BYTES, "nvidia%d", gpu);
}

static void name_by_bus(char name[NAME_BYTES], int gpu)
{
    snprintf(name, NAME_BYTES, "0000:%02x:00.0", gpu_pci_bus(gpu));
}

static const struct row {
    const char *name; /* the path of a real directory; only the start if there is a `make_name` */
    unsigned char type;
    int parent;
    bool for_each_gpu;
    void (*make_name)(char name[NAME_BYTES], int gpu);
    void (*write)(int descriptor, int gpu);
    unsigned major, minor;
} rows[] = {
    [DEV] = {"/dev"},
    [PROC_DRIVER] = {DIRECTORY_MODEL},
    [SYS_MODULE] = {"/sys/module"},
    [PROC_NVIDIA] = {"nvidia", DT_DIR, PROC_DRIVER},
    [GPUS] = {"gpus", DT_DIR, PROC_NVIDIA},
    [GPU] = {"0000:", DT_DIR, GPUS, .for_each_gpu = true, name_by_bus},
    [SYS_NVIDIA] = {"nvidia", DT_DIR, SYS_MODULE},
    {"version", DT_REG, PROC_NVIDIA, .write = write_banner},
    {"information", DT_REG, GPU, .for_each_gpu = true, .write = write_information},
    {"version", DT_REG, SYS_NVIDIA, .write = write_version},
    {"initstate", DT_REG, SYS_NVIDIA, .write = write_state},
    {"nvidia", DT_CHR, DEV, .for_each_gpu = true, name_by_index, .major = NVIDIA_MAJOR},
    {"nvidiactl", DT_CHR, DEV, .major = NVIDIA_MAJOR, .minor = 255},
    {"nvidia-uvm", DT_CHR, DEV, .major = UVM_MAJOR},
    {"nvidia-uvm-tools", DT_CHR, DEV, .major = UVM_MAJOR, .minor = 1},
};

enum { NUMBER_COUNT = COUNT_OF(rows) * MAX_DEVICES };

static int number_of(struct driver_file file)
{
    return file.row * MAX_DEVICES + file.gpu;
}

static struct driver_file file_numbered(int number)
{
    return (struct driver_file){number / MAX_DEVICES, number % MAX_DEVICES};
}

static bool exists(struct driver_file file)
{
    return file.gpu < (rows[file.row].for_each_gpu ? topology_gpu_count() : 1) &&
           registration_active_side() == SIDE_EMULATED;
}

static struct driver_file parent_of(struct driver_file file)
{
    int parent = rows[file.row].parent;
    return (struct driver_file){parent, rows[parent].for_each_gpu ? file.gpu : 0};
}

static void get_name(struct driver_file file, char name[NAME_BYTES])
{
    if (rows[file.row].make_name)
        rows[file.row].make_name(name, file.gpu);
    else
        strcpy(name, rows[file.row].name);
}

/* Asks the kernel itself, because the C library's functions are hooked. */
static bool real_status(int directory, const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, directory, path, status, AT_EMPTY_PATH) == 0;
}

/* Returns the row of the real directory that the path names, or -1. */
static int real_directory_at(int directory, const char *path)
{
    static struct {
        _Atomic dev_t device;
        _Atomic ino_t inode;
    } known[REAL_COUNT];
    static _Atomic bool are_known;

    struct stat status;
    for (int row = 0; !are_known && row < REAL_COUNT; row++)
        if (real_status(AT_FDCWD, rows[row].name, &status)) {
            known[row].device = status.st_dev;
            known[row].inode = status.st_ino;
        }
    are_known = true;
    if (real_status(directory, path, &status))
        for (int row = 0; row < REAL_COUNT; row++)
            if (known[row].device == status.st_dev && known[row].inode == status.st_ino)
                return row;
    return -1;
}

bool driver_directory_of(int descriptor, struct driver_file *directory)
{
    KEEP_ERRNO;
    int row = real_directory_at(descriptor, "");
    off_t number = row == PROC_DRIVER ? lseek(descriptor, 0, SEEK_CUR) - FIRST_MARK : -1;
    bool is_marked = number >= 0 && number < NUMBER_COUNT;
    *directory = is_marked ? file_numbered((int)number) : (struct driver_file){row, 0};
    return row >= 0;
}

bool driver_directory_find(const char *path, struct driver_file *directory)
{
    KEEP_ERRNO;
    *directory = (struct driver_file){real_directory_at(AT_FDCWD, path), 0};
    return directory->row >= 0;
}

void driver_directory_mark(int descriptor, struct driver_file directory)
{
    if (directory.row >= REAL_COUNT)
        lseek(descriptor, FIRST_MARK + number_of(directory), SEEK_SET);
}

/* It is a function of its own so that only a likely path takes this much stack. */
static __attribute__((noinline)) bool names_real_directory(int directory, const char *path,
                                                           size_t length, int row)
{
    char copy[MAX_PARENT_BYTES];
    if (length >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, path, length) = '\0';
    return real_directory_at(directory, copy) == row;
}

/* Returns where the last component of the path starts, and cuts the slashes after it from
 * `length`. */
static size_t last_component(const char *path, size_t *length)
{
    while (*length > 0 && path[*length - 1] == '/')
        --*length;
    const char *slash = memrchr(path, '/', *length);
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Whether the first `length` bytes of the path name the file. */
static bool names_file(int directory, const char *path, size_t length, struct driver_file file)
{
    struct driver_file found;
    if (length == 0)
        return driver_directory_of(directory, &found) && number_of(found) == number_of(file);
    if (file.row < REAL_COUNT)
        return names_real_directory(directory, path, length, file.row);
    if (path[length - 1] == '/' && rows[file.row].type != DT_DIR)
        return false;
    char name[NAME_BYTES];
    get_name(file, name);
    size_t start = last_component(path, &length);
    return length - start == strlen(name) && starts_with(path + start, name) &&
           names_file(directory, path, start, parent_of(file));
}

bool driver_file_find(int directory, const char *path, struct driver_file *file)
{
    KEEP_ERRNO;
    size_t length = strlen(path);
    const char *name = path + last_component(path, &(size_t){length});
    for (file->row = REAL_COUNT; file->row < (int)COUNT_OF(rows); file->row++)
        for (file->gpu = 0; starts_with(name, rows[file->row].name) && exists(*file); file->gpu++)
            if (names_file(directory, path, length, *file))
                return true;
    return false;
}

const char *driver_file_model(struct driver_file file)
{
    switch (rows[file.row].type) {
    case DT_CHR: return "/dev/null";
    case DT_DIR: return DIRECTORY_MODEL;
    default: return "/proc/version";
    }
}

ino_t driver_file_inode(struct driver_file file)
{
    enum { FIRST_INODE = 0x7acce000 }; /* far from the numbers that these file systems use */
    return FIRST_INODE + (ino_t)number_of(file);
}

dev_t driver_file_device(struct driver_file file)
{
    const struct row *row = &rows[file.row];
    return row->type == DT_CHR ? makedev(row->major, row->minor + (unsigned)file.gpu) : 0;
}

static int open_text(struct driver_file file, int flags)
{
    if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_DIRECTORY)) {
        errno = flags & O_DIRECTORY ? ENOTDIR : EACCES;
        return -1;
    }
    int descriptor = memfd_create(rows[file.row].name, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (descriptor >= 0) {
        rows[file.row].write(descriptor, file.gpu);
        lseek(descriptor, 0, SEEK_SET);
    }
    return descriptor;
}

int driver_file_open(struct driver_file file, int flags)
{
    if (rows[file.row].type == DT_REG)
        return open_text(file, flags);
    if ((flags & O_CREAT) && (flags & O_EXCL)) {
        errno = EEXIST;
        return -1;
    }
    /* A descriptor with O_PATH has no offset to mark. */
    int descriptor = LIBC_NEXT(open)(driver_file_model(file), flags & ~(O_CREAT | O_PATH));
    if (descriptor >= 0 && rows[file.row].type == DT_DIR)
        driver_directory_mark(descriptor, file);
    return descriptor;
}

static bool really_exists(struct driver_file directory, const char *name)
{
    char path[2 * NAME_BYTES];
    snprintf(path, sizeof path, "%s/%s", rows[directory.row].name, name);
    return directory.row < REAL_COUNT && real_status(AT_FDCWD, path, &(struct stat){0});
}

bool driver_directory_next(struct driver_file directory, int *position, struct dirent *entry)
{
    KEEP_ERRNO;
    while (*position < NUMBER_COUNT) {
        struct driver_file file = file_numbered((*position)++);
        if (file.row < REAL_COUNT || !exists(file) ||
            number_of(parent_of(file)) != number_of(directory))
            continue;
        char name[NAME_BYTES];
        get_name(file, name);
        if (really_exists(directory, name))
            continue;
        *entry = (struct dirent){.d_ino = driver_file_inode(file),
                                 .d_reclen = sizeof *entry,
                                 .d_type = rows[file.row].type};
        strcpy(entry->d_name, name);
        return true;
    }
    return false;
}
