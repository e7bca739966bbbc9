/* Loaded into bindfs by with-slurm, so that files get their times as on Lustre or BeeGFS: in whole
 * seconds, and by a server's clock, which is SERVER_CLOCK seconds ahead of the nodes'. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long ahead(void) { return atol(getenv("SERVER_CLOCK")); }

static struct timespec shown(struct timespec time) {
    return (struct timespec){time.tv_sec + ahead(), 0};
}

/* FUSE turns "now" into the node's time, which only its fraction tells from a time that was shown. */
static struct timespec stored(struct timespec time) {
    return time.tv_nsec ? time : (struct timespec){time.tv_sec - ahead(), 0};
}

static int describe(int folder, const char *path, struct stat64 *file, int flags) {
    if (fstatat64(folder, path, file, flags))
        return -1;
    file->st_atim = shown(file->st_atim);
    file->st_mtim = shown(file->st_mtim);
    file->st_ctim = shown(file->st_ctim);
    return 0;
}

int lstat64(const char *path, struct stat64 *file) {
    return describe(AT_FDCWD, path, file, AT_SYMLINK_NOFOLLOW);
}

int fstat64(int opened, struct stat64 *file) { return describe(opened, "", file, AT_EMPTY_PATH); }

/* The names of those two in a bindfs that was built before glibc 2.33. */
int __lxstat64(int version, const char *path, struct stat64 *file) { return lstat64(path, file); }
int __fxstat64(int version, int opened, struct stat64 *file) { return fstat64(opened, file); }

int utimensat(int folder, const char *path, const struct timespec times[2], int flags) {
    struct timespec both[2] = {stored(times[0]), stored(times[1])};
    return syscall(SYS_utimensat, folder, path, both, flags);
}
