/* Writes whole buffers to descriptors, makes directories, and maps whole files into memory. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data, *end = next + size; next < end;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, (size_t)(end - next)));
        if (written < 0)
            return false;
        next += written;
    }
    return true;
}

void make_directories(const char *path, mode_t mode)
{
    char copy[strlen(path) + 1];
    strcpy(copy, path);
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(copy, mode);
    }
    mkdir(copy, mode);
}

bool file_map(const char *path, struct mapped_file *file)
{
    SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENODATA;
        return false;
    }
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *file = (struct mapped_file){data, (size_t)status.st_size};
    return true;
}

void file_unmap(struct mapped_file *file)
{
    if (file->data)
        munmap((void *)file->data, file->size);
    *file = (struct mapped_file){0};
}
